import type { Duration } from "@segmentstream/runtime";
import type { ColumnOfKind } from "../column-types.js";

interface KeyRules {
  /** No person gets two values of this key. */
  readonly exclusive?: boolean;
  /** A value that more visitors than this have ever had links nobody. Default: no cap. */
  readonly maxVisitors?: number;
  /** Values that mean "unknown" for this key, beside those for every key. */
  readonly placeholders?: readonly string[];
}

/** Visitors that share a value are one person, whenever they had it: a user id, or the hash of an e-mail address. */
export interface DeterministicKey extends KeyRules {
  readonly kind: "deterministic";
  readonly window?: never;
}

/** Visitors that share a value at about the same time are probably one person: a click id. */
export interface ProbabilisticKey extends KeyRules {
  readonly kind: "probabilistic";
  /** The longest time between two observations that link. */
  readonly window: Duration;
}

export interface IdentityRules {
  /** The keys that link visitors, by their names in the `key` column. Other keys link nobody. */
  readonly keys: Readonly<Record<string, DeterministicKey | ProbabilisticKey>>;
  /** Values that mean "unknown", matched exactly. Null and the empty string always do. */
  readonly placeholders?: readonly string[];
  /** A person of more visitors than this falls back. Default: no limit. */
  readonly maxVisitorsPerPerson?: number;
}

export interface IdentityOptions<Inputs, Table extends keyof Inputs, Visitor> extends IdentityRules {
  /** The input that has one observation a row: this visitor had this value of this key at this time. */
  readonly observations: Table;
  /** The column of visitors: strings or integers. */
  readonly visitor: Visitor;
  readonly key: NoInfer<ColumnOfKind<Inputs[Table], "string">>;
  readonly value: NoInfer<ColumnOfKind<Inputs[Table], "string">>;
  readonly time: NoInfer<ColumnOfKind<Inputs[Table], "timestamp">>;
}
