import { PipelineError, plural, preview } from "@segmentstream/errors";
import type { ScratchTable as Stored } from "@segmentstream/warehouse";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import type { Iteration } from "../../define/scratch.js";
import { PipelineFailure, type StepError, tagged } from "../effect/failures.js";
import { type Caller, callUserCode } from "../step/user-code.js";
import { type ScratchTables, tableOf } from "./scratch-tables.js";

/** A state of the iteration. Closing `owner` drops its table. */
interface State {
  readonly table: Stored;
  readonly owner: Scope.Closeable;
  readonly round: number;
  readonly isChanging: boolean;
}

/** Runs a bounded fixed point, keeping two states at most. */
export function iterate(
  tables: ScratchTables,
  options: Iteration<unknown>,
  context: Caller,
): Effect.Effect<Stored, StepError> {
  const { initial, step, changed, maxIterations } = options ?? {};
  if (
    typeof step !== "function" ||
    typeof changed !== "function" ||
    !Number.isInteger(maxIterations) ||
    maxIterations < 1
  ) {
    return failure(
      "invalid_query",
      "iterate() was not given all that it needs.",
      "Give initial, step, changed, and a maxIterations of 1 or more.",
    );
  }

  const advance = Effect.fnUntraced(function* (previous: State) {
    const round = previous.round + 1;
    const [ofRound, owner] = [yield* tables.newOwner, yield* tables.newOwner];
    // What is stored after its round has ended is kept until the model ends.
    const scratch = (query: unknown) =>
      tables.run(tables.store(query, ofRound.state._tag === "Closed" ? undefined : ofRound)) as never;
    const before = tableOf(previous.table);
    const table = yield* tables.store(
      yield* callUserCode(context, () => step(before, { iteration: round, scratch })),
      owner,
    );
    yield* Scope.close(ofRound, Exit.void);
    if (shapeOf(table) !== shapeOf(previous.table)) {
      return yield* failure(
        "iteration_drift",
        `Round ${round} of iterate() gave (${shapeOf(table)}) after (${shapeOf(previous.table)}).`,
        "Select the same columns in initial and step, and cast them to the same types.",
      );
    }
    const verdict = yield* Effect.try({ try: () => changed(before, tableOf(table)), catch: tagged });
    const isChanging = yield* verdictOf(yield* tables.peek(verdict), round);
    yield* Scope.close(previous.owner, Exit.void);
    return { table, owner, round, isChanging };
  });

  return Effect.gen(function* () {
    const owner = yield* tables.newOwner;
    let state: State = { table: yield* tables.store(initial, owner), owner, round: 0, isChanging: true };
    yield* Effect.whileLoop({
      while: () => state.isChanging && state.round < maxIterations,
      body: () => advance(state),
      step: (next) => {
        state = next;
      },
    });
    if (!state.isChanging) return state.table;
    return yield* failure(
      "iteration_bound",
      `iterate() was still changing after ${plural(maxIterations, "round")}.`,
      "Raise maxIterations, or check that the step comes to rest.",
    );
  });
}

const shapeOf = ({ columns }: Stored): string =>
  columns
    .map(({ name, sqlType }) => `${name} ${sqlType}`)
    .sort()
    .join(", ");

function verdictOf(rows: readonly Record<string, unknown>[], iteration: number): Effect.Effect<boolean, StepError> {
  const values = rows.flatMap(Object.values);
  if (values.length === 1 && typeof values[0] === "boolean") return Effect.succeed(values[0]);
  const found = values.length === 1 ? preview(values[0]) : values.length === 0 ? "no row" : "several values";
  return failure(
    "iteration_verdict",
    `In round ${iteration} of iterate(), changed gave ${found}.`,
    "Select one boolean that is never null, as exists (…) is.",
  );
}

const failure = (code: string, message: string, remedy: string) =>
  Effect.fail(
    new PipelineFailure(new PipelineError({ code, message, remedy: `${remedy} The table was not changed.` })),
  );
