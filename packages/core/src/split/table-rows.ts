import { type ColumnType, parseJson, type Schema, t } from "@segmentstream/schema";
import {
  isTextless,
  SeenValues,
  schemaOfSeen,
  strayTextMarker,
  tooManyColumns,
  UNKNOWN,
} from "@segmentstream/schema/internal";
import type { Piece, ReaderContext } from "../define/reader.js";
import { RowSpool } from "../execute/source/inference/row-spool.js";
import { mapRows } from "../execute/source/map-rows.js";
import type { Row } from "./read-input.js";

/** A text may be a date in one table and a name in another, and JSON anything. Any other type is the same in all. */
const isOwnType = ({ kind }: ColumnType): boolean => kind === "json" || kind === "string";

/** A number or a truth value that loses nothing by being read as one. */
const LITERAL = /^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/;

/** One table's rows of one commit. */
export class TableRows {
  readonly #pieces: Piece[] = [];
  readonly #spools: RowSpool[] = [];
  readonly #known: Schema;
  readonly #seen: SeenValues;
  /** Of the piece under way, once it has a row of this table. */
  #spool: RowSpool | undefined;
  #told: Schema | undefined;

  constructor(
    private readonly field: string,
    private readonly context: ReaderContext,
  ) {
    // An empty commit gives the columns as they are now.
    this.#known = context.evolve?.({}) ?? context.schema;
    this.#seen = new SeenValues("", t.struct(this.#known), -1, context.nulls && new Set(context.nulls));
  }

  begin({ origin, replacesAll }: Piece, told: Schema | undefined): void {
    this.#told = told;
    // Only the rows of an incremental source are told apart, and those that a file no longer has must go.
    if (!this.context.incremental || (origin === undefined && !replacesAll && this.#pieces.length === 0)) return;
    if (replacesAll) this.#pieces.length = 0;
    this.#spool = undefined;
    this.#pieces.push({ data: { rows: [] }, origin, replacesAll });
  }

  add(given: Row): void {
    const row = this.#told ? this.#ownOf(given, this.#told) : given;
    if (this.context.evolve) this.#seen.addRow(row);
    if (this.#seen.hasTooManyFields) throw tooManyColumns();
    if (!this.#spool) {
      this.#spool = new RowSpool();
      this.#spools.push(this.#spool);
      this.#pieces.push({ ...this.#pieces.pop(), data: { rows: this.#spool } });
    }
    this.#spool.add(row);
  }

  /** Tells the source its columns, and gives its pieces. It always has the field's, so that it has a table without a row. */
  end(): Piece[] {
    const { evolve, declared, nulls } = this.context;
    const told = Object.fromEntries(Object.entries(this.#told ?? {}).filter(([, type]) => !isOwnType(type)));
    const found = Object.entries(schemaOfSeen(this.#seen)).map(([name, type]) => [
      name,
      Object.hasOwn(told, name) ? told[name] : type,
    ]);
    const schema = evolve?.(found.length > 0 ? Object.fromEntries(found) : { [this.field]: UNKNOWN }) ?? {};
    const mark = strayTextMarker(this.#seen, { schema, typed: { ...told, ...declared }, nulls });
    return this.#pieces.map((piece) =>
      mark && "rows" in piece.data ? { ...piece, data: { rows: mapRows(piece.data.rows, mark) } } : piece,
    );
  }

  close(): void {
    for (const spool of this.#spools.splice(0)) spool.close();
  }

  /** A reader that tells its columns gives every row those of all the tables, and as text if any table's values are. */
  #ownOf(row: Row, told: Schema): Row {
    const own: Row = {};
    for (const name in row) {
      const value = row[name];
      if (value === null) continue;
      const isSpelt = told[name]?.kind === "string" && isTextless(this.#known[name]) && LITERAL.test(value as string);
      own[name] = isSpelt ? parseJson(value as string) : value;
    }
    return own;
  }
}
