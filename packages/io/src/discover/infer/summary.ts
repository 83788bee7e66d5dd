// All the values at one place of a load's records. Its size does not grow with their number, nor depend on their order.
import type { ColumnType } from "@segmentstream/schema";
import { isExactNumber, isRecord, MAX_DEPTH, MAX_FIELDS, Numeral, type Seen } from "@segmentstream/schema/internal";
import { NAN_STAND_IN } from "../../files/json/parse-record.js";
import type { FromFilesOptions } from "../../files/options.js";
import { KeyOrders } from "./key-orders.js";
import { NumberForms } from "./number-forms.js";
import { TextForms } from "./text-forms.js";

/** What the summaries of one survey share. */
export interface Progress {
  readonly options: FromFilesOptions;
  /** Rises whenever one of them learns something. */
  changes: number;
}

export class Summary implements Seen {
  readonly others: Set<"boolean"> = new Set();
  readonly textForms: TextForms;
  readonly numberForms: NumberForms = new NumberForms();
  readonly keyOrders: KeyOrders = new KeyOrders();
  items: Summary | undefined;
  /** The type that the place has already. Values of another kind are then misfits, and do not count. */
  readonly known: ColumnType | undefined;
  /** Whether no further value could change its type. */
  isSettled: boolean;
  #fields: Map<string, Summary> | undefined;

  constructor(
    known: ColumnType | undefined,
    private readonly depth: number,
    private readonly progress: Progress,
  ) {
    this.known = known?.inferred === "unknown" ? undefined : known;
    this.textForms = new TextForms(progress.options, true);
    const kind = this.known?.kind;
    this.isSettled = kind !== undefined && kind !== "struct" && kind !== "array" && !isExactNumber(known);
  }

  get texts(): ReadonlySet<string> {
    return this.textForms.examples;
  }

  get numbers(): ReadonlySet<string> {
    return this.numberForms.examples;
  }

  get fields(): ReadonlyMap<string, Summary> | undefined {
    const fields = this.#fields;
    return fields && new Map(this.keyOrders.sorted(fields.keys()).map((key) => [key, fields.get(key) as Summary]));
  }

  /** Whether no further text could change its type. */
  get takesAnyText(): boolean {
    return this.textForms.hasWord || this.known !== undefined;
  }

  /** Takes what `parseNumerals` gives. */
  add(value: unknown): void {
    if (this.isSettled || value === null) return;
    if (!this.#isNews(value)) return;
    this.progress.changes++;
    if (this.known) return;
    const kinds = [this.items, this.#fields, this.others.size + this.texts.size + this.numbers.size > 0];
    // It is JSON, whatever follows.
    if (kinds.filter(Boolean).length > 1) this.isSettled = true;
  }

  #isNews(value: unknown): boolean {
    if (typeof value === "string") return !this.takesAnyText && this.textForms.add(value);
    if (value instanceof Numeral) return this.numberForms.add(value.text === NAN_STAND_IN ? "NaN" : value.text);
    if (typeof value === "boolean") return this.others.size < this.others.add("boolean").size;
    const isList = Array.isArray(value);
    if (this.known && this.known.kind !== (isList ? "array" : "struct")) return false;
    // Only that it is nested still matters.
    this.isSettled = !this.known && this.depth >= MAX_DEPTH;
    return isList ? this.#addItems(value) : isRecord(value) && this.#addFields(value);
  }

  #addItems(list: readonly unknown[]): boolean {
    const { known, items } = this;
    this.items ??= new Summary(known?.kind === "array" ? known.element : undefined, this.depth + 1, this.progress);
    if (!this.isSettled) for (const item of list) this.items.add(item);
    return items === undefined;
  }

  #addFields(object: Record<string, unknown>): boolean {
    const { known } = this;
    this.#fields ??= new Map();
    const [fields, keys] = [this.#fields, Object.keys(object)];
    const size = fields.size;
    for (const key of keys) {
      if (this.isSettled) return true;
      if (!fields.has(key)) {
        const type = known?.kind === "struct" && Object.hasOwn(known.fields, key) ? known.fields[key] : undefined;
        fields.set(key, new Summary(type, this.depth + 1, this.progress));
        this.isSettled =
          fields.size > Math.max(MAX_FIELDS, known?.kind === "struct" ? Object.keys(known.fields).length : 0);
      }
      fields.get(key)?.add(object[key]);
    }
    return this.keyOrders.add(keys) || fields.size > size;
  }
}
