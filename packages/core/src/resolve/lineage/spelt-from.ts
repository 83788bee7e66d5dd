import { openLocalEngine } from "@segmentstream/warehouse/local";
import type { ModelDefinition } from "../../define/definitions.js";
import type { Project } from "../../plan/project.js";
import { parseOn } from "../sql/parse-sql.js";
import { inputsToTrace, sqlToTrace } from "./sql-to-trace.js";
import { traceQuery } from "./trace-query.js";

const TEXTS = ["string", "bytes", "uuid"];
const HASH = /hash|fingerprint/i;

/** The columns, as `table.column`, whose values may reach one of a model's as text or as a hash, through any models between. */
export async function speltFrom(project: Project, model: ModelDefinition, column: string): Promise<Set<string>> {
  const { graph } = project;
  const [found, seen] = [new Set<string>(), new Set<string>()];
  const engine = await openLocalEngine(undefined, { sealed: true });

  async function follow(own: ModelDefinition, name: string, wasSpelt: boolean): Promise<void> {
    const [sql, inputs] = [sqlToTrace(project, own), inputsToTrace(project, own)];
    const traced = sql === undefined ? undefined : traceQuery(await parseOn(engine, sql), inputs);
    const output = traced?.columns.find((each) => each.name?.toLowerCase() === name.toLowerCase());
    const fields =
      output?.inputs.filter(({ transformations }) => transformations.some(({ type }) => type !== "INDIRECT")) ??
      [...inputs].flatMap(([table, schema]) => Object.keys(schema).map((column) => ({ table, column })));
    const isSpelt = wasSpelt || TEXTS.includes(own.schema[name]?.kind as string) || HASH.test(sql ?? "");
    for (const { table, column } of fields) {
      const [input, id] = [graph.assets.get(table), `${table}.${column}`];
      if (isSpelt) found.add(id);
      if (input?.kind !== "model" || seen.has(`${id} ${isSpelt}`)) continue;
      seen.add(`${id} ${isSpelt}`);
      await follow(input, column, isSpelt);
    }
  }
  await follow(model, column, false).finally(() => engine.close());
  return found;
}
