import type { DecimalShape, ScalarKind, Schema } from "@segmentstream/schema";
import { fieldFaults, type SchemaSnapshot, snapshotOf } from "./fields.js";
import { invalidContract, requireKey, requireWhole } from "./names.js";

/** A type that an event's field may have: any of `t` but `json`, and never `notNull()`. */
export type EventField = { readonly nullable: true } & (
  | { readonly kind: Exclude<ScalarKind, "json"> }
  | DecimalShape
  | { readonly kind: "array"; readonly element: EventField }
  | { readonly kind: "struct"; readonly fields: EventFields }
);

export interface EventFields {
  readonly [name: string]: EventField;
}

/** One version of an event type's payload. */
export interface EventSchema<Name extends string = string, Version extends number = number, Fields = EventFields> {
  readonly name: Name;
  readonly version: Version;
  readonly fields: Fields;
  readonly snapshot: SchemaSnapshot;
}

export interface EventSchemaBuilder<Name extends string> {
  /** From 1. A version that a collector has served never changes: add a higher one. */
  version<Version extends number>(
    version: Version,
  ): { fields<Fields extends EventFields>(fields: Fields): EventSchema<Name, Version, Fields> };
}

/**
 * Begins the contract of an event type, whose name is the `event_type` that senders give.
 *
 * @example
 * const purchase = eventSchema("purchase").version(1).fields({ order_id: t.string(), amount: t.decimal(18, 2) });
 */
export function eventSchema<Name extends string>(name: Name): EventSchemaBuilder<Name> {
  requireKey(name, "an event type");
  const subject = { eventType: name };
  return {
    version(version) {
      requireWhole(version, `The version of "${name}"`, Number.MAX_SAFE_INTEGER, subject);
      return {
        fields(fields) {
          const faults = fieldFaults(name, version, fields);
          if (faults.length > 0)
            throw invalidContract(
              `In "${name}" version ${version}, ${faults.join("; ")}.`,
              "Correct the fields.",
              subject,
            );
          const snapshot = snapshotOf(name, version, fields as Schema);
          return Object.freeze({ name, version, fields: Object.freeze({ ...fields }), snapshot });
        },
      };
    },
  };
}
