// By itself DuckDB reads a decimal of over 38 digits as a float, and cuts the nanoseconds off an INT96 time, before any
// rule sees them. Here they are read as their parts, and put together as types that lose nothing.
import { type FoundColumn, identifier, literal } from "@segmentstream/warehouse/local";
import { findFirst } from "../explain.js";
import { unreadable } from "../file-error.js";
import type { ReadSession } from "../read-session.js";
import { type Input, pathsSql } from "../scan.js";
import { refuser } from "../values/rule.js";
import { copyWithoutAnnotations } from "./footer.js";
import { childrenOf, type FoundType, mapChildren } from "./nested.js";
import { type WideDecimal, wideDecimalJson } from "./wide-decimal.js";

/** How to read files of one schema with nothing lost. */
export interface ExactRead {
  /** The files, or copies that stand for them. */
  readonly inputs: readonly [Input, ...Input[]];
  /** The call that reads some of the inputs. `more` are further arguments. */
  scan(inputs: readonly Input[], ...more: string[]): string;
  /** What to select from that for all its columns. */
  readonly columns: string;
}

interface Leaves {
  decimal(blob: string, type: WideDecimal): string;
  /** Is given a struct of `date` and `time`. */
  int96(parts: string, column: string): string;
}

const AS_PARTS = "int96_as = 'struct'";

const scanWith =
  (...settings: string[]): ExactRead["scan"] =>
  (inputs, ...more) =>
    `read_parquet(${[pathsSql(inputs), ...settings, ...more].join(", ")})`;

/** A wide decimal becomes a JSON number, or what `decimal` makes of it. */
export async function exactRead(
  files: readonly [Input, ...Input[]],
  session: ReadSession,
  decimal: Leaves["decimal"] = wideDecimalJson,
): Promise<ExactRead> {
  const [first] = files;
  const engine = await session.engine();
  const failing = session.failing((error) => unreadable(first.file, error));
  const narrowed = await engine
    .all(
      `select column_id, type, precision, scale from parquet_schema(${literal(first.path)}) where type = 'INT96' or precision > 38 order by column_id`,
    )
    .catch(failing);
  if (narrowed.length === 0) return { inputs: files, scan: scanWith(), columns: "*" };

  const wide = narrowed.filter(({ type }) => type !== "INT96");
  const inputs = wide.length > 0 ? await withDecimalsAsBytes(files, wide, session) : files;
  const usual = await engine.columnsOf(`from ${scanWith()([first])}`).catch(failing);
  const inParts = await engine.columnsOf(`from ${scanWith(AS_PARTS)([inputs[0]])}`).catch(failing);
  const decimals = wide.map(({ precision, scale }) => ({ precision: Number(precision), scale: Number(scale) }));
  const columnsWith = (leaves: Leaves) => mapLeaves(usual, inParts, decimals, leaves);

  const timed = (int96: Leaves["int96"]) => columnsWith({ decimal: (blob) => blob, int96 });
  const fine = await columnsWithNanoseconds(inputs, timed, session);
  // Most files have none, and a timestamp of microseconds holds years that one of nanoseconds does not.
  const int96: Leaves["int96"] = (parts, column) =>
    fine.size === 0 ? parts : fine.has(column) ? inNanoseconds(parts, column) : inMicroseconds(parts);
  const replaced = [...columnsWith({ decimal, int96 })].map(([name, sql]) => `${sql} as ${identifier(name)}`);
  return {
    inputs,
    scan: fine.size === 0 ? scanWith() : scanWith(AS_PARTS),
    columns: replaced.length === 0 ? "*" : `* replace (${replaced.join(", ")})`,
  };
}

async function withDecimalsAsBytes(
  files: readonly Input[],
  decimals: readonly Record<string, unknown>[],
  session: ReadSession,
): Promise<[Input, ...Input[]]> {
  const elements = new Set(decimals.map(({ column_id }) => Number(column_id)));
  const copies: Input[] = [];
  for (const input of files) {
    session.signal.throwIfAborted();
    const path = session.scratch.newPath();
    await copyWithoutAnnotations(input.path, path, elements);
    copies.push({ ...input, path });
  }
  return copies as [Input, ...Input[]];
}

/** The SQL of each column that `leaves` changes. A leaf is where the two readings give different types. */
function mapLeaves(
  usual: readonly FoundColumn[],
  inParts: readonly FoundColumn[],
  decimals: readonly WideDecimal[],
  leaves: Leaves,
): Map<string, string> {
  const waiting = decimals.toReversed();
  function map(value: string, type: FoundType, parts: FoundType, column: string): string {
    if (String(type) === String(parts)) return value;
    if (String(type) === "DOUBLE") return leaves.decimal(value, waiting.pop() as WideDecimal);
    if (String(type) === "TIMESTAMP") return leaves.int96(value, column);
    const inner = childrenOf(parts);
    return mapChildren(value, type, (sql, child, index) =>
      map(sql, child.type, inner[index]?.type as FoundType, column),
    );
  }
  const columns = usual.map(
    ({ name, type }, index) => [name, map(identifier(name), type, inParts[index]?.type as FoundType, name)] as const,
  );
  return new Map(columns.filter(([name, sql]) => sql !== identifier(name)));
}

const nanosOfDay = (parts: string): string => `epoch_ns(struct_extract(${parts}, 'time'))`;
const dayMicros = (parts: string): string => `epoch_us(struct_extract(${parts}, 'date'))`;
const inMicroseconds = (parts: string): string => `make_timestamp(${dayMicros(parts)} + ${nanosOfDay(parts)} // 1000)`;

function inNanoseconds(parts: string, column: string): string {
  const { value: refusal } = refuser(column, inMicroseconds(parts))(
    "is outside the years 1678 to 2261, in an INT96 column that has nanoseconds",
    "Export the column in microseconds, or as text.",
  );
  const isOutside = `year(struct_extract(${parts}, 'date')) not between 1678 and 2261`;
  return `case when ${isOutside} then ${refusal} else make_timestamp_ns(${dayMicros(parts)} * 1000 + ${nanosOfDay(parts)}) end`;
}

/** The columns in which some INT96 time is finer than a microsecond. */
async function columnsWithNanoseconds(
  inputs: readonly Input[],
  timed: (int96: Leaves["int96"]) => Map<string, string>,
  session: ReadSession,
): Promise<Set<string>> {
  const whole = timed(nanosOfDay);
  if (whole.size === 0) return new Set();
  const cut = timed((parts) => `${nanosOfDay(parts)} // 1000 * 1000`);
  const tests = [...whole].map(([name, sql]) => `bool_or((${sql}) is distinct from (${cut.get(name)}))`);
  const cells = (some: readonly Input[]) => `select [${tests.join(", ")}] as found from ${scanWith(AS_PARTS)(some)}`;
  try {
    const [row] = await (await session.engine()).all(cells(inputs));
    return new Set([...whole.keys()].filter((_, index) => (row?.found as unknown[] | undefined)?.[index]));
  } catch (error) {
    await findFirst({ inputs, cells }, "cast(nullif(found, found) as varchar)", session);
    throw error;
  }
}
