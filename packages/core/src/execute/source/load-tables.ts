// The step of a reader of several tables. Each batch that it gives is one commit.
import { randomUUID } from "node:crypto";
import { PipelineError } from "@segmentstream/errors";
import { type Change, type Receipt, untilAborted } from "@segmentstream/warehouse";
import { WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import * as Effect from "effect/Effect";
import { labelOf, type SourceDefinition, type SourcesDefinition } from "../../define/definitions.js";
import type { Piece } from "../../define/reader.js";
import type { Batch, TablesContext, TablesReader } from "../../define/tables-reader.js";
import { inContext } from "../../errors.js";
import { unlistedAmong } from "../../plan/ownership/undeclared.js";
import { readerOf } from "../../plan/steps/joint-steps.js";
import { isAnew, namesOf } from "../../plan/steps/step.js";
import { hasCheckpoints } from "../../plan/tables.js";
import { JointChecks, jointChecksOf } from "../check/joint-checks.js";
import type { StepError } from "../effect/failures.js";
import { fromPromise } from "../effect/promises.js";
import { ownershipOf } from "../ownership/ownership.js";
import { prepareChange } from "../step/publish-table.js";
import type { StepContext } from "../step/step-context.js";
import { callUserCode, releaseOnFailure } from "../step/user-code.js";
import { type Reading, readingsOf } from "./cursor-windows.js";
import { joinBatches } from "./join-batches.js";
import { readerContextOf } from "./open-pieces.js";
import { SourceLoad } from "./source-load.js";

interface Table {
  readonly load: SourceLoad;
  readonly reading: Reading;
  commits: number;
  isFinished: boolean;
}

/** The context of one of a joint step's tables, as if it had a step of its own. Its log names it. */
export function contextOfTable(context: StepContext, asset: string): StepContext {
  const { step, log } = context;
  const { assets: _, ...own } = step;
  const named = (write: (message: string) => void) => (message: string) => write(`${asset}: ${message}`);
  return {
    ...context,
    step: { ...own, asset },
    log: Object.assign(named(log.info), { info: named(log.info), warn: named(log.warn) }),
    tally: { rows: 0, checks: [] },
    onQueued: undefined,
  };
}

export function loadTables(context: StepContext): Effect.Effect<void, StepError> {
  const { project, step, stateDir, params, log, signal } = context;
  const sources = namesOf(step).map((name) => project.graph.asset(name) as SourceDefinition);
  const [first] = sources as [SourceDefinition];
  const { reader } = readerOf(project.graph, first.name) as SourcesDefinition;
  return Effect.gen(function* () {
    yield* requireListed(reader, first, context);
    const tables = yield* fromPromise(() => begin(sources, context));
    const given: TablesContext = {
      ...{ stateDir, params, log, signal },
      owner: `${project.name}/${reader.name}`,
      ownership: ownershipOf({ name: project.tableOf(first) }, context, reader.name),
      target: project.setting.target,
      hasAllTables: sources.length === project.graph.loadedWith(first.name).length,
      unlisted: async () => unlistedAmong(project, reader, await context.handle.ledger()),
      tables: new Map(
        [...tables].map(([id, { load, reading }]) => [
          id,
          readerContextOf(load.source, load.context, { ...load.opening, ...reading.opening }),
        ]),
      ),
    };
    // Neither a table that is half rebuilt nor one that is ahead of those it is compared with may be published.
    const isJoined = step.rebuilds !== undefined || jointChecksOf(context).length > 0;
    const open = () => (isJoined ? joinBatches(reader.open(given), tables.keys(), signal) : reader.open(given));
    const batches = yield* callUserCode(context, () => open()[Symbol.asyncIterator]());
    yield* releaseOnFailure(context, () => batches.return?.());
    yield* fromPromise(() => publishAll(tables, batches, context).finally(() => count(tables, context)));
  });
}

/** The run was planned from remembered tables if they could not be listed. A new one must not then be left out in silence. */
function requireListed(
  reader: TablesReader,
  { name }: SourceDefinition,
  context: StepContext,
): Effect.Effect<void, StepError> {
  const { project, params, stateDir, signal } = context;
  if (!project.resolution.unlisted?.some(({ message }) => message.startsWith(`${reader.name}: `))) return Effect.void;
  const known = project.graph
    .loadedWith(name)
    .map((each) => (project.graph.asset(each) as SourceDefinition).member?.table.id);
  const listing = callUserCode(context, async () => {
    const added = (await reader.tables({ params, stateDir, signal })).find(({ id }) => !known.includes(id));
    if (!added) return;
    const message = `It has a new table, ${added.id}, which could not be listed when the run was planned.`;
    throw new PipelineError({ code: "source_failed", message, remedy: "Run it again.", transient: false });
  });
  return Effect.asVoid(listing);
}

async function begin(sources: readonly SourceDefinition[], context: StepContext): Promise<Map<string, Table>> {
  const tables = new Map<string, Table>();
  for (const source of sources) {
    const load = await about(source, () => SourceLoad.begin(source, contextOfTable(context, source.name)));
    const reading = (await readingsOf(load).next()).value as Reading;
    // A table that has nothing new, and is fresh, needs no commit.
    const isFinished =
      hasCheckpoints(source) && !isAnew(load.context.step) && !context.needs.of(source, WHOLE_TABLE)?.build;
    tables.set(source.member?.table.id as string, { load, reading, commits: 0, isFinished });
  }
  return tables;
}

async function publishAll(
  tables: Map<string, Table>,
  batches: AsyncIterator<Batch>,
  context: StepContext,
): Promise<void> {
  for (;;) {
    const { done, value: batch } = await untilAborted(batches.next(), context.signal);
    if (done) break;
    await publish(tables, batch, context);
    // Production has yet to read what a preview has, so its origin must not let go of it.
    if (!context.project.setting.preview) await batch.committed?.();
  }
  const left = [...tables].filter(([, { isFinished }]) => !isFinished);
  await publish(tables, { tables: new Map(left.map(([id]) => [id, []])) }, context);
}

async function publish(tables: Map<string, Table>, batch: Batch, context: StepContext): Promise<void> {
  const parts: NonNullable<Awaited<ReturnType<typeof prepare>>>[] = [];
  try {
    for (const [id, pieces] of batch.tables) {
      const table = tables.get(id);
      if (!table || (table.commits > 0 && (!hasCheckpoints(table.load.source) || isAnew(table.load.context.step))))
        throw new Error(
          `The reader gave ${id}, which ${table ? "it has given already" : "is not among the step's tables"}.`,
        );
      const part = await about(table.load.source, () => prepare(table, pieces, !batch.hasMore));
      if (part) parts.push(part);
    }
    if (parts.length === 0) return;
    const contextOf = (name: string) =>
      [...tables.values()].find(({ load }) => load.source.name === name)?.load.context;
    const names = parts.map(({ change }) => change.asset);
    const checks = new JointChecks(context, names, (name) => contextOf(name) ?? context);
    const changes = parts.map(({ change }) => checks.guarding(change));
    const committing = context.handle.publishAll(changes, context.leaseToken, context.signal);
    await Promise.all(
      parts.map(({ follow }, index) => follow(committing.then((receipts) => receipts[index] as Receipt))),
    );
    checks.notePassed();
  } finally {
    for (const id of batch.tables.keys()) tables.get(id)?.load.endCommit();
  }
}

async function prepare(table: Table, given: readonly Piece[], isLast: boolean) {
  const { load, reading } = table;
  const { inference } = load;
  const pieces: Piece[] = [];
  for (const { startOver: _, ...piece } of given)
    pieces.push(inference && !inference.isTold ? await inference.gather(piece) : piece);
  table.isFinished = isLast || !hasCheckpoints(load.source);
  if ((await load.settle()) === undefined) return undefined;
  const { source, context } = load;
  const replacesAll = pieces.some((piece) => piece.replacesAll || piece.replacesCommitted);
  const { parts, committed } = await load.prepare({
    first: pieces.length === 1 ? pieces[0] : undefined,
    cursor: reading.merging?.(),
    async stage(stage) {
      for (const piece of pieces) await load.write(stage, piece);
    },
    stateAfter: reading.stateAfter ?? (async () => pieces.findLast((piece) => piece.checkpoint)?.checkpoint?.()),
    answer: () => ({ isLast: table.isFinished, replacesAll }),
  });
  // An attempt reads its origin anew, and the tables must agree. Only rows that are added blindly must not come twice.
  const isRepeatable = source.write?.kind !== "append" || source.incremental;
  const commitId = `${context.commitId}/${source.name}${isRepeatable ? `/${table.commits}~${randomUUID().slice(0, 8)}` : ""}`;
  table.commits++;
  const { change, follow } = await prepareChange(source, context, { ...parts, commitId });
  const { stage, verify } = change as Change & { stage: (stage: never) => Promise<void> };
  const named: Change = {
    ...change,
    stage: (target) => about(source, () => stage(target as never)),
    verify: (staged) => about(source, async () => verify?.(staged)),
  };
  return { change: named, follow: (committing: Promise<Receipt>) => follow(committing).then(committed) };
}

/** Has an error name the table that it is about. */
export async function about<Result>(source: SourceDefinition, act: () => Promise<Result>): Promise<Result> {
  try {
    return await act();
  } catch (error) {
    throw PipelineError.is(error) ? inContext(error, labelOf(source), { asset: source.name }) : error;
  }
}

function count(tables: Map<string, Table>, { tally }: StepContext): void {
  const earlier = new Map(tally.tables?.map((table) => [table.asset, table]));
  tally.tables = [...tables.values()].map(({ load: { source, context } }) => {
    const [own, before] = [context.tally, earlier.get(source.name)];
    tally.rows += own.rows;
    tally.checks.push(...own.checks);
    const drift = [...(before?.drift ?? []), ...(own.drift ?? [])];
    const rows = own.rows + (before?.rows ?? 0);
    const result = { asset: source.name, rows, checks: own.checks, ...(drift.length > 0 && { drift }) };
    if (own.deadLetters === undefined) return result;
    tally.deadLetters = (tally.deadLetters ?? 0) + own.deadLetters;
    return { ...result, deadLetters: own.deadLetters + (before?.deadLetters ?? 0) };
  });
}
