// What is wrong at present, as a list. An alert is a difference between two such lists.
import type { Problem } from "@segmentstream/errors";
import { describeKeys } from "@segmentstream/partitions/internal";
import type { AlertEvent } from "../define/alerts.js";
import type { MonitorState } from "./monitor-file.js";
import { type AssetOutcome, DEAD_LETTERS, SNAPSHOT } from "./outcomes.js";
import { failedBy } from "./report.js";

export interface Condition {
  readonly key: string;
  readonly event: Exclude<AlertEvent, "recovered">;
  /** It is announced again if this changes. */
  readonly version: string;
  readonly since: string;
  readonly asset?: string;
  readonly runId: string | null;
  readonly line: string;
  /** What follows `segmentstream`. */
  readonly command: string;
  /** What to say once it has ended. News, such as drift, has no end. */
  readonly ending?: string;
  readonly error?: Problem | undefined;
}

const showing = (runId: string | null): string => (runId === null ? "status" : `runs show ${runId}`);
const lineOf = ({ message, remedy }: Problem): string => `${message}\n${remedy}`;

export function conditionsOf({ assets, jobs, blocked, late }: MonitorState): Condition[] {
  const conditions = [...assets].flatMap(([asset, outcome]) => ofAsset(asset, outcome));
  for (const [job, { since, runId, error }] of jobs) {
    const common = {
      key: `job ${job}`,
      event: "failed",
      version: `${since} ${error.code}`,
      since,
      runId,
      error,
    } as const;
    if (job === SNAPSHOT) {
      conditions.push({
        ...common,
        line: lineOf(error),
        command: "status",
        ending: "The snapshot is up to date again.",
      });
      continue;
    }
    const name = job === "" ? "A run" : `Job "${job}"`;
    conditions.push({
      ...common,
      line: `${name} did not run to its end. ${lineOf(error)}`,
      command: runId === null && job !== "" ? `run ${job}` : showing(runId),
      ending: `${name} has run to its end again.`,
    });
  }
  // One holder stops every job, and is one cause.
  const [first] = blocked.values();
  if (first)
    conditions.push({
      ...{ key: "blocked", event: "blocked", version: "", since: first.since, runId: null, command: "runs list" },
      line: `Runs are waiting for the warehouse, which is held by ${first.holder}. Close or stop that.`,
      ending: "Runs can use the warehouse again.",
    });
  for (const [asset, { since, reason }] of late)
    conditions.push({
      ...{ key: `late ${asset}`, event: "late", version: "", since, asset, runId: null, command: "status" },
      line: `"${asset}" is late: ${reason}.`,
      ending: `"${asset}" is no longer late.`,
    });
  return conditions;
}

function ofAsset(asset: string, { failures, failingSince, warnings, drift }: AssetOutcome): Condition[] {
  const conditions: Condition[] = [];
  const failed = failedBy(failures, failingSince);
  if (failed) {
    const { since, runId, error, keys } = failed;
    const others = keys.length > 1 ? `\nIt has failed for ${describeKeys(keys, 3)}.` : "";
    conditions.push({
      ...{ key: `failed ${asset}`, event: "failed", version: since, since, asset, runId, error: error ?? undefined },
      line: (error ? lineOf(error) : `"${asset}" failed.`) + others,
      command: showing(runId),
      ending: `"${asset}" is no longer failing.`,
    });
  }
  for (const [name, { since, runId, message }] of Object.entries(warnings))
    conditions.push({
      ...{ key: `warned ${asset} ${name}`, event: "warned", version: since, since, asset, runId },
      line: `"${asset}": ${message}`,
      ...(name === DEAD_LETTERS
        ? { command: "deadletters list" }
        : { command: `check --select ${asset} --show-rows`, ending: `Check "${name}" no longer warns.` }),
    });
  if (drift) {
    const { since, runId, message } = drift;
    const news = { key: `drift ${asset}`, event: "drift", version: since, since, asset, runId } as const;
    conditions.push({ ...news, line: `"${asset}": ${message}`, command: `discover --asset ${asset}` });
  }
  return conditions;
}
