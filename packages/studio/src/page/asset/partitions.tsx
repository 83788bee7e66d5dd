import type { AssetManifest, AssetStatus } from "@segmentstream/core";
import { plural } from "@segmentstream/errors";
import { countText } from "@segmentstream/errors/internal";
import { describeKeys } from "@segmentstream/partitions/internal";
import type { ComponentChild } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Failure, KeyState } from "../../protocol.js";
import { few } from "../data/format.js";
import { useSession } from "../data/session.js";
import { KEY_STATES, statesToCount, unitOf } from "../graph/tally.js";
import { Chip } from "../parts/basics.js";
import { Empty } from "../parts/states.js";
import { Calendar } from "./calendar.js";

interface Props {
  asset: AssetManifest;
  status: AssetStatus;
  failures: readonly Failure[];
  asOf: ComponentChild;
}

/** An asset's days or other keys, and the choice of those to build. */
export function Partitions({ asset, status, failures, asOf }: Props): ComponentChild {
  const { proposeRun } = useSession();
  const [selected, setSelected] = useState<ReadonlySet<string>>(new Set());
  const states = useMemo(() => {
    const keys = { ...status, failed: failures.flatMap((failure) => failure.keys) };
    // A key that failed is in another list too, and the later state wins.
    return new Map(KEY_STATES.flatMap((state) => keys[state].map((key): [string, KeyState] => [key, state])));
  }, [status, failures]);
  const [isDaily, unit] = [Boolean(asset.partitioning?.calendar), unitOf(asset)];
  const keys = [...selected].sort();
  const present = new Set(states.values());

  /** Selects them, or if all are selected, unselects them. */
  function toggle(some: readonly string[]) {
    const [these, isOn] = [new Set(some), some.every((key) => selected.has(key))];
    setSelected(new Set(isOn ? keys.filter((key) => !these.has(key)) : [...keys, ...some]));
  }

  if (states.size === 0)
    return <Empty title={`It has no ${unit}s yet`}>{isDaily && "A day is due once it is over."}</Empty>;
  return (
    <>
      <div class="toolbar">
        {statesToCount((state) => present.has(state)).map((state) => {
          const those = [...states.keys()].filter((key) => states.get(key) === state);
          return (
            <Chip
              key={state}
              state={state}
              disabled={those.length === 0}
              title={`Select the ${state} ${unit}s`}
              onClick={() => toggle(those)}
            >
              {countText(those.length)} {state}
            </Chip>
          );
        })}
        <div class="actions">{asOf}</div>
      </div>
      <div class="card partitions">
        <div class="toolbar selection">
          <span role="status" class={keys.length > 0 ? undefined : "muted"}>
            {keys.length > 0
              ? isDaily
                ? describeKeys(keys, 3)
                : few(keys)
              : isDaily
                ? "Click or drag to select days. Shift extends, and a month's name takes it whole."
                : "Click to select keys."}
          </span>
          <div class="actions">
            <button type="button" disabled={keys.length === 0} onClick={() => setSelected(new Set())}>
              Clear
            </button>
            {asset.kind !== "external" && (
              <button
                type="button"
                class="primary"
                disabled={keys.length === 0}
                onClick={() => proposeRun({ select: [asset.name], partitions: { keys } }, () => setSelected(new Set()))}
              >
                Backfill{keys.length > 0 && ` ${plural(keys.length, unit)}`}
              </button>
            )}
          </div>
        </div>
        {isDaily ? (
          <Calendar states={states} selected={selected} onSelect={setSelected} onToggle={toggle} />
        ) : (
          <div class="toolbar keys">
            {[...states.keys()].sort().map((key) => (
              <Chip key={key} state={states.get(key) ?? ""} isPressed={selected.has(key)} onClick={() => toggle([key])}>
                {key} <span class="muted">{states.get(key)}</span>
              </Chip>
            ))}
          </div>
        )}
      </div>
    </>
  );
}
