import type { AliasedExpression } from "kysely";
import type { Select } from "./query-types.js";

/** An intermediate table, for `selectFrom` and joins. It is called `scratch` unless `as` names it. */
export interface ScratchTable<Row> extends AliasedExpression<Row, "scratch"> {
  readonly rowCount: number;
  as<Alias extends string>(alias: Alias): AliasedExpression<Row, Alias>;
}

/** Stores a query's rows until the model is published. */
export type Scratch = <Row>(query: Select<Row>) => Promise<ScratchTable<Row>>;

export interface IterationRound {
  /** Counts from 1. */
  readonly iteration: number;
  /** Its tables are dropped when the round ends. */
  readonly scratch: Scratch;
}

export interface Iteration<Row> {
  readonly initial: Select<Row>;
  /** The next state, with the same columns. */
  step(
    previous: ScratchTable<NoInfer<Row>>,
    round: IterationRound,
  ): Select<NoInfer<Row>> | Promise<Select<NoInfer<Row>>>;
  /** A query for one boolean, which says whether to go on. */
  changed(previous: ScratchTable<NoInfer<Row>>, next: ScratchTable<NoInfer<Row>>): Select<unknown>;
  /** It fails if this many steps have not brought it to rest. */
  readonly maxIterations: number;
}

/** Repeats a step in the warehouse until nothing changes, and gives the last state. */
export type Iterate = <Row>(iteration: Iteration<Row>) => Promise<ScratchTable<Row>>;
