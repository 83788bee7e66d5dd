import { literal, sqlType } from "@segmentstream/warehouse/local";
import { hasFields, structureSql, undeclaredIn } from "../json/shapes.js";
import type { LocalFile } from "../local-file.js";
import { unmatched } from "../match-columns.js";
import type { ReadSession } from "../read-session.js";
import { type Input, PATH, pathsSql, runsOf, type Scan, unionOf, WITH_PATH } from "../scan.js";
import { MAX_RECORD_BYTES, Text } from "../text/read-text.js";
import { cellValue } from "../values/json-value.js";
import { accept } from "../values/rule.js";
import { areLong, type Cell, columnRules } from "../values/shared-rules.js";
import { type CsvInput, csvInput } from "./csv-input.js";
import { findHeader } from "./header/find-header.js";
import { suspectBudget } from "./plain-cells.js";

interface Table {
  readonly delimiter: string;
  readonly lineEnd: string;
  readonly width: number;
  /** The position of each column, in the schema's order. An inferred one may have none. */
  readonly positions: readonly (number | undefined)[];
  /** If records are wanted whole. */
  readonly whole: { readonly names: readonly string[]; readonly nulls: readonly string[] } | undefined;
}

export async function csvScans(files: readonly LocalFile[], session: ReadSession): Promise<Scan[]> {
  const tables = new Map<CsvInput, Table>();
  const budget = suspectBudget(session);
  for (const file of files) {
    const text = new Text(file, session);
    const header = await findHeader(text, session);
    const { delimiter, lineEnd, names, matches } = header;
    file.sheet?.locate(header.line, matches);
    if (!session.raw) session.ignore(unmatched(names, matches), file);
    const input = await csvInput(text, header, session, budget);
    const table = {
      delimiter,
      lineEnd,
      width: names.length,
      positions: input.positions,
      whole: session.raw ? { names, nulls: session.options.nulls ?? [] } : undefined,
    };
    tables.set(input, table);
  }
  // Whether the separator is a semicolon bears on how numbers are read.
  const runs = runsOf([...tables], ([, { delimiter }]) => delimiter === ";");
  return runs.map((run) => scanOf(new Map(run), run[0][1].delimiter, session));
}

function scanOf(tables: ReadonlyMap<CsvInput, Table>, delimiter: string, session: ReadSession): Scan {
  const inputs = [...tables.keys()];
  const hasNumberCells = inputs.every(({ file }) => file.sheet);
  const cells = Object.entries(session.schema).map(([column, type], index) => ({
    cell: `_ss_cell${index}`,
    target: { column, type, options: { ...session.optionsFor(column), delimiter, hasNumberCells } },
    isPlain: inputs.every(({ plain }) => plain.columns.has(column)),
    hasSuspects: inputs.some(({ plain }) => plain.columns.get(column)?.hasSuspects),
  }));
  const ruled = cells.filter(({ isPlain, hasSuspects }) => !isPlain || hasSuspects);
  const { rules, prepared } = columnRules(ruled, session.raw ? accept : cellValue, areLong(inputs, session));
  const cast = ({ cell, target }: Cell) => accept(`cast(${cell} as ${sqlType(target.type)})`);
  const fits = ruled.flatMap(({ isPlain, target }) => (isPlain ? `${rules.get(target.column)?.fault} is null` : []));
  const rows = suspectsSql(inputs);
  const scan: Scan = {
    inputs,
    cells: (some) => prepared(unionOf(tables, cellsSql)(some)),
    rules: new Map(cells.map((each) => [each.target.column, rules.get(each.target.column) ?? cast(each)])),
    suspects:
      session.mayReject && !session.filtersBadRecords
        ? { rows: rows && prepared(rows), fit: fits.join(" and ") || "true" }
        : undefined,
    loaded: () => tellUndeclaredFields(scan, session),
  };
  return scan;
}

/** They travel as one JSON text, since DuckDB is slow to plan a long list of values. */
function suspectsSql(inputs: readonly CsvInput[]): string | undefined {
  const rows: unknown[] = [];
  let before = 0;
  for (const { plain, positions, path, rowCount } of inputs) {
    for (const [position, { cells }] of plain.suspects)
      rows.push([before + position, position, path, ...positions.map((at) => cells[at ?? -1])]);
    before += rowCount;
  }
  if (rows.length === 0) return undefined;
  const cells = inputs[0]?.positions.map((_, index) => `item[${index + 4}] as _ss_cell${index}`);
  const items = `select unnest(from_json(${literal(JSON.stringify(rows))}, '[["varchar"]]')) as item`;
  return `select item[1]::bigint as _ss_number, item[2]::bigint as _ss_position, item[3] as ${PATH}, ${cells} from (${items})`;
}

function cellsSql(inputs: readonly Input[], { delimiter, lineEnd, width, positions, whole }: Table): string {
  const settings = [
    // Strict is the default. Saying so makes DuckDB read no rows at all from a file with CRLF.
    "auto_detect = false, header = true, allow_quoted_nulls = false, compression = 'none'",
    `delim = ${literal(delimiter)}, quote = '"', escape = '"', new_line = '${JSON.stringify(lineEnd).slice(1, -1)}'`,
    `max_line_size = ${MAX_RECORD_BYTES}, buffer_size = ${MAX_RECORD_BYTES}, ${WITH_PATH}`,
    `columns = {${Array.from({ length: width }, (_, position) => `c${position}: 'VARCHAR'`).join(", ")}}`,
  ];
  const fields = whole?.names.map(
    (name, position) =>
      `${literal(name)}, if(list_contains(${literal(whole.nulls)}, c${position}), null, c${position})`,
  );
  const cells = fields
    ? [`json_object(${fields.join(", ")}) as _ss_cell0`]
    : positions.map(
        (position, index) => `${position === undefined ? "cast(null as varchar)" : `c${position}`} as _ss_cell${index}`,
      );
  // With one column, DuckDB takes an empty line for a row.
  const filter = width === 1 ? " where c0 is not null" : "";
  return `select ${cells.join(", ")}, ${PATH} from read_csv(${pathsSql(inputs)}, ${settings.join(", ")})${filter}`;
}

async function tellUndeclaredFields({ inputs, cells }: Scan, session: ReadSession): Promise<void> {
  for (const [index, [column, type]] of Object.entries(session.schema).entries()) {
    if (!hasFields(type) || session.isInferred(column)) continue;
    const values = `select _ss_cell${index} as json from (${cells(inputs)}) where json_valid(json)`;
    const shapes = `select distinct ${structureSql("json")} as shape from (${values})`;
    for await (const page of (await session.engine()).pages(shapes))
      for (const { shape } of page) session.ignoreNested(undeclaredIn(shape, type, column));
  }
}
