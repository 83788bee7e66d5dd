import assert from "node:assert/strict";
import type { PipelineError } from "@segmentstream/errors";
import { exactRow, type Schema } from "@segmentstream/schema";
import type { Dialect } from "../contract/dialect.js";
import { type Fn, portableFunctions } from "../sql/functions/fn.js";
import { createQueryBuilder } from "../sql/query-builder.js";
import type { CaseDefinition } from "./function-case.js";
import { castCases } from "./function-cases-casts.js";
import { nestedCases } from "./function-cases-nested.js";
import { rowCases } from "./function-cases-rows.js";
import { timeCases } from "./function-cases-time.js";
import type { Cases, Rig } from "./rig.js";

/** A query that needs no table, and its result on every warehouse. */
export interface FunctionCase {
  readonly name: string;
  readonly sql: string;
  readonly schema: Schema;
  /** In order, as a reader gets them. */
  readonly rows: readonly Record<string, unknown>[];
  /** If present, the query fails instead, with an `invalid_value` error whose message holds this. */
  readonly fails?: string | undefined;
}

/** The cases before they are spelt: their names are the same for every dialect. */
export const functionCaseDefinitions = (): CaseDefinition[] => [
  ...timeCases(),
  ...castCases(),
  ...nestedCases(),
  ...rowCases(),
];

export function spellCase(
  definition: CaseDefinition,
  dialect: Dialect,
  fn: Fn = portableFunctions(dialect),
): FunctionCase {
  const { name, schema, rows, fails } = definition;
  const { sql } = dialect.compile(
    definition.query({ db: createQueryBuilder() as never, fn, dialect }).toOperationNode(),
  );
  const rowOf = (cells: readonly unknown[]) =>
    exactRow(schema, Object.fromEntries(Object.keys(schema).map((column, at) => [column, cells[at]])));
  return { name, sql, schema, fails, rows: fails ? [] : rows.map(rowOf) };
}

/** One case of the suite for each function, whose name its definitions begin with. */
export function functionCases(): Cases {
  const definitions = functionCaseDefinitions();
  const functionOf = ({ name }: CaseDefinition) => name.split(" ")[0] as string;
  const check = (about: string) => async (rig: Rig) => {
    for (const definition of definitions.filter((each) => functionOf(each) === about)) {
      const { sql, schema, rows, fails } = spellCase(definition, rig.dialect);
      const result = rig.query(sql, schema);
      if (fails)
        await assert.rejects(
          result,
          (error: PipelineError) => error.code === "invalid_value" && error.message.includes(fails),
        );
      else assert.deepEqual({ [definition.name]: await result }, { [definition.name]: rows });
    }
  };
  return Object.fromEntries(definitions.map(functionOf).map((about) => [about, check(about)]));
}
