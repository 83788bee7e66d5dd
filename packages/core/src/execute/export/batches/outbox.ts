// A delivery's changes, frozen and numbered, with how far it has come. The rows that were refused are its dead letters.
import { randomUUID } from "node:crypto";
import { type Schema, t } from "@segmentstream/schema";
import type { TableName } from "@segmentstream/warehouse";
import type { BatchDestination, RowChange } from "../../../define/batch-destination.js";
import type { ExportDefinition } from "../../../define/definitions.js";
import { deliveryTableOf } from "../../../plan/delivery-tables.js";
import type { StepContext } from "../../step/step-context.js";
import type { Batch } from "./batch-sender.js";
import { CHANGE, IN_DOUBT, storable, versionOf } from "./delivered-rows.js";
import { commitTo } from "./delivery-commit.js";
import { NUMBER, numbered, partsOf, type Span } from "./numbered-rows.js";
import { countOf, type Progress, progressOf } from "./progress.js";
import { deadLetterOf, type Refusal } from "./refusals.js";
import { RowReader } from "./row-reader.js";

/** Removals come first, so that a row which moves between routes is never removed from where it has just arrived. */
const ORDER: readonly RowChange[] = ["removed", "changed", "added"];

/** In `CHANGE`, these mark a row that only says that the one with its number was refused, and whether it may be there anyway. */
const [REFUSED, DOUBTED] = ["refused", "doubted"];
const IS_MARK = `${CHANGE} in ('${REFUSED}', '${DOUBTED}')`;

export class Outbox {
  private constructor(
    private readonly exported: ExportDefinition,
    private readonly destination: BatchDestination,
    private readonly context: StepContext,
    private readonly table: TableName,
    private schema: Schema,
    /** Undefined before the first delivery. */
    public progress: Progress | undefined,
  ) {}

  static async open(exported: ExportDefinition, destination: BatchDestination, context: StepContext): Promise<Outbox> {
    const { project, handle } = context;
    const table = deliveryTableOf(project, exported, destination, "outbox");
    const [record] = await handle.ledger([table]);
    const progress = await progressOf(record, handle);
    return new Outbox(exported, destination, context, table, record?.schema ?? {}, progress);
  }

  /** The table's columns as they were when the changes were frozen. */
  get columns(): Schema {
    const { [NUMBER]: _, [CHANGE]: __, ...columns } = this.schema;
    return columns;
  }

  /** Stores the changes of a `SELECT` in one commit, in place of the last delivery and its dead letters. */
  async freeze(changes: string, columns: Schema, batch: number = this.destination.batch): Promise<Progress> {
    const { exported, context, table } = this;
    const { identifier, literal } = context.project.dialect;
    const rank = `case ${CHANGE} ${ORDER.map((change, index) => `when ${literal(change)} then ${index}`).join(" ")} end`;
    const order = [rank, ...(exported.primaryKey ?? []).map(identifier)];
    const schema = { ...storable(columns), [CHANGE]: t.string(), [NUMBER]: t.int64() };
    const { refused = 0, refusedBefore = 0, sent = 0 } = this.progress ?? {};
    let progress: Progress = {
      ...{ delivery: randomUUID(), version: versionOf(exported), batch },
      ...{ added: 0, changed: 0, removed: 0, sent: 0, upTo: 0, begun: null, refused: 0, isSettled: false },
      // A delivery that was cut short has not tried them all.
      refusedBefore: Math.max(refused, this.progress && sent < countOf(this.progress) ? refusedBefore : 0),
    };
    await commitTo({ table, schema }, exported, context, {
      mode: { kind: "replace" },
      stage: { warehouseSql: numbered(changes, order) },
      async verify({ sql, query }) {
        const found = await query(`select ${CHANGE}, count(*) as _ss_rows from (${sql}) as _ss_frozen group by 1`);
        const counts = Object.fromEntries(found.map((row) => [row[CHANGE], Number(row._ss_rows)]));
        progress = { ...progress, ...counts, isSettled: found.length === 0 };
        return { state: progress };
      },
    });
    [this.schema, this.progress] = [schema, progress];
    return progress;
  }

  /** Its batches, which are the same whenever it is opened. */
  *batches(): Generator<Batch> {
    const progress = this.progress as Progress;
    let start = 0;
    for (const change of ORDER) {
      for (const span of partsOf({ start, end: start + progress[change] }, progress.batch))
        yield { ...span, change, delivery: progress.delivery };
      start += progress[change];
    }
  }

  /** The caller closes it. */
  read({ start, end }: Span): RowReader {
    const { project, handle, signal } = this.context;
    const schema = this.columns;
    const sql = `select ${Object.keys(schema).map(project.dialect.identifier).join(", ")} from ${this.#sql}
      where not (${IS_MARK}) and ${NUMBER} >= ${start} and ${NUMBER} < ${end} order by ${NUMBER}`;
    return new RowReader(handle.query(sql, { schema, signal }));
  }

  /** A `SELECT` of the changes that have or may have arrived, with `IN_DOUBT`. */
  get arrived(): string {
    const { upTo, sent, begun } = this.progress as Progress;
    const unanswered = [...(begun?.parts ?? []), { start: begun?.end ?? sent, end: upTo }]
      .map(({ start, end }) => `(${NUMBER} >= ${start} and ${NUMBER} < ${end})`)
      .join(" or ");
    const marks = `select ${NUMBER} as _ss_marked, min(${CHANGE}) as _ss_mark from ${this.#sql} where ${IS_MARK} group by 1`;
    return `select _ss_outbox.*, (_ss_mark is not null or ${unanswered}) as ${IN_DOUBT}
      from ${this.#sql} as _ss_outbox left join (${marks}) as _ss_marks on _ss_marked = ${NUMBER}
      where not (${IS_MARK}) and ${NUMBER} < ${upTo} and coalesce(_ss_mark, '') <> '${REFUSED}'`;
  }

  /** Stores how far it has come, in one commit with the rows that were refused on the way. */
  async checkpoint(reached: Pick<Progress, "sent" | "upTo" | "begun">, refusals: readonly Refusal[]): Promise<void> {
    const { exported, destination, context, table, schema } = this;
    const before = this.progress as Progress;
    const state = { ...before, ...reached, refused: before.refused + refusals.length };
    const marks = refusals.map(({ number, isInDoubt }) => ({
      [NUMBER]: number,
      [CHANGE]: isInDoubt ? DOUBTED : REFUSED,
    }));
    const add = refusals.map((refusal) => deadLetterOf(refusal, destination, context));
    await commitTo({ table, schema }, exported, context, {
      mode: { kind: "append" },
      ...(marks.length > 0 && { stage: (stage) => stage.write({ rows: marks }) }),
      verify: async () => ({ state, deadLetters: { add } }),
    });
    this.progress = state;
  }

  /** Ends the delivery. Its rows go, unless some were refused: dead letters last only as long as the rows of their table. */
  async close(): Promise<void> {
    const { exported, context, table, schema } = this;
    const state = { ...(this.progress as Progress), isSettled: true };
    await commitTo({ table, schema }, exported, context, {
      mode: { kind: state.refused > 0 ? "append" : "replace" },
      verify: async () => ({ state }),
    });
    this.progress = state;
  }

  get #sql(): string {
    return this.context.project.dialect.table(this.table);
  }
}
