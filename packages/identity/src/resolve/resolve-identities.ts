import type { Database, ModelContext } from "@segmentstream/core";
import { checkContext, checkKnown, checkNames } from "../check-options.js";
import type { ColumnOfKind, IdKind, IdOf, Selection } from "../column-types.js";
import type { Builder } from "../queries.js";
import { candidatesOf } from "./candidates.js";
import type { IdentityOptions } from "./options.js";
import { personsOf } from "./persons.js";
import { readKeys, readLimit } from "./read-keys.js";
import { sightingsOf } from "./sightings.js";

export interface PersonRow<Visitor> {
  visitor: Visitor;
  /** The person's earliest-seen visitor. */
  person: Visitor;
  /** Null if all of its links stand. Otherwise what its oversized or conflicting component fell back to. */
  fallback: "deterministic" | "single" | null;
}

const NAMES = ["observations", "visitor", "key", "value", "time"] as const;

/**
 * One row for each visitor in a history of observations, with the person that it belongs to.
 *
 * @example
 * m.from("observations")
 *   .schema({ visitor: t.string().notNull(), person: t.string().notNull(), fallback: t.string() })
 *   .query((db, context) =>
 *     resolveIdentities(db, context, {
 *       observations: "observations", visitor: "cookie", key: "key", value: "value", time: "seen_at",
 *       keys: { user_id: { kind: "deterministic", exclusive: true } },
 *     }),
 *   )
 */
export function resolveIdentities<
  Inputs,
  Table extends keyof Inputs & string,
  Visitor extends ColumnOfKind<Inputs[Table], IdKind>,
>(
  db: Database<Inputs>,
  context: Pick<ModelContext, "fn" | "scratch" | "iterate"> & Partial<Pick<ModelContext, "dependsOn">>,
  options: IdentityOptions<NoInfer<Inputs>, Table, Visitor>,
): Promise<Selection<PersonRow<IdOf<Inputs[Table], Visitor>>>> {
  // Thrown before any promise, so that `validate` reports them.
  checkContext("resolveIdentities()", context, ["fn", "scratch", "iterate"]);
  checkKnown("resolveIdentities()", options, [...NAMES, "keys", "placeholders", "maxVisitorsPerPerson"]);
  checkNames(options, NAMES);
  const keys = readKeys(options);
  const maxVisitors = readLimit("maxVisitorsPerPerson", options.maxVisitorsPerPerson);
  context.dependsOn?.(options);

  const builder = db as unknown as Builder;
  const resolve = async () => {
    const sightings = await context.scratch(sightingsOf(builder, context.fn, options, keys));
    const candidates = await context.scratch(await candidatesOf(builder, context, sightings, keys));
    return personsOf(builder, { candidates, sightings, keys, maxVisitors });
  };
  return resolve() as never;
}
