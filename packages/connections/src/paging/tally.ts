import { plural } from "@segmentstream/errors";
import type { Failure } from "../http/failure.js";
import { Overlap } from "./overlap.js";
import type { Page, Paging } from "./strategies.js";

/** How far a total may fall from one page to the next because records were deleted: a few, or a share of a long list. */
const DELETIONS = { count: 5, share: 0.01 };

/** Holds the pages of one call to what the API counts: its records in all, and its pages. */
export class Tally {
  readonly #overlap = new Overlap();
  #seen = 0;
  #repeated = 0;
  /** The least total that was believed. */
  #total = Number.POSITIVE_INFINITY;
  /** Whether the last page's total was not believed. Some APIs count only on the first page, and then say 0. */
  #wasDisbelieved = false;
  /** How many pages the last one said would follow it. */
  #pagesAfter: number | undefined;

  /** A caller that `beganLater`, in the middle of the list, has asked for fewer than the total. */
  constructor(
    private readonly paging: Pick<Paging, "total" | "pagesAfter">,
    private readonly beganLater: boolean,
  ) {}

  get isCounted(): boolean {
    return Number.isFinite(this.#total) && !this.beganLater;
  }

  get isShort(): boolean {
    return this.isCounted && this.#seen < this.#total;
  }

  /** Finds an answer that the counts show to have lost its records, as in an outage. */
  incompleteness(page: Page): Failure | undefined {
    const total = this.paging.total?.(page);
    const isBelieved = this.#isBelievable(total);
    const least = isBelieved ? Math.min(this.#total, total ?? this.#total) : this.#total;
    if (this.#seen + page.records.length >= least) return undefined;
    if (page.records.length === 0 && !isBelieved && !this.#wasDisbelieved && this.isShort) {
      return {
        kind: "incomplete",
        message: `the page is empty, and the total fell from ${this.#total} to ${total}`,
        remedy: "Try again later. If the API only estimates its total, drop total from paginate.",
      };
    }
    const message = this.#whyPagesAreLost(page);
    const remedy =
      "Try again later. If the API counts pages from 0, give byPage() { start: 0 }. If a page in its count can be empty, give byPage() { allowEmptyPages: true }.";
    return message === undefined ? undefined : { kind: "incomplete", message, remedy };
  }

  add(page: Page): void {
    const total = this.paging.total?.(page);
    this.#wasDisbelieved = !this.#isBelievable(total);
    if (!this.#wasDisbelieved) this.#total = Math.min(this.#total, total ?? this.#total);
    this.#pagesAfter = this.paging.pagesAfter?.(page);
    const repeated = this.isCounted ? this.#overlap.count(page.records) : 0;
    this.#repeated += repeated;
    this.#seen += page.records.length - repeated;
  }

  /** What to say if paging has ended while it `isShort`. */
  get shortfall(): { readonly what: string; readonly remedy: string } {
    const what = `paging ended after ${plural(this.#seen, "record")}, but the API counts ${this.#total}`;
    if (this.#repeated > 0) {
      return {
        what: `${what}. ${plural(this.#repeated, "record")} came twice, so the list moved while it was read`,
        remedy: "Run it again. If it recurs, ask the API for an order that stays the same, such as by id.",
      };
    }
    const remedy = this.#wasDisbelieved
      ? "Run it again. If the API only estimates its total, drop total from paginate."
      : "Check the options of paginate. If the API caps a search, ask for a narrower range.";
    return { what, remedy };
  }

  #isBelievable(total: number | undefined): boolean {
    if (total === undefined || total >= this.#total || !Number.isFinite(this.#total)) return true;
    return total > 0 && this.#total - total <= Math.max(DELETIONS.count, this.#total * DELETIONS.share);
  }

  #whyPagesAreLost(page: Page): string | undefined {
    const [promised, after] = [this.#pagesAfter, this.paging.pagesAfter?.(page)];
    const isEmpty = page.records.length === 0;
    // An empty list may be counted as one page.
    if (promised === undefined)
      return isEmpty && after !== undefined && after > 0
        ? `the page is empty, though the API counts ${plural(after, "page")} after it`
        : undefined;
    // Deletions may take the last page away.
    const lost = promised - 1 - (after ?? promised - 1);
    if (isEmpty && !(promised === 1 && lost === 1)) return "the page is empty, though it is within the count of pages";
    return lost > 1 && promised > 1 && (after ?? 1) <= 0 ? `the count of pages fell by ${lost}` : undefined;
  }
}
