import type { Schema } from "@segmentstream/schema";
import type { PerWarehouse } from "@segmentstream/warehouse";
import type { ModelContext } from "../context.js";
import type { ModelDefinition, PlainSql, QueryFunction } from "../definitions.js";
import type { AllTables, KnownTable, NameIn, Picked } from "../names.js";
import type { FromAllOptions, InputOptions } from "../policies.js";
import type { Database, SelectOf } from "../query-types.js";
import type { AfterSchema, ColumnOf, InputsOf, OutputOf, SchemaOf } from "../state.js";
import { blankAsset } from "./asset.js";
import type { Finished } from "./builder.js";
import { WritingDraft, type WritingMethods } from "./table.js";

/** A model's inputs, with its own published rows as `previous` if it keeps them. */
type ModelInputs<State> = State extends { keeps: true }
  ? InputsOf<State> & { previous: SchemaOf<State> }
  : InputsOf<State>;

/** A table computed in the warehouse from other tables. Ends with `query` or `sql`. */
export interface ModelBuilder<Assets, State = unknown> extends WritingMethods<Assets, State, "model", { keeps: true }> {
  /** One input, widened by whole days or exempt from staleness. */
  from<const Name extends NameIn<Assets>>(
    asset: KnownTable<Name, Assets>,
    options: InputOptions & object,
  ): ModelBuilder<Assets, State & { inputs: Picked<Assets, [Name], Schema> }>;
  /** The assets that it reads. A daily model sees the same days of a daily input. */
  from<const Names extends readonly NameIn<Assets>[]>(
    ...assets: AllTables<Names, Assets>
  ): ModelBuilder<Assets, State & { inputs: Picked<Assets, Names, Schema> }>;
  fromAll<const Name extends NameIn<Assets>>(
    asset: KnownTable<Name, Assets>,
    options: FromAllOptions & object,
  ): ModelBuilder<Assets, State & { inputs: Picked<Assets, [Name], Schema> }>;
  /** Assets whose every retained day it reads. `withUpstream` rebuilds their stale days, but not their missing ones. */
  fromAll<const Names extends readonly NameIn<Assets>[]>(
    ...assets: AllTables<Names, Assets>
  ): ModelBuilder<Assets, State & { inputs: Picked<Assets, Names, Schema> }>;
  /** Lays an unpartitioned table out by a date or timestamp. It is still built whole. */
  storage(layout: { readonly partitionByDate: ColumnOf<State, "date" | "timestamp"> }): this;
  /** Publishes it as a view. */
  view(): this;
  /** A Kysely query that selects exactly the schema's columns. */
  query<Output>(
    build: AfterSchema<
      State,
      (
        db: Database<ModelInputs<State>>,
        context: ModelContext<State>,
      ) => SelectOf<Output, SchemaOf<State>> | Promise<SelectOf<Output, SchemaOf<State>>>
    >,
  ): Finished<"model", OutputOf<State>>;
  /** One `SELECT` in the warehouse's own SQL, the `file:` URL of one, or one for each warehouse. Inputs go by their bare names. */
  sql(text: AfterSchema<State, string | URL | PerWarehouse<string | URL>>): Finished<"model", OutputOf<State>>;
}

const ONE_ENDING = "has more than one of query() and sql()";

export class ModelDraft extends WritingDraft<ModelDefinition> {
  static named(name: string): ModelDraft {
    return new ModelDraft(blankAsset("model", name, { tier: "silver" }));
  }

  fromAll(...args: unknown[]): this {
    return this.withInputs(args, { all: true });
  }

  storage(layout: { partitionByDate: string }): this {
    return this.with({ storage: { partitionByDate: layout?.partitionByDate } });
  }

  view(): this {
    return this.writing({ kind: "view" });
  }

  query(query: QueryFunction): this {
    return this.once("body", { query }, ONE_ENDING);
  }

  sql(sql: PlainSql): this {
    return this.once("body", { sql }, ONE_ENDING);
  }
}
