import type { RunSummary } from "@segmentstream/core";
import { countText, durationText } from "@segmentstream/errors/internal";
import type { ComponentChild } from "preact";
import { useRef } from "preact/hooks";
import { call } from "../data/client.js";
import { elapsed, standingOf, titleOf } from "../data/format.js";
import { goTo } from "../data/route.js";
import { useSession } from "../data/session.js";
import { Badge, Facts, Header, Time } from "../parts/basics.js";
import { Empty, Loading, ProblemBox } from "../parts/states.js";
import { useAction } from "../parts/use-action.js";
import { Log } from "./log.js";
import type { RunProgress } from "./run-progress.js";
import { Timeline } from "./timeline.js";
import { useRun } from "./use-run.js";

export function RunPage({ runId }: { runId: string }): ComponentChild {
  const { run, progress, problem } = useRun(runId);
  return (
    <>
      {problem && (!run || problem.code !== "unreachable") && <ProblemBox problem={problem} />}
      {run ? <Run run={run} progress={progress} /> : !problem && <Loading />}
    </>
  );
}

function Run({ run, progress }: { run: RunSummary; progress: RunProgress }): ComponentChild {
  const { runId, status } = run;
  const { active } = useSession().pulse;
  const { isBusy, failure, attempt } = useAction();
  const log = useRef<HTMLHeadingElement>(null);
  const steps = [...progress.steps.values()];
  const total = (field: "rows" | "deadLetters") => steps.reduce((sum, { result }) => sum + (result?.[field] ?? 0), 0);
  const params = Object.entries(progress.params).map(([name, value]) => `${name}=${value}`);
  const cancel = () => attempt(() => call("cancel", { runId }));
  const rerun = () => attempt(async () => goTo("runs", (await call("rerun", { runId })).runId));
  return (
    <>
      <Header title={titleOf(run)} within={["runs", "Runs"]} badge={<Badge state={standingOf(run, active)} />}>
        {steps.length > 10 && progress.logs.length > 0 && (
          <button type="button" onClick={() => log.current?.scrollIntoView()}>
            Go to the log
          </button>
        )}
        {status === "running" && (
          <button type="button" class="danger" aria-disabled={isBusy} onClick={cancel}>
            {isBusy ? "Cancelling…" : "Cancel run"}
          </button>
        )}
        {status !== "running" && status !== "succeeded" && (
          <button type="button" class="primary" aria-disabled={isBusy} onClick={rerun}>
            {status === "failed" ? "Rerun what failed" : "Run what is left"}
          </button>
        )}
      </Header>
      <Facts
        facts={{
          Run: <code>{runId}</code>,
          Started: <Time at={run.startedAt} />,
          [status === "running" ? "So far" : "Took"]: durationText(elapsed(run, Date.now())),
          Rows: countText(total("rows")),
          "Dead letters": total("deadLetters") > 0 && <a href="#/dead-letters">{countText(total("deadLetters"))}</a>,
          Parameters: params.length > 0 && <code>{params.join(" ")}</code>,
        }}
      />
      {failure}
      {run.error && <ProblemBox problem={run.error} />}
      {run.detached && (
        <div class="notice" data-tone="warn">
          It is on {run.executor}, and nothing here follows it, so it may have ended. This is what was last seen of it.
        </div>
      )}
      {status === "crashed" && (
        <div class="notice" data-tone="bad">
          Its process ended before it finished. Each table holds either its old rows or its new ones.
        </div>
      )}
      {steps.length > 0 ? <Timeline run={run} steps={steps} /> : <Empty title="There was nothing to do" />}
      <h2 ref={log}>Log</h2>
      {progress.logs.length > 0 ? (
        <Log lines={progress.logs} namesSteps />
      ) : (
        <p class="muted">Nothing has been logged.</p>
      )}
    </>
  );
}
