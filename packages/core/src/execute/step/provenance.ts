import type { Authorship, Fingerprint, LedgerEntry, Provenance, WorkName } from "@segmentstream/warehouse";
import { scopeKey, WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import {
  type AssetDefinition,
  type ExportDefinition,
  isView,
  type OwnTable,
  type TaskDefinition,
} from "../../define/definitions.js";
import { carriedOver, gathersRows, withParts } from "../../plan/fingerprint/definition-change.js";
import { type Causes, causesAfter, causesRead, causesSince } from "../../plan/freshness/causes.js";
import { completenessOf, completeUntil, INCOMPLETE_INPUT } from "../../plan/freshness/completeness.js";
import { type Published, WORK } from "../../plan/freshness/published.js";
import { isAnew } from "../../plan/steps/step.js";
import { hasPrevious } from "../../plan/tables.js";
import type { StepContext } from "./step-context.js";

export function authorshipOf(asset: OwnTable, context: StepContext): Authorship {
  const { project, step, runId, commitId, takeOver } = context;
  return {
    commitId,
    runId: step.commitsAs ?? runId,
    pipeline: project.name,
    asset: asset.name,
    table: project.tableOf(asset),
    takeOver,
    fingerprint: fingerprintAfter(asset, context),
  };
}

/** The entries that a step's commit takes the place of. */
export function entriesOf(
  asset: AssetDefinition,
  { project, published, step, keys = [WHOLE_TABLE] }: StepContext,
): LedgerEntry[] {
  const scope = scopeKey(project.scopeOf(asset, step.each));
  return keys.flatMap((key) => published.entriesAt(asset.name, key).filter((entry) => entry.scope === scope));
}

/** Today's fingerprint. Where the step keeps rows of an earlier definition, it says so, until they are rebuilt or accepted. */
function fingerprintAfter(asset: AssetDefinition, context: StepContext): Fingerprint {
  const { project, needs, step } = context;
  if (!gathersRows(asset) && !project.fingerprintOf(asset).parts?.code) return project.fingerprintOf(asset);
  const entries = entriesOf(asset, context);
  const fingerprint = carriedOver(project, asset, entries[0]?.fingerprint);
  if (isAnew(step) || !gathersRows(asset)) return fingerprint;
  // A cursor that has moved on keeps rows from being read, even where there are none.
  const kept = entries.filter(
    (entry) => entry.fingerprint.writeMode && (entry.rows > 0 || (asset.kind === "source" && asset.incremental)),
  );
  const outdated = kept
    .map((entry) => needs.changeOf(asset, entry)?.outdated ?? editAbove(asset, entry, context))
    .find(Boolean);
  return outdated === undefined ? fingerprint : withParts(fingerprint, { outdated });
}

export const EDITED_ABOVE = "an edit of a model above it changed what it reads";

const editAbove = (asset: AssetDefinition, entry: LedgerEntry, { freshness }: StepContext): string | undefined =>
  hasPrevious(asset as OwnTable) && causesSince(freshness, asset, entry)?.edit ? EDITED_ABOVE : undefined;

/** Takes the causes of a table's inputs before they are read. The function adds a key's own to its provenance. */
export function snapshotCauses(
  table: OwnTable,
  context: StepContext,
  { commitId, fingerprint }: Pick<Authorship, "commitId" | "fingerprint">,
): ((key: string, provenance: Provenance, version: string | undefined, isUnseen?: boolean) => Provenance) | undefined {
  const { project, freshness, step, keys = [WHOLE_TABLE] } = context;
  // A commit that builds nothing keeps those of its entry.
  if (!project.graph.isGathered(table) || isView(table) || (step.action !== "build" && step.action !== "replay"))
    return undefined;
  const entriesIn = (published: Published) =>
    new Map(entriesOf(table, { ...context, published }).map((entry) => [entry.key, entry]));
  const own = entriesIn(context.published);
  // A preview's entry will take the place of production's.
  const replaced = project.setting.preview ? entriesIn(project.setting.preview.production) : own;
  const read = new Map(keys.map((key) => [key, causesRead(freshness, table, key)]));
  return (key, provenance, version, isUnseen) => {
    const { inputs } = provenance;
    const earlier = replaced.get(key);
    const commit = {
      commitId,
      fingerprint,
      version: isUnseen ? earlier?.version : version,
      read: read.get(key) as Causes,
      isAnew: isAnew(step),
      repeats: own.get(key)?.version === version ? own.get(key) : undefined,
      isInputSame: freshness.edgesOf(table).every(({ asset }) => inputs[asset] === earlier?.inputs[asset]),
    };
    return { ...provenance, inputs: { ...inputs, ...causesAfter(table, earlier, commit) } };
  };
}

/** Takes the inputs' versions before they are read. The function gives a key's, once it is known what else was read. */
export function snapshotInputs(
  asset: AssetDefinition,
  context: StepContext,
): (key: string, finished?: boolean) => Provenance {
  const { freshness, project, keys = [WHOLE_TABLE], paramsRead, startedAt, log } = context;
  const versions = new Map(keys.map((key) => [key, freshness.inputsOf(asset, key, context.results)]));
  const completeness = new Map(keys.map((key) => [key, completenessOf(freshness, asset, key)]));
  const incomplete = [...completeness.values()].map(({ inputs }) => inputs[INCOMPLETE_INPUT]).find(Boolean);
  if (incomplete) log.warn(`It stays stale, since "${incomplete}" does not have all its rows for this time yet.`);
  const isTracked = project.graph.calendarOf(asset) && project.graph.feedsClosing(asset);
  return (key, isAll = true) => {
    const { inputs, finished } = completeness.get(key) ?? { finished: true };
    return {
      inputs: { ...versions.get(key), ...(!isAll && isTracked && completeUntil(startedAt)), ...inputs },
      params: freshness.paramsOf(paramsRead),
      finished: isAll && finished,
    };
  };
}

/** For a commit that builds nothing, and so leaves its partition as stale or as fresh as it was. */
export const provenanceOf = ({ inputs, params, finished }: LedgerEntry): Provenance => ({ inputs, params, finished });

/** Records the work of a task or an export. */
export function noteWork(
  asset: TaskDefinition | ExportDefinition,
  context: StepContext,
  provenanceAt: (key: string) => Provenance,
  result: Pick<LedgerEntry, "commitId" | "version" | "rows">,
  fingerprint: Fingerprint = fingerprintAfter(asset, context),
): void {
  const { project, keys = [WHOLE_TABLE] } = context;
  const calendar = project.graph.calendarOf(asset);
  const entries = keys.map((key) => {
    const window = calendar?.window(key);
    const interval = window && { start: +window.start, end: +window.end };
    return { ...result, ...provenanceAt(key), key, interval, scope: "", fingerprint };
  });
  noteEntries({ name: asset.name, work: project.workOf(asset) }, entries, context);
}

/** `name` is what the run's `published` knows the work by. */
export function noteEntries(
  { name, work }: { name: string; work: WorkName },
  entries: readonly LedgerEntry[],
  { project, published, notes, runId }: StepContext,
): void {
  published.record(name, WORK, entries, false);
  // What went to a stand-in is done for this run, but is still owed to its destination.
  if (project.setting.output && (work.kind === "export" || work.kind === "dead_letters")) return;
  for (const entry of entries) notes.add({ work, runId, entry });
}
