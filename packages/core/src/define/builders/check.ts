import type { InputValue, Schema } from "@segmentstream/schema";
import type { PerWarehouse } from "@segmentstream/warehouse";
import type { QueryContext } from "../context.js";
import type { CheckDefinition, CheckRule, PlainSql, QueryFunction } from "../definitions.js";
import type { AllTables, KnownTable, NameIn, Picked } from "../names.js";
import type { Database, Select } from "../query-types.js";
import type { InputsOf, SchemaOf } from "../state.js";
import { Draft, type Finished, union } from "./builder.js";

/** The columns of the asset `Name`, or any columns if the name is computed. */
export type ColumnsOf<Assets, Name> = Name extends keyof Assets ? Assets[Name] : Schema;

/** `Argument`, once the check knows its asset. */
type AfterOn<State, Argument> = State extends { schema: unknown } ? Argument : "Call on() first.";

type CheckedColumn<State> = AfterOn<State, keyof SchemaOf<State> & string>;

/** A rule that an asset's rows must keep before they are published. */
export interface CheckBuilder<Assets, State = unknown> {
  description(text: string): this;
  /** The asset that it guards. */
  on<const Name extends NameIn<Assets>>(
    asset: KnownTable<Name, Assets>,
  ): CheckBuilder<Assets, State & { schema: ColumnsOf<Assets, Name>; inputs: Picked<Assets, [Name], Schema> }>;
  /** Other assets that `violations` reads. They are built first, or if they cannot be, the check runs after them. */
  from<const Names extends readonly NameIn<Assets>[]>(
    ...assets: AllTables<Names, Assets>
  ): CheckBuilder<Assets, State & { inputs: Picked<Assets, Names, Schema> }>;
  /** Reports a failure and publishes anyway. */
  warnOnly(): this;
  /** No two rows share these columns' values. Rows in which all of them are null are left out. */
  unique(column: CheckedColumn<State>, ...more: CheckedColumn<State>[]): Finished<"check">;
  /** Every value that is not null is one of `values`. */
  accepted<Column extends CheckedColumn<State>>(
    column: Column,
    values: readonly NonNullable<InputValue<SchemaOf<State>[Column & keyof SchemaOf<State>]>>[],
  ): Finished<"check">;
  /** Every value that is not null is in `key` of `asset`. */
  references<const Name extends NameIn<Assets>>(
    column: CheckedColumn<State>,
    asset: KnownTable<Name, Assets>,
    key: keyof ColumnsOf<Assets, Name> & string,
  ): Finished<"check">;
  /** The number of rows is within these bounds, both inclusive. */
  rowCount(bounds: AfterOn<State, { readonly min?: number; readonly max?: number }>): Finished<"check">;
  /** A query, in Kysely or plain SQL, for the rows that are wrong. The check passes if there are none. */
  violations(
    query: AfterOn<
      State,
      | string
      | URL
      | PerWarehouse<string | URL>
      | ((db: Database<InputsOf<State>>, context: QueryContext<State>) => Select<unknown>)
    >,
  ): Finished<"check">;
}

export class CheckDraft extends Draft<CheckDefinition> {
  static named(name: string): CheckDraft {
    return new CheckDraft({ kind: "check", name, misuses: [], inputs: [], warnOnly: false } as never);
  }

  on(asset: string): this {
    return this.once("on", asset, "is on more than one asset");
  }

  from(...assets: string[]): this {
    return this.with({ inputs: union(this.definition.inputs, assets) });
  }

  warnOnly(): this {
    return this.with({ warnOnly: true });
  }

  unique(...columns: string[]): this {
    return this.#end({ kind: "unique", columns: union([], columns) });
  }

  accepted(column: string, values: readonly unknown[]): this {
    return this.#end({ kind: "accepted", column, values: Array.isArray(values) ? [...values] : [] });
  }

  references(column: string, asset: string, key: string): this {
    return this.from(asset).#end({ kind: "references", column, asset, key });
  }

  rowCount(bounds?: { min?: number; max?: number }): this {
    return this.#end({ kind: "rowCount", min: bounds?.min, max: bounds?.max });
  }

  violations(query: PlainSql | QueryFunction): this {
    return this.#end({ kind: "violations", body: typeof query === "function" ? { query } : { sql: query } });
  }

  #end(rule: CheckRule): this {
    return this.once("body", rule, "has more than one rule");
  }
}
