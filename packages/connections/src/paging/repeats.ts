import { hash } from "node:crypto";
import { isRecord } from "@segmentstream/schema/internal";

export const ID_NAME: RegExp = /(^|_)(uu)?id$|I[Dd]$/;

/** Remembers enough of the requests and pages so far to tell when paging goes round in a circle. */
export class Repeats {
  readonly #requests = new Set<string>();
  /** An API that ignores a parameter repeats the page before, and one that wraps around repeats the first. */
  readonly #pages: string[] = [];
  readonly #scrolled = new Set<string>();

  isRepeatedRequest(request: string): boolean {
    return isSeen(this.#requests, request);
  }

  isRepeatedPage(records: readonly unknown[]): boolean {
    if (records.length === 0) return false;
    const sample = sampleOf(records);
    const isRepeat = this.#pages.includes(sample);
    this.#pages[Math.min(this.#pages.length, 1)] = sample;
    return isRepeat;
  }

  /**
   * For a page whose token stays the same, where only the records can show a loop. Every such page is remembered, and by
   * its ids where it has them, since a record that comes again may differ in a timestamp or a signed link.
   */
  isRepeatedScroll(records: readonly unknown[]): boolean {
    if (records.length === 0) return false;
    const ids = records.map(idOf);
    const hasIds = !ids.includes(undefined) && new Set(ids).size === ids.length;
    return isSeen(this.#scrolled, hasIds ? textOf(ids) : sampleOf(records));
  }
}

/** Its `id`, or else every field that is named like one. */
function idOf(record: unknown): string | undefined {
  if (!isRecord(record)) return undefined;
  const names = "id" in record ? ["id"] : Object.keys(record).filter((name) => ID_NAME.test(name));
  return names.length > 0 ? textOf(names.map((name) => record[name])) : undefined;
}

function isSeen(seen: Set<string>, text: string): boolean {
  const { size } = seen;
  return seen.add(hash("sha256", text, "base64").slice(0, 12)).size === size;
}

/** Five records stand for the page, which is cheap. */
const sampleOf = (records: readonly unknown[]): string =>
  textOf([
    records.length,
    ...[0, 0.25, 0.5, 0.75, 1].map((share) => records[Math.floor(share * (records.length - 1))]),
  ]);

export const textOf = (values: unknown[]): string =>
  JSON.stringify(values, (_, value) => (typeof value === "bigint" ? String(value) : value));
