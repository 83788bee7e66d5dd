// A rule takes DuckDB about 25 ms and 2 MB to plan, however few rows there are. So a wide file's columns of one type go
// through one rule, as the items of a list.
import type { Schema } from "@segmentstream/schema";
import { literal } from "@segmentstream/warehouse/local";
import type { LocalFile } from "../local-file.js";
import { notationOf } from "./notation.js";
import { ANY_COLUMN, type Rule, refuser } from "./rule.js";
import type { Target } from "./text-value.js";

const FEWEST_SHARING = 4;
/** A list costs each value about 0.25 µs, which in a longer column is more than its own rule does. */
const MOST_COLUMN_BYTES = 2 ** 19;

export interface Cell {
  /** Its name in the `SELECT` of the cells. */
  readonly cell: string;
  readonly target: Target;
}

export interface ColumnRules {
  readonly rules: Map<string, Rule>;
  /** Adds what the rules need to a `SELECT` of the cells. */
  prepared(select: string): string;
}

/** Whether files have so many rows that each of their columns is quicker with a rule of its own. */
export const areLong = (files: readonly { readonly file: LocalFile }[], { schema }: { schema: Schema }): boolean =>
  files.reduce((sum, { file }) => sum + file.size, 0) > MOST_COLUMN_BYTES * Object.keys(schema).length;

/** The rules for some columns, in their order. */
export function columnRules(
  cells: readonly Cell[],
  ruleOf: (cell: string, target: Target) => Rule,
  isLong: boolean,
): ColumnRules {
  const kinds = new Map<string, Cell[]>();
  for (const each of cells) {
    const { kind } = each.target.type;
    // Only a scalar that does not fit is null.
    if (kind === "array" || kind === "struct" || isLong) continue;
    const key = JSON.stringify(anonymous(each.target));
    if (!kinds.get(key)?.push(each)) kinds.set(key, [each]);
  }
  const shared = new Map<Cell, Rule>();
  const lists: string[] = [];
  for (const alike of kinds.values()) {
    if (alike.length < FEWEST_SHARING) continue;
    const rule = ruleOf("_ss_shared", anonymous((alike[0] as Cell).target));
    // Text from CSV has nothing to plan.
    if (rule.value === "_ss_shared") continue;
    const list = `_ss_kind${lists.length}`;
    lists.push(`${verdictsOf(alike, rule)} as ${list}`);
    for (const [index, each] of alike.entries()) shared.set(each, ruleAt(`${list}[${index + 1}]`, each));
  }
  return {
    rules: new Map(cells.map((each) => [each.target.column, shared.get(each) ?? ruleOf(each.cell, each.target)])),
    prepared: (select) => (lists.length === 0 ? select : `select *, ${lists.join(", ")} from (${select})`),
  };
}

/** With all that its name decides in its options. */
function anonymous({ column, type, options }: Target): Target {
  const { currency, isPercent } = notationOf(column, options);
  const percent = isPercent ? [ANY_COLUMN] : undefined;
  return { column: ANY_COLUMN, type, options: { ...options, columns: undefined, currency, percent } };
}

/** A list with the value and the fault of each cell. */
function verdictsOf(cells: readonly Cell[], { value, fault }: Rule): string {
  // The call of `error` never happens. It keeps DuckDB from copying the whole list into each condition that uses it.
  const checked = `case when _ss_value is not null then null when _ss_place = 0 then error('') else ${fault} end`;
  const verdict = `invoke(lambda _ss_value: struct_pack(value := _ss_value, fault := ${checked}), ${value})`;
  return `list_transform([${cells.map(({ cell }) => cell).join(", ")}], lambda _ss_shared, _ss_place: ${verdict})`;
}

function ruleAt(verdict: string, { cell, target: { column } }: Cell): Rule {
  const start = (name: string) => `[{"column":${JSON.stringify(name)}`;
  const refusal = refuser(column, cell)("does not fit the column's type", "Correct the value.");
  return {
    value: `case when (${verdict}).fault is null then (${verdict}).value else ${refusal.value} end`,
    fault: `(${literal(start(column))} || substr((${verdict}).fault, ${start(ANY_COLUMN).length + 1}))`,
  };
}
