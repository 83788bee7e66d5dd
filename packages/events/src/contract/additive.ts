import { typeName } from "@segmentstream/schema";
import type { EventSchema } from "./event-schema.js";
import { columnOf, type Field, type FieldType, type SchemaSnapshot } from "./fields.js";
import { UsageError } from "./names.js";

/**
 * Throws unless `candidate` is `previous` unchanged, or a higher version that only adds fields after the old ones. Names,
 * case, order and types must stay, at every level.
 *
 * @example
 * requireAdditive(purchaseV1, purchaseV2);
 */
export function requireAdditive(previous: EventSchema | SchemaSnapshot, candidate: EventSchema | SchemaSnapshot): void {
  const [old, next] = [previous, candidate].map((each) => ("snapshot" in each ? each.snapshot : each)) as [
    SchemaSnapshot,
    SchemaSnapshot,
  ];
  const refuse = (predicate: string, remedy: string) =>
    new UsageError({
      code: "incompatible_contract",
      subject: { eventType: next.name, version: next.version },
      message: `"${next.name}" version ${next.version} ${predicate}.`,
      remedy,
    });
  if (old.hash === next.hash) return;
  if (old.name !== next.name) throw refuse(`is no version of "${old.name}"`, "Compare two versions of one event type.");
  if (next.version < old.version)
    throw refuse(`is lower than version ${old.version}`, "Give the earlier version first.");

  const breaks = [...changedFields(old.fields, next.fields, "")];
  if (next.version === old.version) {
    const changes = breaks.join("; ") || "it has more fields";
    throw refuse(`has changed: ${changes}`, "Leave that version as it was, and add fields in a higher one.");
  }
  if (breaks.length > 0) {
    throw refuse(
      `does more than add to version ${old.version}: ${breaks.join("; ")}`,
      "Keep every old field as it was, and add new ones after them. For anything else, use a new event type.",
    );
  }
}

function* changedFields(old: readonly Field[], next: readonly Field[], prefix: string): Generator<string> {
  for (const { name, type } of old) {
    const path = prefix + name;
    const now = next.find((field) => field.name.toLowerCase() === name.toLowerCase());
    if (!now) yield `"${path}" is gone`;
    else if (now.name !== name) yield `"${path}" is now spelt "${now.name}"`;
    else yield* changedTypes(type, now.type, path);
  }
  const [was, is] = [placedNames(old), placedNames(next)];
  // One field out of place, or gone, moves all those after it.
  const moved = was.every((name) => is.includes(name)) ? was.findIndex((name, index) => is[index] !== name) : -1;
  if (moved >= 0) yield `"${prefix}${is[moved]}" stands in the place of "${prefix}${was[moved]}"`;
}

/** JavaScript puts a key such as 404 first, wherever it was written. */
const placedNames = (fields: readonly Field[]): string[] =>
  fields.map(({ name }) => name).filter((name) => !/^\d+$/.test(name));

function* changedTypes(old: FieldType, next: FieldType, path: string): Generator<string> {
  if (old.kind === "struct" && next.kind === "struct") return yield* changedFields(old.fields, next.fields, `${path}.`);
  if (old.kind === "array" && next.kind === "array") return yield* changedTypes(old.element, next.element, `${path}[]`);
  const [was, is] = [old, next].map((type) => typeName(columnOf(type)));
  if (was !== is) yield `"${path}" was ${was} and is now ${is}`;
}

/** All these versions once each, by name and version. Throws unless each only adds to the one before it. */
export function historyOf(...groups: (readonly SchemaSnapshot[])[]): SchemaSnapshot[] {
  const all = groups.flat().sort((a, b) => (a.name === b.name ? a.version - b.version : a.name < b.name ? -1 : 1));
  return all.filter((snapshot, index) => {
    const before = all[index - 1];
    if (before?.name === snapshot.name) requireAdditive(before, snapshot);
    return before?.hash !== snapshot.hash;
  });
}

/** The highest version of each event type in a history, which has the fields of all the others. */
export const newestOf = (history: readonly SchemaSnapshot[]): SchemaSnapshot[] =>
  history.filter(({ name }, index) => history[index + 1]?.name !== name);
