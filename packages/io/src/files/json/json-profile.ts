import { type Hint, MAX_WAITING, type RejectedRecord } from "../dead-letters/rejected-record.js";
import { fileError } from "../file-error.js";
import type { LocalFile } from "../local-file.js";
import type { ReadSession } from "../read-session.js";
import { Text } from "../text/read-text.js";
import { type Range, writableCopy } from "./blank-records.js";
import { intruderIn, malformedRecord } from "./json-errors.js";
import type { Framing } from "./json-input.js";
import { type JsonRecord, jsonRecords, type Route, routeOf } from "./json-records.js";
import { mayHaveLongNumber } from "./long-numbers.js";
import { NOT_JSON, RecordScreen } from "./record-screen.js";

/** How much of a file an optimistic load knows before it starts. */
export const HEAD_START_BYTES = 2 ** 20;
/** How much text of a file's suspects is held. Past that, its records are taken to fit. */
const MOST_SUSPECT_TEXT = 2 ** 25;

/** A record that may not fit. */
export interface Suspect extends JsonRecord {
  readonly oddKeys: readonly string[];
}

/** What DuckDB would get wrong about a JSON file, or be slow to tell, learnt in one walk of its text. */
export class JsonProfile {
  readonly route: Route;
  readonly framing: Framing;
  readonly hint: Hint;
  readonly screen: RecordScreen;
  hasLongNumber = false;
  hasLoneReturn = false;
  /** The records that are still to be checked. */
  suspects: Suspect[] = [];
  /** The records that give no row, but for any that the source has been given already. */
  readonly rejected: RejectedRecord[] = [];
  /** Where all of those are. */
  readonly leftOut: Range[] = [];
  /** An optimistic load takes what is known from the start of the file. This says whether the rest agreed. */
  isAsItBegan: Promise<boolean> | undefined;
  #copy: Promise<string> | undefined;
  #length = 0;
  #suspectText = 0;
  /** The last character that is not white space. */
  #last: string | undefined;

  /** Unless the file is an array, it has the framing `usual`. */
  static async of(file: LocalFile, usual: Framing, session: ReadSession): Promise<JsonProfile> {
    const original = new Text(file, session);
    const head = await original.head();
    const path = original.isVerbatim ? file.path : await session.scratch.write(original.strings());
    const profile = new JsonProfile(file, new Text({ ...file, path }, session, "utf-8"), head, usual, session);
    const walk = profile.#walk();
    while (!(await walk.next()).done) {
      if (!session.isOptimistic || !profile.#mayLoadNow()) continue;
      profile.isAsItBegan = profile.#agrees(walk).catch(() => false);
      break;
    }
    return profile;
  }

  private constructor(
    readonly file: LocalFile,
    /** That of the file itself, or of a copy in UTF-8. */
    readonly text: Text,
    head: string,
    usual: Framing,
    private readonly session: ReadSession,
  ) {
    this.route = routeOf(head, usual === "newline_delimited", session.options.records);
    this.framing = this.route?.[0] === null ? "array" : usual;
    this.hint = { format: this.route ? "json" : "jsonl" };
    this.screen = new RecordScreen(!this.route, session);
  }

  /** Whether DuckDB can read the text as it is. It takes a file of one byte for an empty one. */
  get isTidy(): boolean {
    return this.#length !== 1 && !this.hasLongNumber && !this.hasLoneReturn;
  }

  /** A copy of the text that may be changed. */
  copy(): Promise<string> {
    const { path } = this.text.file;
    this.#copy ??= path === this.file.path ? writableCopy(path, this.session.scratch.newPath()) : Promise.resolve(path);
    return this.#copy;
  }

  reject({ raw, line, record, offset }: JsonRecord, why: Omit<RejectedRecord, keyof JsonRecord>): void {
    this.rejected.push({ ...why, raw, line, record });
    this.leftOut.push({ record, start: offset, length: Buffer.byteLength(raw) });
  }

  #mayLoadNow(): boolean {
    const fields = [...this.screen.fields.values()];
    return this.#length > HEAD_START_BYTES && this.isTidy && fields.every(({ length }) => length === 1);
  }

  async #agrees(walk: AsyncIterable<void>): Promise<boolean> {
    const { screen } = this;
    const known = () => JSON.stringify([[...screen.fields.values()].flat().map(({ path }) => path), screen.plainKeys]);
    const before = known();
    for await (const _ of walk) if (!this.session.isOptimistic) return false;
    return this.isTidy && known() === before;
  }

  /** Yields after each slice of the text. */
  async *#walk(): AsyncGenerator<void> {
    const { text, screen, session, framing } = this;
    // Records that are wanted whole have no fields to find.
    if (session.raw && !session.filtersBadRecords) for await (const _ of this.#slices());
    else {
      const watched = { file: text.file, strings: () => this.#slices() };
      for await (const page of jsonRecords(watched, this.route, screen.skip)) {
        for (const record of page) {
          const flaw = this.#take(record);
          if (flaw) throw await malformedRecord(flaw, record, text, !this.route);
        }
        if (this.rejected.length > MAX_WAITING && this.file === session.next)
          for (const rejected of this.rejected.splice(0)) session.reject(this.file, this.hint, rejected);
        yield;
      }
    }
    // DuckDB accepts an array that is cut off after a comma.
    if (framing === "array" ? this.#last !== "]" : framing === "unstructured" && this.#last === undefined) {
      const what = this.#last === undefined ? "it is empty." : "its array does not end with a closing bracket.";
      const remedy = "Check that the file was saved whole.";
      throw (await intruderIn(text)) ?? fileError(text.file, { code: "invalid_file", what, remedy });
    }
  }

  async *#slices(): AsyncGenerator<string> {
    for await (const slice of this.text.strings()) {
      this.#length += slice.length;
      this.#last = slice.trimEnd().at(-1) ?? this.#last;
      this.hasLoneReturn ||= this.framing === "newline_delimited" && slice.includes("\r") && /\r(?!\n)/.test(slice);
      yield slice;
      this.hasLongNumber ||= (this.session.raw || this.screen.readsDigits) && mayHaveLongNumber(slice);
    }
  }

  /** Gives the record's flaw if that is the whole file's. */
  #take(record: JsonRecord): string | undefined {
    const { screen, session } = this;
    const verdict = screen.take(record.raw);
    if (!verdict) {
      this.hasLongNumber ||= screen.readsDigits && mayHaveLongNumber(record.raw);
      return undefined;
    }
    // A copy, since a slice would keep its whole string.
    const kept = { ...record, raw: ` ${record.raw}`.slice(1) };
    if ("oddKeys" in verdict) {
      this.suspects.push({ ...kept, ...verdict });
      this.#suspectText += kept.raw.length;
      screen.seeksSuspects = this.#suspectText < MOST_SUSPECT_TEXT;
      return undefined;
    }
    // Only in JSON Lines may a record be broken: elsewhere nothing tells where it ends.
    if (!(session.mayReject || session.filtersBadRecords) || (this.route && verdict.flaw === NOT_JSON))
      return verdict.flaw;
    this.reject(kept, { reason: verdict.flaw });
    return undefined;
  }
}
