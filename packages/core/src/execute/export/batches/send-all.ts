import { hash } from "node:crypto";
import { messageOf, PipelineError, plural } from "@segmentstream/errors";
import { t } from "@segmentstream/schema";
import type { DeadLetter, PartitionRange } from "@segmentstream/warehouse";
import { deliveryTableOf } from "../../../plan/delivery-tables.js";
import { requireLease } from "../../step/require-lease.js";
import type { StepContext } from "../../step/step-context.js";
import { BatchSender, isRequestRefused, sampleOf } from "./batch-sender.js";
import { commitTo } from "./delivery-commit.js";
import { requireNoRecord } from "./delivery-identity.js";
import { NUMBER, numbered, partsOf, type Row } from "./numbered-rows.js";
import { deadLetterOf, NONE_REFUSED, plusRefusals, type Refused } from "./refusals.js";
import { RowReader } from "./row-reader.js";
import type { BatchRoute, Sending } from "./send-changes.js";

const PARTITION = "_ss_partition_index";
const KEY = "partition_key";
const ALL = "true";
const MOST_UNSTORED = 1000;

/** Sends each destination every row of its route. `range` is that of a partitioned step. */
export async function sendAll(
  sending: Sending,
  range: PartitionRange | undefined,
  context: StepContext,
): Promise<Refused[]> {
  const { exported, routes } = sending;
  for (const { destination } of routes) await requireNoRecord(exported, destination, context);
  const refused: Refused[] = [];
  const progress = { unrepeatable: 0 };
  try {
    for (const route of routes) refused.push(await sendRoute(sending, route, range, progress, context));
  } catch (error) {
    throw progress.unrepeatable > 0 && !context.signal.aborted ? notToBeRetried(error, progress.unrepeatable) : error;
  }
  return refused;
}

async function sendRoute(
  { exported, schema, connections }: Sending,
  { destination, sql, count }: BatchRoute,
  partitions: PartitionRange | undefined,
  progress: { unrepeatable: number },
  context: StepContext,
): Promise<Refused> {
  const { project, handle, keys, commitId, tally, signal } = context;
  const { dialect } = project;
  const place = { table: deliveryTableOf(project, exported, destination, "refused"), schema: { [KEY]: t.string() } };
  const range = keys && ({ column: KEY, type: "key", partitions: keys.map((key) => ({ key })) } as const);
  const store = (kind: "replace" | "append", add: readonly DeadLetter[]) =>
    commitTo(place, exported, context, {
      ...{ mode: { kind }, range, partitioning: keys && { column: KEY } },
      verify: async () => ({ deadLetters: { add } }),
    });
  let refused = NONE_REFUSED;
  async function forgetRefusals(): Promise<void> {
    refused = NONE_REFUSED;
    if ((await handle.deadLetters(place.table, 1)).length > 0) await store("replace", []);
  }

  // The same rows in the same order make the same batches in a retry.
  const order = exported.primaryKey?.map(dialect.identifier) ?? [dialect.rowHash(schema, "_ss_row")];
  const index = partitions && partitions.partitions.length > 1 ? dialect.partitionIndex(partitions) : undefined;
  const columns = [...Object.keys(schema).map(dialect.identifier), ...(index ? [`${index} as ${PARTITION}`] : [])];
  const read = { schema: index ? { ...schema, [PARTITION]: t.int32() } : schema, signal };
  const about = { schema, primaryKey: exported.primaryKey ?? [], connections };

  /** Sends the `end` rows for which a condition is true. */
  async function send(where: string, end: number, batch: number, isProven = false): Promise<void> {
    const sender = new BatchSender(exported, destination, about, context, { isProven });
    const from =
      where === ALL
        ? `(${sql}) as _ss_row order by ${order.join(", ")}`
        : `(${numbered(sql, order)}) as _ss_numbered where ${where} order by ${NUMBER}`;
    const rows = new RowReader(handle.query(`select ${columns.join(", ")} from ${from}`, read));
    const unstored: DeadLetter[] = [];
    try {
      for (const span of partsOf({ start: 0, end }, batch)) {
        const placed = await rows.take(span.end - span.start);
        const page = index ? placed.map(({ [PARTITION]: _, ...row }) => row) : placed;
        const delivery = `${commitId} ${place.table.name} ${where} ${digestOf(page)}`;
        const found = await sender.send({ ...span, change: "added", delivery }, page);
        for (const refusal of found) {
          const partition = keys?.[Number(placed[refusal.number - span.start]?.[PARTITION] ?? 0)];
          unstored.push(deadLetterOf(refusal, destination, context, partition));
        }
        refused = plusRefusals(refused, found);
        tally.rows += page.length - found.length;
        // A retry might not need a sample, and would then have other batches.
        if (!destination.idempotent || where !== ALL) progress.unrepeatable += page.length - found.length;
        if (unstored.length >= MOST_UNSTORED) await store("append", unstored.splice(0));
      }
    } finally {
      await rows.close();
      if (destination.idempotent && where === ALL) progress.unrepeatable += sender.acceptedInHalves;
      if (unstored.length > 0 && !signal.aborted) await store("append", unstored);
    }
  }

  await requireLease(context);
  await forgetRefusals();
  await send(ALL, count, destination.batch).catch(async (error: unknown) => {
    if (!isRequestRefused(error)) throw error;
    const sample = sampleOf(count);
    const isSampled = `${NUMBER} in (${sample.join(", ")})`;
    await forgetRefusals();
    await send(isSampled, sample.length, 1);
    if (refused.count === sample.length) throw error;
    await send(`not (${isSampled})`, count - sample.length, destination.batch, true);
  });
  return refused;
}

/** The table may change between two attempts, and other rows must not go under a key that has been used. */
function digestOf(rows: readonly Row[]): string {
  let text = "";
  for (const row of rows) {
    for (const value of Object.values(row)) {
      if (typeof value === "string") text += `${value.length}"${value}`;
      else text += `${value && typeof value === "object" ? JSON.stringify(value, withBigints) : value},`;
    }
  }
  return hash("sha256", text);
}

const withBigints = (_: string, value: unknown): unknown => (typeof value === "bigint" ? String(value) : value);

/** A retry would begin again with the first row, and the destination would then have some twice. */
function notToBeRetried(cause: unknown, rows: number): PipelineError {
  const known = PipelineError.is(cause) ? cause.toJSON() : { code: "export_failed", message: messageOf(cause) };
  return new PipelineError({
    ...known,
    message: `${known.message}\nAlready sent, and not undone: ${plural(rows, "row")}.`,
    remedy:
      "Correct the cause. The next run sends every row again; with primaryKey() and changes() it would go on from here.",
    cause,
  });
}
