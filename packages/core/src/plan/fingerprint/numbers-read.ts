import type { ColumnType, Schema } from "@segmentstream/schema";
import { isTable, type ModelDefinition } from "../../define/definitions.js";
import type { Project } from "../project.js";
import { reachable } from "../sort.js";
import { namesAndSymbolsOf } from "../sql-text.js";
import { keyColumnsOf, writeModeOf } from "../tables.js";

/** More whole digits change no value. */
const sortOf = (type: ColumnType): string =>
  type.kind === "decimal" ? `a decimal of ${type.scale} places` : type.kind === "float64" ? "a float" : "an integer";

/** The sorts of the numbers in a model's inputs that its SQL may name, by their paths. Undefined if there are none. */
export function numbersRead(project: Project, model: ModelDefinition): Record<string, string> | undefined {
  const sql = project.queryOf(model)?.sql;
  const names = sql === undefined ? undefined : new Set(namesAndSymbolsOf(project.dialect, sql));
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
  for (const { asset } of project.graph.inputsOf(model)) {
    const input = project.graph.asset(asset);
    if (isTable(input)) addFields(asset, input.schema);
  }
  return numbers.length > 0 ? Object.fromEntries(numbers) : undefined;
}

/** The columns by which a step finds the stored rows that its own take the place of. */
export function matchedColumnsOf(model: ModelDefinition): readonly string[] {
  const mode = writeModeOf(model);
  return mode.kind === "history" ? mode.key : keyColumnsOf(mode);
}

/** `numbersRead` for a model that matches its rows by a key, together with all the models that it is built from. */
export function numbersAboveKey(project: Project, model: ModelDefinition): Record<string, string> | undefined {
  if (matchedColumnsOf(model).length === 0) return undefined;
  const { graph } = project;
  const above = reachable([model], (each) =>
    graph.inputsOf(each).flatMap(({ asset }) => {
      const input = graph.asset(asset);
      return input.kind === "model" ? [input] : [];
    }),
  );
  const numbers = [...above].flatMap((each) => Object.entries(numbersRead(project, each) ?? {}));
  return numbers.length > 0 ? Object.fromEntries(numbers) : undefined;
}

/** The numbers that are now of another sort, each with that. */
export const retypedNumbers = (
  earlier: Readonly<Record<string, string>> = {},
  now: Readonly<Record<string, string>> = {},
): [path: string, sort: string][] => Object.entries(now).filter(([path, sort]) => (earlier[path] ?? sort) !== sort);
