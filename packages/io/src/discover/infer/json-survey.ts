import { isRecord, MAX_COLUMNS, Numeral, parseNumerals } from "@segmentstream/schema/internal";
import { jsonRecords, type Route } from "../../files/json/json-records.js";
import { parseLax } from "../../files/json/parse-record.js";
import type { Text } from "../../files/text/read-text.js";
import { FamiliarRecords } from "./familiar-records.js";
import { jsonPattern } from "./json-pattern.js";
import { KeyOrders } from "./key-orders.js";
import type { Progress, Summary } from "./summary.js";

/** Summarises all the records of some JSON files. One that does not parse is left for the load to refuse, with its place. */
export class JsonSurvey {
  readonly keyOrders: KeyOrders = new KeyOrders();
  readonly fields: Map<string, Summary> = new Map();
  /** Whether the records have had more keys than there may be columns. */
  hasTooManyFields = false;
  /** How many records were not passed over. The first never are. */
  parsed = 0;
  readonly #familiar: FamiliarRecords;

  /** Several keys may have one summary. */
  constructor(
    private readonly progress: Progress,
    private readonly summaryOf: (key: string, text: Text) => Summary,
  ) {
    this.#familiar = new FamiliarRecords(progress, () => jsonPattern(this));
  }

  async read(text: Text, route: Route): Promise<void> {
    for await (const page of jsonRecords(text, route, (rest, at) => this.#familiar.end(rest, at))) {
      for (const { raw } of page) this.#add(raw, text);
      if (this.hasTooManyFields) return;
    }
  }

  #add(raw: string, text: Text): void {
    const record = /^\s*\{/.test(raw) ? parseLax(raw, parseNumerals) : undefined;
    if (!isRecord(record) || record instanceof Numeral) return;
    this.parsed++;
    const keys = Object.keys(record);
    for (const key of keys) {
      if (!this.fields.has(key)) {
        this.hasTooManyFields ||= this.fields.size === MAX_COLUMNS;
        if (this.hasTooManyFields) return;
        this.fields.set(key, this.summaryOf(key, text));
        this.progress.changes++;
      }
      this.fields.get(key)?.add(record[key]);
    }
    if (this.keyOrders.add(keys)) this.progress.changes++;
  }
}
