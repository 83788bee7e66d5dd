import type { Problem } from "@segmentstream/errors";
import { preview } from "@segmentstream/errors";
import type { TableName, Warehouse } from "@segmentstream/warehouse";
import { newestOf } from "./additive.js";
import type { EventStream, StreamDefinition } from "./event-stream.js";
import { columnsOf } from "./fields.js";
import { invalidContract, rawTableName, viewName } from "./names.js";
import { rawColumns, viewColumns } from "./tables.js";

export const inBronze = ({ prefix }: Warehouse, name: string): TableName => ({ schema: `${prefix}bronze`, name });

/** The definitions of streams that no compiler has checked. */
export function definitionsOf(streams: readonly EventStream[]): StreamDefinition[] {
  const remedy = 'Write: export const streams = [eventStream("website").schemas(…)];';
  if (!Array.isArray(streams)) throw invalidContract(`streams is ${preview(streams)}, not a list.`, remedy);
  const keys = new Set<string>();
  return streams.map((stream) => {
    if (typeof stream?.describe !== "function" || typeof stream.key !== "string")
      throw invalidContract(`${preview(stream?.name ?? stream)} is not a stream.`, remedy);
    if (keys.has(stream.key))
      throw invalidContract(`Two streams are called "${stream.key}".`, "Rename one.", { stream: stream.key });
    keys.add(stream.key);
    return stream.describe();
  });
}

/** Why a warehouse could not hold the tables and views of these streams. It works offline. */
export function tableProblems(
  streams: readonly Pick<StreamDefinition, "key" | "schemas">[],
  warehouse: Warehouse,
): Problem[] {
  const owners = new Map<string, string>();
  return streams.flatMap(({ key, schemas }) => {
    const views = newestOf(schemas).map(({ name, fields }) => ({
      owner: `"${name}" of stream "${key}"`,
      name: viewName(key, name),
      schema: viewColumns(columnsOf(fields)),
    }));
    return [{ owner: `stream "${key}"`, name: rawTableName(key), schema: rawColumns() }, ...views].flatMap(
      ({ owner, name, schema }): Problem[] => {
        const [other, subject] = [owners.get(name), { stream: key, table: name }];
        owners.set(name, owner);
        if (other)
          return [
            {
              code: "name_taken",
              subject,
              message: `Both ${other} and ${owner} need the table ${name}.`,
              remedy: "Rename one.",
            },
          ];
        const problems = warehouse.problems?.({ table: inBronze(warehouse, name), schema }) ?? [];
        return problems.map((problem) => ({
          ...problem,
          subject: { ...problem.subject, ...subject },
          message: `In ${owner}: ${problem.message}`,
          remedy: problem.subject.column ? problem.remedy : "Give the stream or the event type a shorter name.",
        }));
      },
    );
  });
}
