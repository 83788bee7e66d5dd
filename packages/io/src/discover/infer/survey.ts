import { type ColumnType, type Schema, t } from "@segmentstream/schema";
import { evolveSchema, tooManyColumns, UNKNOWN } from "@segmentstream/schema/internal";
import { withPlaceNames } from "../../files/csv/header/find-header.js";
import { type HeadRow, repeatedIn } from "../../files/csv/header/head.js";
import { fileError } from "../../files/file-error.js";
import { routeOf } from "../../files/json/json-records.js";
import type { LocalFile } from "../../files/local-file.js";
import { headerFor, loosely } from "../../files/match-columns.js";
import type { FileFormat } from "../../files/options.js";
import { nullColumnsOf } from "../../files/parquet/null-columns.js";
import { parquetInput, schemasOf } from "../../files/parquet/parquet-scans.js";
import type { ReadSession } from "../../files/read-session.js";
import { Text } from "../../files/text/read-text.js";
import { wrappedRecords } from "../sample-json.js";
import { parquetColumns } from "../sample-parquet.js";
import { type Column, ColumnNames } from "./column-names.js";
import { CsvHeaders } from "./csv-headers.js";
import { CellSummary, CsvSurvey } from "./csv-survey.js";
import { JsonSurvey } from "./json-survey.js";
import { type Progress, Summary } from "./summary.js";
import { type Typing, typeOfCells, typeOfValues } from "./summary-type.js";

/** Reads all the rows of some files, and finds the columns that hold them. */
export class Survey {
  readonly names: ColumnNames;
  readonly csvHeaders: Map<LocalFile, HeadRow> = new Map();
  readonly #progress: Progress;
  readonly #headers: CsvHeaders;
  readonly #tables = new Map<string, CsvSurvey>();
  readonly #cells = new Map<Column, { summary: CellSummary; position: number; hasHeader: boolean }>();
  readonly #json: JsonSurvey;
  readonly #values = new Map<Column, Summary>();
  /** The columns of each kind of Parquet file, by a digest of them. */
  readonly #stated = new Map<string, [Column, ColumnType][]>();
  #hasSemicolons = false;
  #hasDocuments = false;

  /** For `isSplit`, see `ReaderContext`. */
  constructor(
    private readonly session: ReadSession,
    private readonly isSplit: boolean,
  ) {
    this.names = new ColumnNames(session);
    this.#progress = { options: session.options, changes: 0 };
    this.#headers = new CsvHeaders(session);
    this.#json = new JsonSurvey(this.#progress, (key, { file }) => {
      const column = this.names.columnOf(key, file);
      const summary =
        this.#values.get(column) ?? new Summary(isSplit ? undefined : this.#typeOf(column), 0, this.#progress);
      this.#values.set(column, summary);
      return summary;
    });
  }

  /** A CSV file's `header` is found unless it is given. */
  async read(file: LocalFile, format: FileFormat, header?: HeadRow): Promise<void> {
    if (format === "parquet") return this.#readParquet(file);
    const text = new Text(file, this.session);
    if (format === "csv") return this.#readCsv(text, header ?? (await this.#headers.find(text)));
    const head = await text.head();
    this.#hasDocuments ||= format === "json" && /^\s*\{/.test(head);
    await this.#json.read(text, routeOf(head, format === "jsonl", this.session.options.records));
    if (this.#json.hasTooManyFields) throw tooManyColumns();
  }

  /** Where formats disagree on a column, Parquet comes first and CSV last, as if each were a later load. */
  schema(note: Typing["note"]): Schema {
    const { options } = this.session;
    const named = (columns: readonly (readonly [Column, ColumnType])[]): Schema =>
      Object.fromEntries(columns.map(([{ name }, type]) => [name, type]));
    const stated = [...this.#stated].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, columns]) => named(columns));

    const forCells = { options: { ...options, delimiter: this.#hasSemicolons ? ";" : "," }, note };
    const cells = [...this.#cells]
      .filter(([, { summary, hasHeader }]) => hasHeader || summary.hasValues)
      .sort(([a, first], [b, second]) => first.position - second.position || (a.name < b.name ? -1 : 1))
      .map(([column, { summary }]) => [column, typeOfCells(summary, column.name, forCells)] as const);
    return [...stated, this.#jsonSchema({ options, note }), named(cells)].reduce((all, one) => evolveSchema(all, one));
  }

  /** What to say if the rows are documents that seem to wrap the records. */
  get wrapperNote(): string | undefined {
    const { fields, parsed } = this.#json;
    if (!this.#hasDocuments || this.session.options.records !== undefined) return undefined;
    const none = new Set<never>();
    return wrappedRecords({ fields, texts: none, numbers: none, others: none, items: undefined }, parsed === 1).note;
  }

  #jsonSchema(typing: Typing): Schema {
    const { fields, keyOrders } = this.#json;
    const columns = new Map([...this.#values].map(([column, summary]) => [summary, column]));
    const schema: Record<string, ColumnType> = {};
    for (const key of keyOrders.sorted(fields.keys())) {
      const summary = fields.get(key) as Summary;
      const column = columns.get(summary) as Column;
      schema[column.name] ??= this.isSplit
        ? forSplitting(summary, column, typing)
        : typeOfValues(summary, column.name, typing);
    }
    return typing.options.flatten ? { ...schema, ...this.#flattened(fields, "", typing) } : schema;
  }

  /** The source's columns that read a nested field. */
  #flattened(fields: ReadonlyMap<string, Summary> | undefined, prefix: string, typing: Typing): Schema {
    const { session } = this;
    const names = Object.keys({ ...session.schema, ...session.options.columns });
    const schema: Record<string, ColumnType> = {};
    for (const [key, field] of fields ?? []) {
      const name = prefix && names.find((each) => loosely(headerFor(each, session)) === loosely(prefix + key));
      if (name) schema[name] = typeOfValues(field, name, typing);
      Object.assign(schema, this.#flattened(field.fields, `${prefix}${key}.`, typing));
    }
    return schema;
  }

  /** A declared column stays as it is, so its values need not be looked at. */
  #typeOf({ name, known }: Column): ColumnType | undefined {
    return known && !this.session.isInferred(name) ? t.json() : known;
  }

  async #readCsv(text: Text, header: HeadRow): Promise<void> {
    const { delimiter, lineEnd, names, line } = header;
    this.csvHeaders.set(text.file, header);
    this.#hasSemicolons ||= delimiter === ";";
    const [twice] = repeatedIn(names);
    if (twice !== undefined) {
      const what = `the header has ${JSON.stringify(twice)} twice.`;
      const remedy = 'Give each column a name of its own, or declare the schema that "segmentstream discover" prints.';
      throw fileError(text.file, { code: "ambiguous_column", line, what, remedy });
    }
    const key = JSON.stringify([delimiter, lineEnd, names]);
    const table = this.#tables.get(key) ?? new CsvSurvey(header, this.#cellsOf(header, text.file), this.#progress);
    this.#tables.set(key, table);
    await table.read(text, header);
  }

  #cellsOf({ names }: HeadRow, file: LocalFile): CellSummary[] {
    return withPlaceNames(names).map((name, position, all) => {
      const column = this.names.columnOf(name, file, all);
      const before = this.#cells.get(column);
      const summary = before?.summary ?? new CellSummary(this.#typeOf(column), this.#progress);
      const hasHeader = names[position] !== "" || before?.hasHeader === true;
      this.#cells.set(column, { summary, hasHeader, position: Math.min(position, before?.position ?? position) });
      return summary;
    });
  }

  async #readParquet(file: LocalFile): Promise<void> {
    const inputs = [parquetInput(file, this.session)];
    const [schema] = (await schemasOf(inputs, this.session)).values();
    const [nulls = []] = (await nullColumnsOf(inputs, this.session)).values();
    const digest = JSON.stringify([schema, nulls]);
    if (this.#stated.has(digest)) return;
    const columns = await parquetColumns(file, this.session);
    const all = [...columns.keys()];
    this.#stated.set(
      digest,
      [...columns].map(([name, { type, isUntyped }]) => [
        this.names.columnOf(name, file, all),
        isUntyped ? UNKNOWN : nulls.includes(name) ? { ...type, inferred: "unknown" } : type,
      ]),
    );
  }
}

/** Each table infers its own type from JSON. Only texts are read here, since it takes the options to read them. */
function forSplitting(summary: Summary, { name, known }: Column, typing: Typing): ColumnType {
  const { texts, numbers, others, items, fields } = summary;
  const kinds = [texts.size, numbers.size, others.size].filter(Boolean).length;
  const needsOptions = texts.size > 0 || typing.options.nulls?.length;
  if (items || fields || kinds > 1 || !needsOptions) return t.json();
  return known && !known.inferred && texts.size > 0 ? known : typeOfValues(summary, name, typing);
}
