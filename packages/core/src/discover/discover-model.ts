import { PipelineError } from "@segmentstream/errors";
import { type Schema, t } from "@segmentstream/schema";
import * as Effect from "effect/Effect";
import type { ModelDefinition } from "../define/definitions.js";
import type { Discovery } from "../define/discovery.js";
import { valueOrThrow } from "../execute/effect/failures.js";
import { fromPromise } from "../execute/effect/promises.js";
import { runCallback } from "../execute/model/run-callback.js";
import { compileBuilt, compileModel, readableBy, undeclaredInput } from "../plan/compile-query.js";
import type { Project } from "../plan/project.js";
import { hasPrevious, partitionOf } from "../plan/tables.js";
import type { Discovering } from "./discover-asset.js";
import { fromColumns } from "./from-columns.js";

/** Binds a model against empty inputs. The project's warehouse is a DuckDB in memory. */
export function discoverModel(project: Project, model: ModelDefinition, discovering: Discovering): Promise<Discovery> {
  const { dialect, graph } = project;
  const { look, signal } = discovering;
  const calendar = graph.calendarOf(model);
  const partition = calendar && partitionOf(calendar, [calendar.first]);
  const inputs = new Map(model.inputs.map((name) => [name, graph.table(name).schema]));
  // Its own columns are what is sought, so those of its inputs stand in for them.
  const previous: Schema = Object.assign({}, ...inputs.values(), model.schema);
  if (hasPrevious(model)) inputs.set("previous", Object.keys(previous).length > 0 ? previous : { none: t.json() });
  const tables = [...inputs].map(([name, schema]) => ({ name, sql: project.selectNothing({ schema }) }));
  const compile = (built: unknown) => dialect.withInputs(tables, compileBuilt(project, built, readableBy(model)).sql);

  return look(project, async (handle) => {
    const bind = Effect.gen(function* () {
      const context = { project, handle, signal, scope: yield* Effect.scope, begin: () => {} };
      const query = compileModel(project, model, partition);
      const sql = query
        ? dialect.withInputs(tables, query.sql)
        : yield* runCallback(model, { partition }, compile, context);
      return fromColumns(yield* fromPromise(() => handle.columnsOf(sql)), "the query");
    });
    try {
      return valueOrThrow(await Effect.runPromiseExit(Effect.scoped(bind), { signal }), signal);
    } catch (error) {
      if (PipelineError.is(error) && error.code === "invalid_sql" && hasPrevious(model)) {
        const remedy =
          "If it reads a computed column of previous, declare that one in schema() first. Otherwise correct the SQL.";
        throw new PipelineError({ ...error.toJSON(), remedy, cause: error.cause });
      }
      const isUndeclared = PipelineError.is(error) && error.code === "unknown_table";
      throw isUndeclared ? undeclaredInput(project, String(error.subject.table), model.inputs) : error;
    }
  });
}
