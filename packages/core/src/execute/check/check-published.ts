// The steps that check rows which are already published, and record what has passed.
import { listNames } from "@segmentstream/errors";
import type { LedgerEntry } from "@segmentstream/warehouse";
import { NO_PROVENANCE, WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import { type AssetDefinition, type CheckDefinition, isView, type TableDefinition } from "../../define/definitions.js";
import { checkDigestOf, checkWorkOf, isNoted } from "../../plan/checks/check-digest.js";
import { checkableKeys, checkedVersions, laggingBehind } from "../../plan/checks/checked-versions.js";
import { checksPassedBy, dueAmong, recordsOf } from "../../plan/checks/pending-checks.js";
import type { Freshness } from "../../plan/freshness/freshness.js";
import { checkBatches, checksOfStep } from "../../plan/steps/check-steps.js";
import type { Step } from "../../plan/steps/step.js";
import type { CheckResult } from "../record/run-types.js";
import { noteEntries } from "../step/provenance.js";
import { requireReadable } from "../step/require-input.js";
import type { StepContext } from "../step/step-context.js";
import { judgeBatches, publishedRows } from "./judge-check.js";
import { CORRECT_IT, report, requirePassed } from "./run-checks.js";

/** The keys in which a step has a check to run. That of a cyclic check covers every partition. */
export function keysToCheck(freshness: Freshness, step: Step, keys: readonly string[] | undefined): readonly string[] {
  const dueAt = dueAmong(freshness, checksOfStep(freshness.project.graph, step));
  const covered = step.check === undefined ? (keys ?? [WHOLE_TABLE]) : checkableKeys(freshness, step.asset);
  return covered.filter((key) => dueAt(key).length > 0);
}

/** Building a view is what checks it, so that step is not reused while a check is due. */
export const isUncheckedView = (freshness: Freshness, asset: AssetDefinition, step: Step): boolean =>
  isView(asset) && keysToCheck(freshness, step, undefined).length > 0;

export async function checkPublished(table: TableDefinition, context: StepContext): Promise<void> {
  const { project, handle, freshness, step } = context;
  const { graph } = project;
  const isExternal = table.kind === "external" && step.check === undefined;
  // An external that nothing reads yet need not exist yet.
  const isAbsent = async () => !project.elsewhere.has(table.name) && !(await handle.has(project.tableOf(table)));
  if (isExternal && step.action === "check" && (await isAbsent())) return;
  const checks = checksOfStep(graph, step);
  const keys = isExternal ? (context.keys ?? [WHOLE_TABLE]) : keysToCheck(freshness, step, context.keys);
  const dueAt = isExternal ? () => checks : dueAmong(freshness, checks);
  const due = checks
    .map((check) => ({ check, keys: keys.filter((key) => dueAt(key).includes(check)) }))
    .filter((each) => each.keys.length > 0);
  for (const name of new Set(due.flatMap(({ check }) => [check.on, ...check.inputs])))
    await requireReadable(context, graph.table(name));

  const results: CheckResult[] = [];
  const passed = new Map<string, string[]>();
  const lagging = new Set<string>();
  for (const { check, keys } of due) {
    // Taken before the read, so that a change during it errs toward checking again.
    const versionAt = isNoted(project, check) ? checkedVersions(freshness, check) : undefined;
    const versions = versionAt && new Map(keys.map((key) => [key, versionAt(key) as string]));
    const batches = checkBatches(table.partition?.set, keys).map((batch) => publishedRows(context, table, batch));
    const result = await judgeBatches(project, check, batches);
    const failing = new Set(result.status !== "failed" ? [] : (result.days?.map(({ key }) => key) ?? keys));
    if (versions) noteVerdicts(check, versions, failing, context);
    for (const key of versions ? [] : keys)
      if (!failing.has(key)) passed.set(key, [...(passed.get(key) ?? []), checkDigestOf(project, check)]);

    const behind = step.check === undefined ? [] : [...failing].map((key) => laggingBehind(context.needs, check, key));
    for (const name of behind.flat()) lagging.add(name);
    // New rows are not wrong for lacking a match in a table that has yet to be built from them.
    const isPremature = !step.holdsBack && behind.length > 0 && behind.every((names) => names.length > 0);
    const message = `${result.message}\n${catchUp(lagging)}`;
    results.push(report(isPremature ? { ...result, status: "warned", message } : result, context));
  }
  await amend(table, passed, context);
  const listing = `The rows are already published: "segmentstream check --select ${table.name} --show-rows" lists them.`;
  requirePassed(results, () => `${lagging.size > 0 ? catchUp(lagging) : CORRECT_IT}\n${listing}`);
}

const catchUp = (names: ReadonlySet<string>): string =>
  `The new rows have not reached ${listNames([...names])} yet: "segmentstream run --stale --select ${[...names]}" builds and checks that.`;

export function noteVerdicts(
  check: CheckDefinition,
  versions: ReadonlyMap<string, string>,
  failing: ReadonlySet<string>,
  context: StepContext,
): void {
  const { project, published, commitId } = context;
  if (project.elsewhere.has(check.on)) return;
  const work = checkWorkOf(project, check);
  const fingerprint = { digest: checkDigestOf(project, check) };
  const entries = [...versions].flatMap(([key, version]): LedgerEntry | [] => {
    const [finished, [earlier]] = [!failing.has(key), published.entriesAt(work.name, key)];
    if (earlier?.version === version && earlier.finished === finished) return [];
    return { ...NO_PROVENANCE, key, scope: "", commitId, rows: 0, version, fingerprint, finished };
  });
  noteEntries(work, entries, context);
}

/** `passed` has the digests of the checks that each key has just passed. */
async function amend(
  table: TableDefinition,
  passed: ReadonlyMap<string, readonly string[]>,
  { project, handle, published, freshness, runId, leaseToken }: StepContext,
): Promise<void> {
  if (passed.size === 0) return;
  const declared = recordsOf(freshness, table) ?? [];
  const entries = [...passed].flatMap(([key, digests]) =>
    published.entriesAt(table.name, key).map((entry) => {
      const all = [...(checksPassedBy(freshness, table, entry) ?? []), ...digests];
      return { ...entry, checks: declared.filter((each) => all.includes(each)) };
    }),
  );
  await handle.amend([{ of: project.tableOf(table), entries }], { runId, token: leaseToken });
  published.amend(table.name, entries);
}
