import type { Schema } from "@segmentstream/schema";
import type { Scope } from "@segmentstream/warehouse";
import { scopeKey } from "@segmentstream/warehouse/internal";
import type { SourceDefinition } from "../../define/definitions.js";
import { isAnew } from "../../plan/steps/step.js";
import { rolesOf } from "../../plan/tables.js";
import { collect } from "../read-table.js";
import type { StepContext } from "../step/step-context.js";
import { deadLetterKeyOf } from "./dead-letter-values.js";

type Row = Record<string, unknown>;

/** See `ReaderContext.stored`. */
export async function storedRows(
  source: SourceDefinition,
  context: StepContext,
  keys: readonly object[],
  columns: readonly string[],
): Promise<Row[]> {
  const { project, handle, step } = context;
  const table = project.tableOf(source);
  if (isAnew(step) || rolesOf(source).key.length === 0 || keys.length === 0 || !(await handle.has(table))) return [];
  const scope = project.scopeOf(source, step.each);
  const deadLetters = (await handle.deadLetters(table)).filter(
    (each) => !each.superseded && each.scope === scopeKey(scope),
  );
  const outdated = new Set(deadLetters.map((deadLetter) => deadLetter.key));
  const rows = await rowsWithKeys(source, context, { scope, keys, columns });
  return outdated.size === 0 ? rows : rows.filter((row) => !outdated.has(deadLetterKeyOf(source, row)));
}

/** The merge key and some columns of the committed rows that have one of `keys`. */
export async function rowsWithKeys(
  source: SourceDefinition,
  { project, handle, signal }: StepContext,
  { scope, keys, columns }: { scope: Scope | undefined; keys: readonly object[]; columns: readonly string[] },
): Promise<Row[]> {
  const { key } = rolesOf(source);
  const { dialect } = project;
  const { identifier } = dialect;
  const schemaOf = (names: readonly string[]) =>
    Object.fromEntries(names.map((name) => [name, source.schema[name]])) as Schema;
  const wanted = await handle.scratch({ rows: keys }, { schema: schemaOf(key), signal });
  try {
    const schema = schemaOf([...key, ...columns]);
    const agree = key.map((name) => `_ss_wanted.${identifier(name)} = _ss_stored.${identifier(name)}`);
    const sql = `select ${Object.keys(schema).map(identifier).join(", ")} from ${dialect.table(project.tableOf(source))} as _ss_stored
      where exists (select 1 from ${wanted.sql} as _ss_wanted where ${agree.join(" and ")})
      ${scope ? `and ${identifier(scope.column)} = ${dialect.literal(scope.value)}` : ""}`;
    return await collect(handle.query(sql, { schema, signal }));
  } finally {
    await wanted.drop();
  }
}
