// Counts the fields of a source's records, so that one which its origin has renamed or dropped is not loaded as nulls.
import { listNames, PipelineError, preview, redact } from "@segmentstream/errors";
import { hasEchoedTokens, nearestName, redactTokens } from "@segmentstream/errors/internal";
import { isRecord } from "@segmentstream/schema/internal";
import { deletedKey } from "@segmentstream/warehouse/internal";
import type { FieldsRead } from "./fields-read.js";

/** A field that this share of the earlier records had is expected. */
const NEARLY_ALL = 0.9;
/** No chance leaves an expected field out of this many records. */
const LARGE_LOAD = 100;
/** After the first of these, one record in the second is counted. All are while an expected field has not been seen. */
const [COUNTED_FIRST, COUNTED_EVERY] = [256, 32];
/** Earlier records weigh at most this much, so that the counts follow a source as it changes. */
const MOST_WEIGHT = 10_000;
/** Keys that are really data, such as ids, would otherwise grow without end. */
const [MOST_NAMES, LONGEST_NAME, MOST_DEPTH] = [1000, 100, 8];

/** The objects at one place of the records, such as `""`, `"address."` or `"lines[]."`: how many, and how many had each name. */
type Tally = { objects: number; readonly names: Map<string, number> };
/** Objects that lack an expected field and have a name that is new, as if a rename had come in the middle of a load. */
type Switched = { objects: number; readonly gone: Set<string>; readonly fresh: Set<string> };
type Stored = [place: string, objects: number, names: [string, number][]][];

export class FieldCensus {
  readonly #earlier: Map<string, Tally>;
  readonly #now = new Map<string, Tally>();
  readonly #expected = new Map<string, readonly string[]>();
  readonly #switched = new Map<string, Switched>();
  /** The expected fields that no record has had yet, by their place. */
  readonly #unseen = new Map<string, Set<string>>();
  #records = 0;
  #names = 0;

  /** `stored` is what `verdict` gave for the load before. */
  constructor(
    private readonly read: FieldsRead,
    stored: string | undefined,
  ) {
    const places: Stored = stored ? JSON.parse(stored) : [];
    this.#earlier = new Map(places.map(([place, objects, names]) => [place, { objects, names: new Map(names) }]));
    for (const [place, objects, names] of places) {
      const expected = names.filter(([name, count]) => count >= objects * NEARLY_ALL && read.has(place, name));
      if (expected.length === 0) continue;
      this.#expected.set(
        place,
        expected.map(([name]) => name),
      );
      this.#unseen.set(place, new Set(this.#expected.get(place)));
    }
  }

  /** Whether any further record could change the verdict, or is needed for the counts. */
  get isWanting(): boolean {
    return this.#records < COUNTED_FIRST || this.#unseen.size > 0;
  }

  readonly add = (record: unknown): void => {
    if (this.isWanting) this.addSampled(record);
    else if (this.#records % COUNTED_EVERY !== 0) this.#records++;
    else this.addSampled(record, COUNTED_EVERY);
  };

  /** Counts a record for certain, as one that stands for `weight`. */
  addSampled(record: unknown, weight = 1): void {
    if (!isRecord(record) || deletedKey(record) || this.read.isDeleted(record)) return;
    this.#records++;
    this.#count(record, "", 0, weight);
  }

  /** Throws if an expected field is gone, unless that `isMeant`. Gives the text to store, or undefined to leave the earlier one. */
  verdict(isMeant: boolean): string | undefined {
    if (this.#records === 0) return undefined;
    const merged = new Map<string, Tally>();
    for (const [place, { objects, names }] of this.#earlier) {
      const weight = Math.min(1, MOST_WEIGHT / objects);
      const loss = this.#lossAt(place);
      if (loss && !isMeant) throw this.#refusal(place, loss);
      const weighed = [...names].map(([name, count]) => [name, loss?.gone.has(name) ? 0 : count * weight] as const);
      merged.set(place, { objects: objects * weight, names: new Map(weighed) });
    }
    // Too few to refuse. Learning from them would hide the rename in the next load.
    if (this.#switched.size > 0 && !isMeant) return undefined;
    for (const [place, { objects, names }] of this.#now) {
      const tally = merged.get(place) ?? { objects: 0, names: new Map() };
      merged.set(place, tally);
      tally.objects += objects;
      for (const [name, count] of names) tally.names.set(name, count + (tally.names.get(name) ?? 0));
    }
    return this.#textOf(merged);
  }

  #count(given: unknown, path: string, depth: number, weight: number): void {
    const value = typeof given === "string" ? parsedOrText(given) : given;
    const place = path && `${path}.`;
    if (value === null || depth > MOST_DEPTH) return;
    if (Array.isArray(value)) for (const item of value) this.#count(item, `${path}[]`, depth + 1, weight);
    // Something else in an object's place has none of its fields.
    if (!isRecord(value) && !this.#expected.has(place)) return;
    const fields = isRecord(value) ? value : {};
    const tally = this.#now.get(place) ?? { objects: 0, names: new Map<string, number>() };
    this.#now.set(place, tally);
    tally.objects += weight;
    for (const name in fields) {
      const inner = fields[name];
      if (inner === undefined) continue;
      const count = tally.names.get(name);
      if (count === undefined && !this.#admit(place, name)) continue;
      tally.names.set(name, (count ?? 0) + weight);
      if (this.read.hasInside(place, name)) this.#count(inner, place + name, depth + 1, weight);
    }
    if (this.#expected.get(place)?.some((name) => fields[name] === undefined)) this.#noteSwitch(place, fields, weight);
  }

  #noteSwitch(place: string, fields: Readonly<Record<string, unknown>>, weight: number): void {
    const fresh = Object.keys(fields).filter((name) => fields[name] !== undefined && this.#isNew(place, name));
    if (fresh.length === 0) return;
    const switched = this.#switched.get(place) ?? { objects: 0, gone: new Set(), fresh: new Set() };
    this.#switched.set(place, switched);
    switched.objects += weight;
    for (const name of this.#expected.get(place) ?? []) if (fields[name] === undefined) switched.gone.add(name);
    for (const name of fresh) if (switched.fresh.size < MOST_NAMES) switched.fresh.add(name);
  }

  /** A field that is read is no other's new name. */
  #isNew(place: string, name: string): boolean {
    return !this.#earlier.get(place)?.names.has(name) && !this.read.has(place, name);
  }

  #admit(place: string, name: string): boolean {
    const unseen = this.#unseen.get(place);
    if (unseen?.delete(name) && unseen.size === 0) this.#unseen.delete(place);
    return this.read.has(place, name) || (name.length <= LONGEST_NAME && this.#names++ < MOST_NAMES);
  }

  #lossAt(place: string): Switched | undefined {
    const [gone, now, switched] = [this.#unseen.get(place), this.#now.get(place), this.#switched.get(place)];
    if (gone && now && (switched || now.objects >= LARGE_LOAD))
      return { objects: now.objects, gone, fresh: switched?.fresh ?? new Set() };
    return switched && switched.objects >= LARGE_LOAD ? switched : undefined;
  }

  #refusal(place: string, { gone, fresh: names }: Switched): PipelineError {
    const [[name = "", ...others], fresh, now] = [gone, [...names], this.#now.get(place) as Tally];
    const spare = fresh.length > 0 ? fresh : [...now.names.keys()].filter((each) => !this.read.has(place, each));
    const near = nearestName(name, spare) ?? (fresh.length === 1 ? fresh[0] : undefined);
    const also = others.length > 0 ? `, or ${listNames(others.map((other) => place + other))}` : "";
    const hint =
      near !== undefined
        ? ` Is it now called ${preview(place + near)}?`
        : fresh.length > 0
          ? ` These names are new: ${listNames(fresh.map((each) => place + each))}.`
          : "";
    return new PipelineError({
      code: "missing_field",
      subject: { column: place + name },
      message: `${this.#unseen.get(place)?.has(name) ? "No record has" : "Many records lack"} ${preview(place + name)}${also}, which nearly all earlier ones had.${hint}`,
      remedy:
        "Read the field by its new name, or drop it from the schema. To load it as null, run once with --allow-empty. The table was not changed.",
    });
  }

  #textOf(tallies: ReadonlyMap<string, Tally>): string {
    let room = MOST_NAMES;
    const round = (count: number) => Math.round(count * 100) / 100;
    const isSecret = (name: string) => redact(name) !== name || (hasEchoedTokens() && redactTokens(name) !== name);
    const stored: Stored = [...tallies].map(([place, { objects, names }]) => [
      place,
      round(objects),
      [...names]
        .filter(([name]) => this.read.has(place, name) || (!isSecret(name) && room-- > 0))
        .map(([name, count]) => [name, round(count)]),
    ]);
    return JSON.stringify(stored);
  }
}

/** A struct may be given as JSON text. */
function parsedOrText(text: string): unknown {
  try {
    return text === "" ? null : /^\s*[[{]/.test(text) ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}
