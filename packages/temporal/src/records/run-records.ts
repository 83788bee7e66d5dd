import { gunzipSync, gzipSync } from "node:zlib";
import { UsageError } from "@segmentstream/core";
import type { Outcome, RunRequest } from "@segmentstream/core/internal";
import type { Step } from "@segmentstream/core/internal/decide";
import type { Problem } from "@segmentstream/errors";
import { preview } from "@segmentstream/errors";
import { requireKnownFormat } from "@segmentstream/errors/internal";
import type { SharedLease, Sharing } from "@segmentstream/warehouse";
import type { Called, Entry } from "../workflow/journal.js";
import type { Outline } from "../workflow/protocol.js";

export const RECORD_FORMAT = 1;
export const KEPT_DAYS = 30;

/** Far below Temporal's 2 MiB, and once compressed below BigQuery's 1 MB of SQL. */
const PAGE_BYTES = 600_000;
const KEYS_AT_ONCE = 500;

/** What was submitted. */
export interface StoredRun
  extends Pick<
    RunRequest,
    | "pipeline"
    | "job"
    | "target"
    | "params"
    | "leftOut"
    | "takenOver"
    | "yes"
    | "allowEmpty"
    | "labels"
    | "waitMs"
    | "span"
  > {
  readonly format: number;
  /** Of its workflow. In any other the run would seem to have ended. */
  readonly namespace: string;
  readonly startedAt: number;
  /** Every parameter, so that a worker's environment does not count. */
  readonly allParams: RunRequest["params"];
  readonly lease: SharedLease;
  readonly outline: Outline;
}

/** What a probe or an attempt came to, beyond its count of rows. */
export type Report = Omit<Outcome, "error" | "failure" | "output"> & {
  readonly error?: (Problem & { /** Of its cause. */ readonly stack?: string | undefined }) | undefined;
};

export type LogLine = readonly [level: "info" | "warn", message: string, at: number];

export const reportKey = ({ step, attempt }: Called, tried: number): string => `report/${step}/${attempt}/${tried}`;
export const logKey = ({ step, attempt }: Called, piece: number): string => `log/${step}/${attempt}/${piece}`;

/** A run's plan, journal, reports and logs, which are kept in the warehouse and so out of Temporal's history. */
export class RunRecords {
  constructor(
    private readonly sharing: Sharing,
    readonly runId: string,
  ) {}

  put(key: string, value: unknown): Promise<void> {
    return this.sharing.put(this.runId, new Map([[key, gzipSync(JSON.stringify(value)).toString("base64")]]));
  }

  async get<Value>(keys: readonly string[]): Promise<Map<string, Value>> {
    const values = new Map<string, Value>();
    for (let from = 0; from < keys.length; from += KEYS_AT_ONCE)
      for (const [key, text] of await this.sharing.get(this.runId, keys.slice(from, from + KEYS_AT_ONCE)))
        values.set(key, JSON.parse(gunzipSync(Buffer.from(text, "base64")).toString()));
    return values;
  }

  async run(): Promise<StoredRun> {
    const run = await this.#require<StoredRun>("run");
    requireKnownFormat(`The record of run ${this.runId}`, run.format, RECORD_FORMAT, { run: this.runId });
    return run;
  }

  /** Gives how many pages they took. */
  async putSteps(steps: readonly Step[]): Promise<number> {
    const pages: Step[][] = [];
    let bytes = Infinity;
    for (const step of steps) {
      if (bytes >= PAGE_BYTES) {
        pages.push([]);
        bytes = 0;
      }
      pages.at(-1)?.push(step);
      bytes += JSON.stringify(step).length;
    }
    for (const [index, page] of pages.entries()) await this.put(`steps/${index}`, page);
    return pages.length;
  }

  stepPage(page: number): Promise<Step[]> {
    return this.#require(`steps/${page}`);
  }

  async steps({ outline }: StoredRun): Promise<Step[]> {
    const pages: Step[][] = [];
    while (pages.length < outline.stepPages) pages.push(await this.stepPage(pages.length));
    return pages.flat();
  }

  putJournal(page: number, entries: readonly Entry[]): Promise<void> {
    return this.put(`journal/${page}`, entries);
  }

  /** The pages from this one on that exist, up to about the size of a page of steps. */
  async journal(from: number): Promise<Entry[][]> {
    const keys = Array.from({ length: KEYS_AT_ONCE }, (_, index) => `journal/${from + index}`);
    const found = await this.get<Entry[]>(keys);
    const pages: Entry[][] = [];
    let bytes = 0;
    for (const key of keys) {
      const page = found.get(key);
      if (!page || bytes >= PAGE_BYTES) break;
      pages.push(page);
      bytes += JSON.stringify(page).length;
    }
    return pages;
  }

  async #require<Value>(key: string): Promise<Value> {
    const value = (await this.get<Value>([key])).get(key);
    if (value !== undefined) return value;
    throw new UsageError({
      code: "unknown_run",
      subject: { run: this.runId },
      message: `The warehouse has no record of a run ${preview(this.runId)}.`,
      remedy: `Give its whole id, and use the same warehouse and target as whoever submitted it. Records are kept for ${KEPT_DAYS} days.`,
    });
  }
}
