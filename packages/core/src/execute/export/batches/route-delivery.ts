import { plural } from "@segmentstream/errors";
import type { Schema } from "@segmentstream/schema";
import type { BatchContext, BatchDestination } from "../../../define/batch-destination.js";
import type { ExportDefinition } from "../../../define/definitions.js";
import type { StepContext } from "../../step/step-context.js";
import { BatchSender, isRequestRefused, type Part, sampleOf } from "./batch-sender.js";
import { CHANGE, DeliveredRows, sendsKeysOnce, versionOf } from "./delivered-rows.js";
import { NUMBER, numbered } from "./numbered-rows.js";
import { Outbox } from "./outbox.js";
import { countOf, type Progress } from "./progress.js";
import { NONE_REFUSED, plusRefusals, type Refusal, type Refused } from "./refusals.js";
import type { RowReader } from "./row-reader.js";

/** The most batches between two checkpoints, which a crash may leave in doubt. */
const LONGEST_LEAP = 32;

const GIVING_UP =
  "Those rows keep the values that they had then. If one of them is the cause, correct the table and run once with changes({ resume: false }).";

/** Brings one destination up to date with its route. */
export class RouteDelivery {
  /** Of the changes that this attempt has frozen. */
  refused: Refused = NONE_REFUSED;
  /** What it was asked to freeze. */
  #route = { sql: "", schema: {} as Schema };

  private constructor(
    private readonly exported: ExportDefinition,
    readonly destination: BatchDestination,
    private readonly connections: BatchContext["connections"],
    private readonly context: StepContext,
    private readonly delivered: DeliveredRows,
    private readonly outbox: Outbox,
  ) {}

  static async open(
    exported: ExportDefinition,
    destination: BatchDestination,
    connections: BatchContext["connections"],
    context: StepContext,
  ): Promise<RouteDelivery> {
    const delivered = await DeliveredRows.open(exported, destination, context);
    const outbox = await Outbox.open(exported, destination, context);
    return new RouteDelivery(exported, destination, connections, context, delivered, outbox);
  }

  get progress(): Progress {
    return this.outbox.progress as Progress;
  }

  /** Ends a delivery that was cut short. Only its batches in doubt are sent: the next diff finds whatever else is owed. */
  async resume(): Promise<void> {
    const { exported, destination, outbox, context } = this;
    if (!outbox.progress || outbox.progress.isSettled) return;
    const { sent, upTo, begun, version, removed } = outbox.progress;
    // A new version sends every row anyway.
    const isAbandoned =
      exported.changes?.resume === false ||
      (version !== versionOf(exported) && !sendsKeysOnce(exported)) ||
      (sent < removed && destination.removals !== "send");
    if (upTo > sent && !isAbandoned) {
      const unanswered = begun?.parts.reduce((sum, { start, end }) => sum + end - start, upTo - begun.end);
      const what = `An earlier run may or may not have sent ${plural(unanswered ?? upTo - sent, "row")} to ${destination.id}.`;
      if (destination.idempotent) context.log(`${what} They go again, under the same keys.`);
      else context.log.warn(`${what} They go again, and it has not been said to tell a repeat.`);
      await this.#sendUpTo(upTo).catch((error: unknown) => {
        if (!context.signal.aborted) context.log.warn(GIVING_UP);
        throw error;
      });
    }
    // It changes nothing, unless someone has dropped the table of delivered rows.
    await this.delivered.migrate(outbox.columns);
    await this.settle();
  }

  /** Stores what the destination lacks of the rows of a `SELECT`. */
  async freeze(sql: string, schema: Schema): Promise<Progress> {
    await this.delivered.migrate(schema);
    [this.#route, this.refused] = [{ sql, schema }, NONE_REFUSED];
    return this.outbox.freeze(this.delivered.changesTo(sql, schema), schema);
  }

  /** Sends the frozen removals, or all that is left. */
  async send(what: "removals" | "rest"): Promise<void> {
    const end = () => (what === "removals" ? this.progress.removed : countOf(this.progress));
    const start = this.progress.sent;
    try {
      await this.#sendUpTo(end());
    } catch (error) {
      if (!isRequestRefused(error) || !(await this.#acceptsSample(what === "removals", end() - start))) throw error;
      await this.freeze(this.#route.sql, this.#route.schema);
      await this.#sendUpTo(end(), true);
    }
  }

  /** Tries some of the `count` removals, or of the other changes, one by one. They are a delivery of their own. */
  async #acceptsSample(ofRemovals: boolean, count: number): Promise<boolean> {
    const { exported, context, delivered, outbox } = this;
    const { sql, schema } = this.#route;
    const { identifier } = context.project.dialect;
    await this.settle();
    const changes = `select * from (${delivered.changesTo(sql, schema)}) as _ss_changes
      where ${CHANGE} ${ofRemovals ? "=" : "<>"} 'removed'`;
    const sample = `select ${Object.keys(schema).map(identifier).join(", ")}, ${CHANGE}
      from (${numbered(changes, (exported.primaryKey ?? []).map(identifier))}) as _ss_numbered
      where ${NUMBER} in (${sampleOf(count).join(", ")})`;
    const size = countOf(await outbox.freeze(sample, schema, 1));
    await this.#sendUpTo(size);
    const isAccepted = this.progress.refused < size;
    await this.settle();
    return isAccepted;
  }

  /** Sends the frozen rows before a number. */
  async #sendUpTo(end: number, isProven = false): Promise<void> {
    const { sent: start } = this.progress;
    if (start >= end) return;
    const rows = this.outbox.read({ start, end });
    await this.#sendBatches(rows, end, isProven).finally(() => rows.close());
  }

  /** No batch leaves before the stored `upTo` covers it. */
  async #sendBatches(rows: RowReader, end: number, isProven: boolean): Promise<void> {
    const { exported, destination, connections, context, outbox } = this;
    const { upTo: inDoubt, batch: size, begun, refusedBefore } = this.progress;
    let { sent } = this.progress;
    const about = { schema: outbox.columns, primaryKey: exported.primaryKey ?? [], connections };
    const sender = new BatchSender(exported, destination, about, context, { refusedBefore, isProven });
    const unstored: Refusal[] = [];
    // In the order in which they were found, so that those already stored are at the front.
    let taken = 0;
    const take = () => {
      for (; taken < sender.refusals.length; taken++) unstored.push(sender.refusals[taken] as Refusal);
    };
    const checkpoint = async (upTo: number, begun: Progress["begun"] = null) => {
      take();
      await outbox.checkpoint({ sent, upTo, begun }, unstored);
      unstored.length = 0;
    };
    let leap = 1;
    for (const batch of outbox.batches()) {
      if (batch.start < sent) continue;
      if (batch.start >= end) break;
      const page = await rows.take(batch.end - batch.start);
      if (batch.end > this.progress.upTo) {
        await checkpoint(this.#endOfLeap(batch.start, Math.min(end, batch.start + leap * size)));
        if (destination.idempotent) leap = Math.min(LONGEST_LEAP, leap * 2);
      }
      const isRepeat = batch.start < inDoubt;
      const parts =
        begun?.end === batch.end ? begun.parts : [{ start: batch.start, end: batch.end, isInDoubt: isRepeat }];
      const withParts = (parts: readonly Part[]) => ({ end: batch.end, parts });
      const storeParts = (parts: readonly Part[] = sender.parts) =>
        checkpoint(this.progress.upTo, withParts(parts.map((part) => ({ ...part, isInDoubt: true }))));
      if (isRepeat && parts.some(({ isInDoubt }) => !isInDoubt)) await storeParts(parts);
      take();
      taken = 0;
      const found = await sender.send(batch, page, parts, storeParts).catch(async (error: unknown) => {
        const stored =
          sender.mayHaveArrived || isRepeat
            ? checkpoint(Math.max(inDoubt, batch.end), withParts(sender.parts))
            : checkpoint(batch.start);
        // If this fails too, the last checkpoint still holds, with more batches in doubt.
        await stored.catch(() => {});
        throw error;
      });
      this.refused = plusRefusals(this.refused, found);
      context.tally.rows += page.length - found.length;
      sent = batch.end;
    }
    await checkpoint(sent);
  }

  /** Adds what was sent to the delivered rows. */
  async settle(): Promise<void> {
    const { isSettled, upTo, version } = this.progress;
    if (isSettled) return;
    if (upTo > 0) await this.delivered.apply(this.outbox.arrived, version);
    await this.outbox.close();
  }

  /** A leap stays within one kind of change, whose last batch may be short, so that it ends where a batch does. */
  #endOfLeap(start: number, limit: number): number {
    const { removed, changed, added } = this.progress;
    const ends = [removed, removed + changed, removed + changed + added];
    return Math.min(limit, ends.find((end) => end > start) as number);
  }
}
