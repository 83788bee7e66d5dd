import { setImmediate } from "node:timers/promises";
import { PipelineError, preview } from "@segmentstream/errors";
import { type ColumnType, type Schema, t, typeName } from "@segmentstream/schema";
import {
  evolveSchema,
  isTextless,
  SeenValues,
  schemaOfSeen,
  strayTextMarker,
  tooManyColumns,
} from "@segmentstream/schema/internal";
import type { Data, RowStream } from "@segmentstream/warehouse";
import type { SourceDefinition } from "../../../define/definitions.js";
import type { Piece } from "../../../define/reader.js";
import { knownColumnsOf, roleColumnsOf, storableColumnsOf } from "../../../plan/source-schema.js";
import { RESERVED, RESERVED_RULE } from "../../../plan/validate/names.js";
import { refuseTokens } from "../../step/refuse-tokens.js";
import type { StepContext } from "../../step/step-context.js";
import { mapRows } from "../map-rows.js";
import { RowSpool } from "./row-spool.js";

/** So that a source which never waits can still be cancelled. */
const ROWS_BETWEEN_TURNS = 65_536;

/** Finds the columns of a source's next commit: from what its reader tells, or else from all its rows. */
export class SchemaInference {
  #seen: SeenValues | undefined;
  #told: Schema | undefined;
  /** The columns that its reader has told to be text. */
  readonly #texts = new Set<string>();
  readonly #spools: RowSpool[] = [];

  private constructor(
    private readonly source: SourceDefinition,
    private readonly context: StepContext,
    /** What its table had when that was last looked at. */
    private stored: Schema | undefined,
  ) {}

  static async of(source: SourceDefinition, context: StepContext): Promise<SchemaInference> {
    const inference = new SchemaInference(source, context, undefined);
    await inference.readStored();
    return inference;
  }

  get known(): Schema {
    return knownColumnsOf(this.source, this.stored, this.context.project.setting.params);
  }

  /** Whether its reader tells its columns, so that its rows need not be seen first. */
  get isTold(): boolean {
    return this.#told !== undefined;
  }

  /** A full refresh begins with no columns, and so is the way to another type. */
  async readStored(): Promise<Schema | undefined> {
    const { project, handle, published, step } = this.context;
    if (step.draft) this.stored = await handle.draftSchema(project.tableOf(this.source));
    else if (!step.infersAnew?.includes(this.source.name)) this.stored = published.schemaOf(this.source.name);
    return this.stored;
  }

  /** See `ReaderContext.evolve`. */
  readonly evolve = (found: Schema): Schema => {
    for (const [name, { kind, inferred }] of Object.entries(found))
      if (kind === "string" && !inferred) this.#texts.add(name);
    this.#told = this.#evolved(this.#told ? evolveSchema(this.#told, found) : found);
    return this.#told;
  };

  /** Reads a piece to its end, and gives one with the same rows. */
  async gather(piece: Piece): Promise<Piece> {
    const { data, explain, locate: _, startOver: __, ...rest } = piece;
    if (!("rows" in data)) {
      const message = "Its reader gives SQL and does not tell its columns, so they cannot be inferred.";
      throw new PipelineError({ code: "unsupported", message, remedy: "Declare its schema." });
    }
    const { nulls } = this.source;
    this.#seen ??= new SeenValues("", t.struct(this.known), -1, nulls && new Set(nulls));
    const seen = this.#seen;
    // An array can be read twice, unless a reader fills it again for its next piece.
    const isKept = Array.isArray(data.rows) && ("rows" in this.source.body || this.source.member !== undefined);
    const spool = isKept || data.rows instanceof RowSpool ? undefined : new RowSpool(seen);
    if (spool) this.#spools.push(spool);
    try {
      await this.#see(data.rows, seen, spool);
    } catch (error) {
      throw (!this.context.signal.aborted && (await explain?.(error))) || error;
    }
    return { ...rest, data: { rows: spool ?? data.rows } };
  }

  /** A gathered piece's rows as they are to be staged, once the columns are settled. */
  withStrayTexts(data: Data, schema: Schema): Data {
    const mark = this.#seen && strayTextMarker(this.#seen, { schema, typed: this.#typed, nulls: this.source.nulls });
    return mark && "rows" in data ? { rows: mapRows(data.rows, mark) } : data;
  }

  /** The columns whose types the source's author has given. */
  get #typed(): Schema {
    const named = Object.entries(roleColumnsOf(this.source, this.context.project.setting.params));
    return { ...Object.fromEntries(named.filter(([, { inferred }]) => !inferred)), ...this.source.declared };
  }

  /** The columns that a commit of all that has been gathered or told would have. */
  settle(): Schema {
    if (this.#seen?.hasTooManyFields) throw tooManyColumns();
    const columns = this.#evolved(this.#told ?? (this.#seen ? schemaOfSeen(this.#seen) : {}));
    const typed = this.#texts.size > 0 ? this.#typed : {};
    const column = [...this.#texts].find((name) => isTextless(columns[name]) && !Object.hasOwn(typed, name));
    if (column === undefined) return columns;
    throw new PipelineError({
      code: "incompatible_schema",
      subject: { column },
      message: `Its column "${column}" is now text at its origin, but is stored as ${typeName(columns[column] as ColumnType)}.`,
      remedy:
        "Select it, and build it anew with --full-refresh. Or declare the column with its present type. Nothing was changed.",
    });
  }

  /** Ends a commit. */
  release(): void {
    this.#seen = undefined;
    for (const spool of this.#spools.splice(0)) spool.close();
  }

  #evolved(found: Schema): Schema {
    refuseTokens(found, "The name of a field", "Take the secret out of the row before the source gives it.");
    const reserved = Object.keys(found).find((name) => RESERVED.test(name));
    if (reserved !== undefined) {
      const message = `Its field ${preview(reserved)} has a reserved name.`;
      throw new PipelineError({ code: "reserved_name", subject: { column: reserved }, message, remedy: RESERVED_RULE });
    }
    const { known, stored } = this;
    requireSameCase(stored ?? {}, found);
    // In a new table, a column that only a method has named takes its place among the others.
    const places = stored ? known : { ...this.source.declared, ...found, ...known };
    const schema = evolveSchema(
      known,
      storableColumnsOf(this.context.project, this.source, found),
      this.source.declared,
    );
    return { ...Object.fromEntries(Object.keys(places).map((name) => [name, schema[name]])), ...schema } as Schema;
  }

  async #see(rows: RowStream, seen: SeenValues, spool: RowSpool | undefined): Promise<void> {
    const { context } = this;
    let left = ROWS_BETWEEN_TURNS;
    function add(row: unknown): void {
      if (spool) spool.add(row);
      else seen.addRow(row);
      left--;
    }
    function addItem(item: unknown): void {
      if (Array.isArray(item)) for (const row of item) add(row);
      else add(item);
      if (seen.hasTooManyFields) throw tooManyColumns();
    }
    if (Symbol.asyncIterator in rows) {
      for await (const item of rows) {
        context.signal.throwIfAborted();
        addItem(item);
      }
      return;
    }
    for (const item of rows) {
      addItem(item);
      if (left > 0) continue;
      await setImmediate();
      context.signal.throwIfAborted();
      left = ROWS_BETWEEN_TURNS;
    }
  }
}

/** Warehouses ignore case, so the stored column cannot stay beside one that has been renamed to another case. */
function requireSameCase(stored: Schema, found: Schema): void {
  const added = Object.keys(found).filter((name) => !Object.hasOwn(stored, name));
  if (added.length === 0) return;
  const lost = Object.keys(stored).filter((name) => !Object.hasOwn(found, name));
  const byCase = new Map(lost.map((name) => [name.toLowerCase(), name]));
  const column = added.find((name) => byCase.has(name.toLowerCase()));
  if (column === undefined) return;
  throw new PipelineError({
    code: "invalid_schema",
    subject: { column },
    message: `Its field ${preview(column)} differs only in case from the stored column ${preview(byCase.get(column.toLowerCase()))}.`,
    remedy:
      "If its origin has renamed it, build the source anew with --full-refresh --yes. Otherwise rename the field before the source gives it.",
  });
}
