import type { ColumnType, Schema } from "@segmentstream/schema";
import { isInferringSource, isTable, type ModelDefinition, type TableDefinition } from "../../define/definitions.js";
import type { Project } from "../project.js";
import { reachable } from "../sort.js";
import { namesAndSymbolsOf } from "../sql-text.js";
import { keyColumnsOf, writeModeOf } from "../tables.js";

/** More whole digits change no value. */
const sortOf = (type: ColumnType): string =>
  type.kind === "decimal" ? `a decimal of ${type.scale} places` : type.kind === "float64" ? "a float" : "an integer";

/** The sorts of a table's numbers, by their paths. With `names`, only those of such fields. */
function numbersOf({ name, schema }: TableDefinition, names?: ReadonlySet<string>): [string, string][] {
  const numbers: [string, string][] = [];
  function add(path: string, type: ColumnType, isNamed: boolean): void {
    if (type.kind === "array") add(path, type.element, isNamed);
    else if (type.kind === "struct") addFields(path, type.fields);
    else if (isNamed && !type.inferred && /^(int\d|decimal|float)/.test(type.kind)) numbers.push([path, sortOf(type)]);
  }
  function addFields(path: string, fields: Schema): void {
    for (const [name, type] of Object.entries(fields))
      add(`${path}.${name}`, type, names?.has(name.toLowerCase()) ?? true);
  }
  addFields(name, schema);
  return numbers;
}

const inputsOf = ({ graph }: Project, model: ModelDefinition): TableDefinition[] =>
  graph
    .inputsOf(model)
    .map(({ asset }) => graph.asset(asset))
    .filter(isTable);

/** The sorts of the numbers in a model's inputs that its SQL may name. Undefined if there are none. */
export function numbersRead(project: Project, model: ModelDefinition): Record<string, string> | undefined {
  const sql = project.queryOf(model)?.sql;
  const names = sql === undefined ? undefined : new Set(namesAndSymbolsOf(project.dialect, sql));
  const numbers = inputsOf(project, model).flatMap((input) => numbersOf(input, names));
  return numbers.length > 0 ? Object.fromEntries(numbers) : undefined;
}

/** The columns by which a step finds the stored rows that its own take the place of. */
export function matchedColumnsOf(model: ModelDefinition): readonly string[] {
  const mode = writeModeOf(model);
  return mode.kind === "history" ? mode.key : keyColumnsOf(mode);
}

/**
 * For a model that matches its rows by a key: `numbersRead` of it and of all the models that it is built from. A key may be a hash
 * of a whole row, so every number counts that a source may widen unasked.
 */
export function numbersAboveKey(project: Project, model: ModelDefinition): Record<string, string> | undefined {
  if (matchedColumnsOf(model).length === 0) return undefined;
  const above = reachable<TableDefinition>([model], (each) => (each.kind === "model" ? inputsOf(project, each) : []));
  const numbers = [...above].flatMap((each) =>
    each.kind === "model"
      ? Object.entries(numbersRead(project, each) ?? {})
      : isInferringSource(each)
        ? numbersOf(each)
        : [],
  );
  return numbers.length > 0 ? Object.fromEntries(numbers) : undefined;
}

/** The numbers that are now of another sort, each with that. */
export const retypedNumbers = (
  earlier: Readonly<Record<string, string>> = {},
  now: Readonly<Record<string, string>> = {},
): [path: string, sort: string][] => Object.entries(now).filter(([path, sort]) => (earlier[path] ?? sort) !== sort);
