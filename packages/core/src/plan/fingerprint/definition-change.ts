// How a definition differs from the one that built some rows, and whether building again would mend that.
import { listNames } from "@segmentstream/errors";
import { compareSchemas, type Schema } from "@segmentstream/schema";
import type { DefinitionParts, Fingerprint } from "@segmentstream/warehouse";
import { type AssetDefinition, isOwnTable } from "../../define/definitions.js";
import type { Project } from "../project.js";
import { isSameKeeping, keepingOf, storedSchemaOf } from "../tables.js";
import { readingDigestOf } from "./fingerprint.js";
import { retypedNumbers } from "./numbers-read.js";

export interface DefinitionChange {
  /** Why a stale run builds it again. */
  readonly stale?: string | undefined;
  /** Why its rows are, or will still be, those of an earlier definition. */
  readonly outdated?: string | undefined;
}

/** The digest of a table whose rows were taken over as they are. */
export const TAKEN_OVER = "taken-over";

/** Whether a step keeps the rows that are in its partition, so that it mends none of them. */
export function gathersRows(asset: AssetDefinition): boolean {
  if (!isOwnTable(asset)) return false;
  return asset.partition ? asset.write?.kind === "replaceBy" : keepingOf(asset).writeMode !== undefined;
}

/** Whether a step adds its rows whether or not they are there already. */
export const appendsBlindly = (asset: AssetDefinition): boolean =>
  isOwnTable(asset) && keepingOf(asset).writeMode === "append";

/** Undefined if nothing that can be seen has changed. */
export function changeOf(project: Project, asset: AssetDefinition, stored: Fingerprint): DefinitionChange | undefined {
  const now = project.fingerprintOf(asset);
  const [parts, earlier] = [now.parts as DefinitionParts, stored.parts];
  if (stored.digest === TAKEN_OVER) return { stale: "its definition changed" };
  // A parameter's value is part of the SQL, so whether the rest changed too cannot be told.
  const isOfParams = earlier?.params !== undefined && parts.params !== undefined && earlier.params !== parts.params;
  const isOtherValues = earlier?.values !== undefined && earlier.values !== project.asyncValuesOf(asset);
  const isOtherLogic = earlier
    ? (earlier.logic !== parts.logic && !isOfParams) || isOtherValues
    : stored.digest !== project.format1DigestOf(asset);
  const [text, earlierText] = [parts, earlier].map((each) => each?.code?.[project.definition.loader]);
  const isOtherText = earlierText !== undefined && earlierText !== text;

  const mustRefetch = gathersRows(asset) || (asset.kind === "source" && Boolean(asset.partition));
  const hasManyKeys = project.graph.partitioningOf(asset) !== undefined;
  const reason = isOtherLogic
    ? logicReason(mustRefetch ? parts.columns : [], earlier)
    : isOtherText
      ? "its function changed"
      : undefined;
  const isCostly = mustRefetch || (!isOtherLogic && (asset.kind === "task" || hasManyKeys));
  let stale = isCostly ? undefined : reason;
  let outdated = (isCostly ? reason : undefined) ?? earlier?.outdated;
  const retyping = retypedNumbers(earlier?.numbers, parts.numbers)[0]?.join(" has become ");
  if (mustRefetch) outdated ??= retyping;
  else stale ??= retyping;
  if (isOfParams) stale = "a parameter in its SQL changed";
  if (!isSameKeeping(stored, now)) {
    if (appendsBlindly(asset)) outdated ??= "its write mode changed";
    else stale = "its write mode changed";
  }
  if (earlier && earlier.version !== parts.version) stale = "its version changed";
  return stale === undefined && outdated === undefined ? undefined : { stale, outdated };
}

/** A load that inferred its columns left no field out. So it stays good if a schema then declares just what the table has. */
export function asPinned(
  project: Project,
  asset: AssetDefinition,
  stored: Fingerprint,
  columns: Schema | undefined,
): Fingerprint {
  if (asset.kind !== "source" || !columns || stored.parts?.reading === undefined) return stored;
  const { logic } = project.fingerprintOf(asset).parts as DefinitionParts;
  const isPinned =
    logic !== stored.parts.logic &&
    stored.parts.reading === readingDigestOf(project, asset) &&
    compareSchemas(columns, storedSchemaOf(asset)).length === 0;
  return isPinned ? withParts(stored, { logic }) : stored;
}

function logicReason(columns: readonly string[] = [], earlier: DefinitionParts | undefined): string {
  const added = columns.filter((name) => earlier?.columns?.includes(name) === false);
  return added.length > 0 ? `the old rows lack ${listNames(added)}` : "its definition changed";
}

/** Today's fingerprint, with what is known of an entry's that still holds. */
export function carriedOver(project: Project, asset: AssetDefinition, stored: Fingerprint | undefined): Fingerprint {
  const now = project.fingerprintOf(asset);
  const { loader } = project.definition;
  const [parts, earlier] = [now.parts as DefinitionParts, stored?.parts];
  const text = parts.code?.[loader];
  // The other loaders' texts are of the same function, unless this one's shows that it has changed.
  const isSameCode = text !== undefined && (earlier?.code?.[loader] ?? text) === text;
  return isSameCode ? withParts(now, { code: { ...earlier?.code, ...parts.code } }) : now;
}

export const withParts = (fingerprint: Fingerprint, more: Partial<DefinitionParts>): Fingerprint => ({
  ...fingerprint,
  parts: { ...(fingerprint.parts as DefinitionParts), ...more },
});
