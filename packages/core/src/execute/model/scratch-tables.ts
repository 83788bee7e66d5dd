import { PipelineError } from "@segmentstream/errors";
import { type ScratchTable as Stored, sql } from "@segmentstream/warehouse";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as FiberSet from "effect/FiberSet";
import * as Scope from "effect/Scope";
import type { ScratchTable } from "../../define/scratch.js";
import { type StepError, valueOrThrow } from "../effect/failures.js";
import { abortable } from "../effect/promises.js";
import { collect } from "../read-table.js";
import type { StepContext } from "../step/step-context.js";

export type Table = ScratchTable<unknown>;

/** The scratch tables of one attempt at a model. */
export interface ScratchTables {
  /** Stores a query's rows until `owner` closes. By default that is when the model ends. */
  store(query: unknown, owner?: Scope.Scope): Effect.Effect<Stored, StepError>;
  /** Up to two rows of a query: enough to tell whether it has exactly one. */
  peek(query: unknown): Effect.Effect<Record<string, unknown>[], StepError>;
  /** An owner for tables that can be dropped before the model ends. */
  readonly newOwner: Effect.Effect<Scope.Closeable>;
  /** Runs what the model's callback asked for, and gives it the table. The model's end interrupts it. */
  run(work: Effect.Effect<Stored, StepError>): Promise<Table>;
}

/** `compile` puts the model's inputs in front of a query. */
export function scratchTables(
  compile: (built: unknown) => string,
  { handle, signal }: Pick<StepContext, "handle" | "signal">,
): Effect.Effect<ScratchTables, never, Scope.Scope> {
  return Effect.gen(function* () {
    // A scope closes in reverse, so work that the callback did not wait for has ended before any table is dropped.
    const tables = yield* Scope.fork(yield* Effect.scope);
    const fibers = yield* FiberSet.make<Stored, StepError>();
    const fork = yield* FiberSet.runtime(fibers)();
    return {
      store: (query, owner = tables) =>
        Scope.provide(
          Effect.acquireRelease(
            abortable(async (signal) => handle.scratch({ warehouseSql: compile(query) }, { signal })),
            (stored) => Effect.promise(() => stored.drop()),
          ),
          owner,
        ),
      peek: (query) =>
        abortable(async (signal) =>
          collect(handle.query(`select * from (${compile(query)}\n) as _ss_found limit 2`, { signal })),
        ),
      newOwner: Scope.fork(tables),
      async run(work) {
        if (fibers.state._tag === "Closed") throw usedTooLate();
        return tableOf(valueOrThrow(await Effect.runPromise(Fiber.await(fork(work))), signal));
      },
    };
  });
}

/** What a model's callback sees of a scratch table. */
export function tableOf(stored: Stored): Table {
  const as = <Alias extends string>(alias: Alias) => sql.raw(stored.sql).as(alias);
  const plain = as("scratch");
  return {
    alias: "scratch",
    expression: plain.expression,
    toOperationNode: () => plain.toOperationNode(),
    rowCount: stored.rows,
    as,
  };
}

const usedTooLate = () =>
  new PipelineError({
    code: "invalid_query",
    message: "Scratch was used after its model had ended.",
    remedy: "Await it inside the query callback.",
  });
