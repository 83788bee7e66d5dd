// What the ledger should be told although no row changes.

import type { Amendment, Fingerprint, LedgerEntry } from "@segmentstream/warehouse";
import { type AssetDefinition, isOwnTable, isTable } from "../../define/definitions.js";
import { checksPassedBy } from "../checks/pending-checks.js";
import { carriedOver, changeOf, withParts } from "../fingerprint/definition-change.js";
import type { Project } from "../project.js";
import { layoutOf } from "../tables.js";
import { Freshness } from "./freshness.js";
import { type Observations, ORIGIN_INPUT } from "./observations.js";
import type { Published } from "./published.js";

export interface Correction extends Amendment {
  readonly asset: AssetDefinition;
}

export const ledgerNameOf = (project: Project, asset: AssetDefinition): Amendment["of"] =>
  isTable(asset) ? project.tableOf(asset) : project.workOf(asset);

/**
 * A table that was emptied has its entries say so, and its source starts again. An entry that cannot be compared in some
 * way, since an earlier format or another loader made it, takes today's values there, so that the next change is seen.
 */
export function correctionsOf(
  project: Project,
  published: Published,
  assets: readonly AssetDefinition[],
  observations: Observations,
): Correction[] {
  const freshness = new Freshness(project, published, new Date());
  return assets.flatMap((asset) => {
    if (asset.kind === "external" || (isOwnTable(asset) && published.layoutOf(asset.name) !== layoutOf(asset)))
      return [];
    const of = ledgerNameOf(project, asset);
    const all = published.keysOf(asset.name).flatMap((key) => published.entriesAt(asset.name, key));
    if (observations.emptied.has(asset.name)) {
      const emptied = all.filter(({ rows }) => rows > 0);
      const entries = emptied.map((entry) => ({
        ...entry,
        rows: 0,
        version: "0",
        finished: false,
        fingerprint: project.fingerprintOf(asset),
      }));
      return { asset, of, entries, forgetsState: true };
    }
    const adopted = new Map<Fingerprint, Fingerprint | undefined>();
    const entries = all.flatMap((entry): LedgerEntry[] => {
      if (!adopted.has(entry.fingerprint))
        adopted.set(entry.fingerprint, adoptionOf(project, asset, entry.fingerprint));
      const fingerprint = adopted.get(entry.fingerprint);
      const origin =
        ORIGIN_INPUT in entry.inputs ? undefined : observations.originOf(asset.name, entry.scope, entry.key);
      const hasOrigin = typeof origin === "string" || origin === null;
      if (!fingerprint && !hasOrigin) return [];
      const inputs = hasOrigin ? { ...entry.inputs, [ORIGIN_INPUT]: origin ?? "" } : entry.inputs;
      const checks = fingerprint && checksPassedBy(freshness, asset, entry);
      return [{ ...entry, inputs, fingerprint: fingerprint ?? entry.fingerprint, ...(checks && { checks }) }];
    });
    return entries.length > 0 ? { asset, of, entries } : [];
  });
}

/** Undefined if it has all that today's has, or is of another definition. */
function adoptionOf(project: Project, asset: AssetDefinition, stored: Fingerprint): Fingerprint | undefined {
  const { loader } = project.definition;
  const text = project.fingerprintOf(asset).parts?.code?.[loader];
  if (!stored.parts) return changeOf(project, asset, stored) ? undefined : carriedOver(project, asset, stored);
  if (text === undefined || !stored.parts.code || loader in stored.parts.code) return undefined;
  return withParts(stored, { code: { ...stored.parts.code, [loader]: text } });
}
