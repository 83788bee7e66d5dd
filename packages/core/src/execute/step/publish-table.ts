import type { Json } from "@segmentstream/schema";
import type { Change, DeadLetterChange, Grouping, Provenance, Receipt, Staged } from "@segmentstream/warehouse";
import { WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import type { OwnTable } from "../../define/definitions.js";
import { recordsOf } from "../../plan/checks/pending-checks.js";
import { rangeOf } from "../../plan/partitions.js";
import { propertiesOf } from "../../plan/properties.js";
import { mustKeepOf } from "../../plan/steps/full-refresh.js";
import { describeRetyping, partitioningOf, storedSchemaOf, writeModeOf } from "../../plan/tables.js";
import { JointChecks } from "../check/joint-checks.js";
import { runChecks } from "../check/run-checks.js";
import { guardChangedMode } from "./changed-mode.js";
import { type ColumnChange, snapshotColumns } from "./column-changes.js";
import { afterLeaders, isSmall } from "./group-member.js";
import { authorshipOf, EDITED_ABOVE, entriesOf, snapshotCauses } from "./provenance.js";
import type { QueuedCommit, StepContext } from "./step-context.js";

/** What a step adds to its table's definition, or replaces of it. `inputs`, `deadLetters` and `state` are called once the rows have passed their checks. */
export interface Parts extends Pick<Change, "stage">, Partial<Omit<Change, "stage" | "verify">> {
  inputs(key: string): Provenance;
  readonly deadLetters?: (() => DeadLetterChange) | undefined;
  readonly state?: (staged: Staged) => Promise<Json | undefined>;
  /** Throws to refuse the rows before their checks, and gives `Verified.fields`. */
  readonly admit?: (staged: Staged) => string | undefined;
}

/** One table's part in a commit. */
export interface Prepared {
  readonly change: Change;
  readonly own: QueuedCommit;
  /** Tells the run of the commit, once that is made. */
  follow(committing: Promise<Receipt>): Promise<Receipt>;
}

/** Stages, checks and publishes one commit, and tells the run. */
export async function publishTable(table: OwnTable, context: StepContext, parts: Parts): Promise<Receipt> {
  const { handle, leaders } = context;
  const { change, own, follow } = await prepareChange(table, context, parts);
  const failures = [...(leaders?.values() ?? [])].map(({ failed }) => failed.signal);
  const signal = leaders ? AbortSignal.any([context.signal, ...failures]) : context.signal;
  // The dead letters of one of a reader's tables must agree with the others too.
  const guarded =
    context.step.action === "replay" ? new JointChecks(context, [table.name], () => context).guarding(change) : change;
  return follow(handle.publish(guarded, context.leaseToken, signal, groupingOf(table, change, own, context)));
}

export async function prepareChange(
  table: OwnTable,
  context: StepContext,
  { stage, inputs, deadLetters, state, admit, ...parts }: Parts,
): Promise<Prepared> {
  const { project, published, step, keys, leaders } = context;
  const suitsMode = await guardChangedMode(table, context);
  const retyping = describeRetyping(table, published.schemaOf(table.name));
  const own: QueuedCommit = { commitId: parts.commitId ?? context.commitId, failed: new AbortController() };
  // Every commit runs the checks on all the rows of its partitions, also one that builds nothing.
  const checks = recordsOf(context.freshness, table);
  const authorship = authorshipOf(table, context);
  const withCauses = snapshotCauses(table, context, { ...authorship, ...parts });
  const isNewlyOutdated =
    authorship.fingerprint.parts?.outdated === EDITED_ABOVE &&
    entriesOf(table, context).every(({ fingerprint }) => !fingerprint.parts?.outdated);
  const compareColumns = snapshotColumns(table, context);
  const provenanceOf = (key: string, { contents }: Staged, columns: ColumnChange | undefined): Provenance => {
    let provenance = leaders
      ? afterLeaders(inputs(key), leaders, context.freshness.readerIdOf(table.name))
      : inputs(key);
    provenance = withCauses?.(key, provenance, contents.get(key)?.version, columns?.isUnseenByGatherers) ?? provenance;
    if (columns) provenance = { ...provenance, inputs: { ...provenance.inputs, ...columns.inputs } };
    return checks ? { ...provenance, checks } : provenance;
  };
  const change: Change = {
    ...authorship,
    schema: storedSchemaOf(table),
    partitioning: partitioningOf(table),
    partitionByDate: table.storage?.partitionByDate,
    granularity: table.storage?.granularity,
    properties: propertiesOf(project, table),
    mode: writeModeOf(table, context.startedAt),
    range: keys && rangeOf(table, keys),
    scope: project.scopeOf(table, step.each),
    draft: step.draft,
    rebuilds: step.rebuilds?.includes(table.name)
      ? { mustKeep: context.yes ? undefined : mustKeepOf(table), deadLetters: () => deadLetters?.().add ?? [] }
      : undefined,
    verifiesOtherScopes: step.each !== undefined && project.graph.stagedChecksOn(table.name).length > 0,
    followsInference: table.infersSchema && project.graph.followsInferringSource(table),
    keepsDeadLetters: deadLetters !== undefined,
    stage,
    async verify(staged) {
      const fields = admit?.(staged);
      await suitsMode?.(staged);
      await runChecks(table, staged, context);
      const columns = await compareColumns?.(staged);
      const provenance = new Map(
        (keys ?? [WHOLE_TABLE]).map((key) => [key, provenanceOf(key, staged, columns?.get(key))]),
      );
      const [content, built] = [staged.contents.get(WHOLE_TABLE), provenance.get(WHOLE_TABLE)];
      own.entry = content && built && { version: content.version, inputs: built.inputs };
      return { provenance, fields, deadLetters: deadLetters?.(), state: await state?.(staged) };
    },
    ...parts,
  };
  async function follow(committing: Promise<Receipt>): Promise<Receipt> {
    committing.catch(() => own.failed.abort());
    const receipt = await (step.draft ? committing : published.follow(table.name, change, committing));
    // A commit that had been made before may have other rows than a group has just measured.
    if (!receipt.applied) own.failed.abort();
    context.groups?.queued.delete(table.name);
    if (retyping) context.log.warn(`Its inferred ${retyping}. Cast it in the query to keep a type.`);
    if (isNewlyOutdated && step.action === "build")
      context.log.warn(
        `Its earlier rows are outdated, since ${EDITED_ABOVE}. Build it anew with --full-refresh, or keep them with "segmentstream accept ${table.name}".`,
      );
    if (receipt.applied) context.tally.rows += receipt.rows;
    return receipt;
  }
  return { change, own, follow };
}

function groupingOf(table: OwnTable, change: Change, own: QueuedCommit, context: StepContext): Grouping | undefined {
  const { onQueued, leaders, groups } = context;
  if (!onQueued || !groups || !(leaders || isSmall(table, context))) return undefined;
  return {
    concurrency: groups.concurrency,
    after: [...(leaders?.values() ?? [])].map(({ commitId }) => commitId),
    onQueued() {
      if (!change.range && !change.scope && !change.draft) groups.queued.set(table.name, own);
      onQueued();
    },
  };
}
