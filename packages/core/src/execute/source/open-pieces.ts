import { PipelineError, preview } from "@segmentstream/errors";
import { type ColumnType, type Json, type Schema, t } from "@segmentstream/schema";
import type { RowStream } from "@segmentstream/warehouse";
import type { Cursor } from "../../define/context.js";
import type { SourceDefinition } from "../../define/definitions.js";
import type { Piece, ReaderContext } from "../../define/reader.js";
import { clientsOf } from "../../plan/connections.js";
import { partitionOf } from "../../plan/partitions.js";
import { binderOf, type StepValues } from "../../plan/source-sql.js";
import { readSql } from "../../plan/sql-text.js";
import { givenSchemaOf, hasCheckpoints, rolesOf } from "../../plan/tables.js";
import type { StepContext } from "../step/step-context.js";
import { callUserCode, runInStep } from "../step/user-code.js";
import { userContext } from "../step/user-context.js";
import { shapePieces } from "./shape.js";
import { storedRows } from "./stored-rows.js";

export interface Opening {
  readonly cursor?: Cursor<unknown> | undefined;
  readonly progress?: ReaderContext["progress"];
  readonly sampling?: boolean;
  readonly state?: Json | undefined;
  readonly reject: ReaderContext["reject"];
  readonly ownership: ReaderContext["ownership"];
  /** If the source infers columns, and is being loaded. */
  readonly evolve?: ReaderContext["evolve"];
  readonly undeclared?: ReaderContext["undeclared"];
  /** The source with the columns of its latest commit. */
  current?(): SourceDefinition;
  clear(values?: Record<string, unknown>): void;
  /** Shown each raw record of a `shape`. */
  readonly onRecord?: (record: unknown) => void;
}

export function readerContextOf(source: SourceDefinition, context: StepContext, opening: Opening): ReaderContext {
  const { project, params, log, signal } = context;
  const { cursor, progress, sampling = false, state, reject, ownership, evolve, undeclared = () => {} } = opening;
  const { shape } = source;
  const values = stepValuesOf(source, context, cursor);
  const schema: Schema = shape ? { record: t.json() } : givenSchemaOf(source);
  return {
    ...{ ...values, ownership, schema, progress, sampling, state, reject, undeclared, params, log, signal },
    owner: `${project.name}/${source.name}`,
    target: project.setting.target,
    stateDir: context.stateDir,
    evolve: shape ? undefined : evolve,
    declared: shape ? undefined : source.declared,
    roles: rolesOf(source),
    partitioning: source.partition?.set,
    dialect: project.dialect,
    cursor: cursor && { ...cursor, type: source.schema[source.incremental?.column as string] as ColumnType },
    raw: shape !== undefined,
    shapeSql: shape && readSql(shape.sql),
    nulls: shape ? undefined : source.nulls,
    incremental: hasCheckpoints(source),
    isChecked: project.graph.canRefuseCommitOf(source.name),
    isProtected: source.protect,
    stored: (keys, columns) => storedRows(opening.current?.() ?? source, context, keys, columns),
    bind: binderOf(project, source, values),
    connections: clientsOf(source, context),
  };
}

function stepValuesOf(
  source: SourceDefinition,
  { project, keys, step, params }: StepContext,
  cursor: Opening["cursor"],
): StepValues {
  const partition = source.partition && keys ? partitionOf(source.partition.set, keys) : undefined;
  return { params, partition, each: project.scopeOf(source, step.each)?.value, cursor };
}

/** Calls the source's function or its reader when the first piece is asked for, and shapes what comes. */
export function openPieces(source: SourceDefinition, context: StepContext, opening: Opening): AsyncIterable<Piece> {
  const { cursor, clear, evolve, onRecord } = opening;
  const { body, shape } = source;
  const values = stepValuesOf(source, context, cursor);

  async function* pieces(): AsyncGenerator<Piece> {
    if ("reader" in body) {
      const given = readerContextOf(source, context, opening);
      yield* await runInStep(
        context,
        callUserCode(context, () => body.reader.open(given)),
      );
      return;
    }
    const open = () => body.rows({ ...userContext(source, context), each: values.each, cursor, clear } as never);
    // A generator's return waits until it has stopped.
    const close = (given: unknown) => (given as Partial<AsyncGenerator> | undefined)?.return?.(undefined);
    const rows = requireRowStream(await runInStep(context, callUserCode(context, open, close)));
    yield { data: { rows } };
  }

  return shape ? shapePieces(pieces(), source, context, values, { onRecord, evolve }) : pieces();
}

export function requireRowStream(rows: unknown): RowStream {
  if (typeof rows === "object" && rows !== null && (Symbol.iterator in rows || Symbol.asyncIterator in rows))
    return rows as RowStream;
  throw new PipelineError({
    code: "invalid_rows",
    message: `Its rows function gave ${preview(rows)}.`,
    remedy: "Return an array, or a sync or async iterable, of rows or of pages of rows.",
  });
}
