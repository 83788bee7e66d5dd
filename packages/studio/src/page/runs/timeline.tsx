import type { RunSummary } from "@segmentstream/core";
import { plural } from "@segmentstream/errors";
import { countText, durationText } from "@segmentstream/errors/internal";
import type { ComponentChild } from "preact";
import { useState } from "preact/hooks";
import { elapsed } from "../data/format.js";
import { Badge, Chip, toneOf } from "../parts/basics.js";
import { KEEPS_ROWS, type StepProgress, stateOf } from "./run-progress.js";
import { StepDetail } from "./step-detail.js";

const PAGE = 100;
/** Where not all steps fit, these come first. */
const URGENT = ["failed", "crashed", "running", "retrying"];

export function Timeline({ run, steps }: { run: RunSummary; steps: readonly StepProgress[] }): ComponentChild {
  const [only, setOnly] = useState("");
  const [most, setMost] = useState(PAGE);
  const [opened, setOpened] = useState<ReadonlyMap<string, boolean>>(new Map());
  const byState = Map.groupBy(steps, (step) => stateOf(step, run));
  const isUrgent = (step: StepProgress) => Number(URGENT.includes(stateOf(step, run)));
  const chosen = only ? (byState.get(only) ?? []) : steps;
  const shown = chosen.length > most ? chosen.toSorted((a, b) => isUrgent(b) - isUrgent(a)).slice(0, most) : chosen;
  const [start, span] = [Date.parse(run.startedAt), Math.max(1, elapsed(run, Date.now()))];
  const share = (ms: number) => `${Math.min(100, (100 * ms) / span)}%`;

  return (
    <>
      <div class="toolbar">
        <h2>{plural(steps.length, "step")}</h2>
        {[...new Set([...byState.keys(), only])]
          .filter(Boolean)
          .sort()
          .map((state) => (
            <Chip
              key={state}
              state={state}
              isPressed={state === only}
              onClick={() => setOnly(state === only ? "" : state)}
            >
              {countText(byState.get(state)?.length ?? 0)} {state}
            </Chip>
          ))}
      </div>
      <div class="card timeline">
        <div class="step axis">
          <span>Step</span>
          <span>Status</span>
          <span class="track">
            <span>0</span>
            <span>{durationText(span / 2)}</span>
            <span>{durationText(span)}</span>
          </span>
          <span class="number">Rows</span>
          <span class="number">Took</span>
        </div>
        {shown.map((step) => {
          const { id, action, attempts, result } = step;
          const isOpen = opened.get(id) ?? step === byState.get("failed")?.[0];
          const hasWarned = result?.checks.some(({ status }) => status === "warned");
          return (
            <div key={id}>
              <button
                type="button"
                class="step bare"
                aria-expanded={isOpen}
                onClick={() => setOpened(new Map(opened).set(id, !isOpen))}
              >
                <span class="name" title={id}>
                  {id}
                </span>
                <span class="nowrap">
                  <Badge state={stateOf(step, run)} />
                  {attempts.length > 1 && (
                    <small class="muted" title={plural(attempts.length, "attempt")}>
                      {" "}
                      ×{attempts.length}
                    </small>
                  )}
                  {hasWarned && (
                    <small data-tone="warn" title="A check warned">
                      {" "}
                      !
                    </small>
                  )}
                </span>
                <span class="track">
                  {attempts.map(({ start: from, end = start + span, status }, index) => (
                    <i
                      key={index}
                      data-tone={toneOf(status ?? stateOf(step, run))}
                      style={{ left: share(from - start), width: share(end - from) }}
                    />
                  ))}
                </span>
                <span class="number">
                  {result &&
                    !KEEPS_ROWS[action] &&
                    (result.rows > 0 || result.status === "succeeded") &&
                    countText(result.rows)}
                </span>
                <span class="number">
                  {attempts[0] && durationText(result?.durationMs ?? start + span - attempts[0].start)}
                </span>
              </button>
              {isOpen && <StepDetail step={step} />}
            </div>
          );
        })}
      </div>
      {chosen.length > most && (
        <button type="button" onClick={() => setMost(most * 4)}>
          Show more of {plural(chosen.length - most, "other step")}
        </button>
      )}
    </>
  );
}
