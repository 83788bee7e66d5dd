import { isRecord } from "@segmentstream/schema/internal";
import { ID_NAME, textOf } from "./repeats.js";

const OWN_ID = /^_?(uu|gu|g)?id$/i;
/** In a smaller page, a field such as `campaign_id` may differ in every record by chance. */
const LEAST_RECORDS = 10;

interface Snapshot {
  readonly texts: ReadonlySet<string>;
  /** The fields that are named like an id and differ in every record. */
  readonly ids: readonly string[];
}

/** Finds the records that a page repeats from the page before, as it does when the list moves between two requests. */
export class Overlap {
  #before: Snapshot | undefined;

  /** How many of the next page's records came before. Equal rows with no id, as a report has, are not repeats. */
  count(records: readonly unknown[]): number {
    if (records.length === 0) return 0;
    const [before, ids] = [this.#before, idsOf(records)];
    // As text, since the caller may change the records.
    const texts = new Set(ids.length > 0 ? records.map((record) => textOf([record])) : []);
    this.#before = { texts, ids };
    const isIdentified = before?.ids.some(
      (name) => ids.includes(name) && (OWN_ID.test(name) || before.texts.size >= LEAST_RECORDS),
    );
    return isIdentified ? [...texts].filter((text) => before?.texts.has(text)).length : 0;
  }
}

function idsOf(records: readonly unknown[]): string[] {
  if (!records.every(isRecord)) return [];
  return Object.keys(records[0] ?? {})
    .filter((name) => OWN_ID.test(name) || ID_NAME.test(name))
    .filter((name) => {
      const values = new Set(records.map((record) => record[name]));
      const areScalars = [...values].every((value) => ["string", "number", "bigint"].includes(typeof value));
      return areScalars && values.size === records.length;
    });
}
