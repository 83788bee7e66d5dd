// Rows as a few flat arrays. A million objects that outlive their page cost the garbage collector more than loading them does.
import { deletedKey, deletion, isRecord, type SeenValues } from "@segmentstream/schema/internal";

// An enum, since the bundler puts its values in place and would make variables of constants.
enum Tag {
  Null,
  Undefined,
  False,
  True,
  Number,
  Text,
  Date,
  Array,
  Record,
  Deletion,
  Other,
}
/** What lies deeper is refused when it is loaded, and may be a cycle. */
const MOST_DEPTH = 128;
/** Compiling pays only for keys that many records share. */
const COMPILED_FROM = 64;

/** Each value is a tag and a number: itself, a length, or the index of a record's keys. */
export interface PackedRows {
  readonly count: number;
  readonly tags: Uint8Array;
  readonly numbers: Float64Array;
  readonly text: string;
  readonly shapes: readonly (readonly string[])[];
  readonly others: readonly unknown[];
}

/** The keys that a record has had so far. */
class Shape {
  index = -1;
  #lastKey: string | undefined;
  #last: Shape | undefined;
  #next: Map<string, Shape> | undefined;

  constructor(readonly before?: { readonly shape: Shape; readonly key: string }) {}

  with(key: string): Shape {
    if (key === this.#lastKey) return this.#last as Shape;
    this.#next ??= new Map();
    this.#last = this.#next.get(key) ?? new Shape({ shape: this, key });
    this.#next.set(key, this.#last);
    this.#lastKey = key;
    return this.#last;
  }

  get keys(): string[] {
    const keys: string[] = [];
    for (let { before } = this as Shape; before; before = before.shape.before) keys.push(before.key);
    return keys.reverse();
  }
}

/** Its fields are public for the sake of compiled code. */
export class RowPacker {
  count = 0;
  /** Whether a page would come back from a file as it is. An instance of a class would not. */
  isPlain = true;
  size = 0;
  tags: Uint8Array = new Uint8Array(256);
  numbers: Float64Array = new Float64Array(256);
  text = "";
  #otherBytes = 0;
  #shapes: (readonly string[])[] = [];
  #others: unknown[] = [];
  #root = new Shape();
  /** For the keys that began the first full page, which most rows share. They are the first of each later page's shapes. */
  #usual: { readonly keys: readonly string[]; readonly put: QuickPut } | undefined;

  /** `seen` is shown each row. */
  constructor(private readonly seen?: SeenValues) {}

  get bytes(): number {
    return this.size * 9 + this.text.length + this.#otherBytes;
  }

  add(row: unknown): void {
    this.count++;
    if (this.#usual?.put(row, this)) return;
    this.seen?.addRow(row);
    this.put(row, 0);
  }

  /** Gives the rows so far, and forgets them. */
  take(): PackedRows {
    // Has V8 join its parts, which can then be collected.
    Number(this.text);
    const [tags, numbers] = [this.tags.slice(0, this.size), this.numbers.slice(0, this.size)];
    const page = { count: this.count, tags, numbers, text: this.text, shapes: this.#shapes, others: this.#others };
    const keys = tags[0] === Tag.Record && this.count >= COMPILED_FROM && this.#shapes[numbers[0] as number];
    if (keys) this.#usual ??= { keys, put: compilePut(keys, this.seen) };
    [this.count, this.size, this.#otherBytes, this.isPlain] = [0, 0, 0, true];
    [this.text, this.#shapes, this.#others, this.#root] = ["", this.#usual ? [this.#usual.keys] : [], [], new Shape()];
    return page;
  }

  push(tag: number, number: number): void {
    if (this.size === this.tags.length) this.#grow();
    this.tags[this.size] = tag;
    this.numbers[this.size++] = number;
  }

  #grow(): void {
    const [tags, numbers] = [new Uint8Array(this.size * 2), new Float64Array(this.size * 2)];
    tags.set(this.tags);
    numbers.set(this.numbers);
    [this.tags, this.numbers] = [tags, numbers];
  }

  put(value: unknown, depth: number): void {
    if (typeof value === "number") this.push(Tag.Number, value);
    else if (typeof value === "string") this.putText(value);
    else if (typeof value === "boolean") this.push(value ? Tag.True : Tag.False, 0);
    else if (value === null) this.push(Tag.Null, 0);
    else if (value === undefined) this.push(Tag.Undefined, 0);
    else if (typeof value === "object" && depth <= MOST_DEPTH) this.#putObject(value, depth);
    else this.#keep(value, typeof value === "bigint");
  }

  putText(text: string): void {
    this.push(Tag.Text, text.length);
    this.text += text;
  }

  #putObject(value: object, depth: number): void {
    if (value instanceof Date) this.push(Tag.Date, value.getTime());
    else if (Array.isArray(value)) {
      this.push(Tag.Array, value.length);
      for (let index = 0; index < value.length; index++) this.put(value[index], depth + 1);
    } else if (value.constructor === Object || isData(value)) this.#putRecord(value as Record<string, unknown>, depth);
    else if (value instanceof Uint8Array) {
      this.#keep(Uint8Array.from(value), true);
      this.#otherBytes += value.length;
    } else if (deletedKey(value)) {
      this.push(Tag.Deletion, 0);
      this.put(deletedKey(value), depth + 1);
    } else this.#keep(value, false);
  }

  #putRecord(record: Record<string, unknown>, depth: number): void {
    const at = this.size;
    this.push(Tag.Record, 0);
    let shape = this.#root;
    for (const key in record) {
      shape = shape.with(key);
      const value = record[key];
      // Spares most values a call, which would box a number.
      if (typeof value === "number") this.push(Tag.Number, value);
      else if (typeof value === "string") this.putText(value);
      else this.put(value, depth + 1);
    }
    if (shape.index < 0) shape.index = this.#shapes.push(shape.keys) - 1;
    this.numbers[at] = shape.index;
  }

  #keep(value: unknown, isPlain: boolean): void {
    this.push(Tag.Other, this.#others.push(value) - 1);
    this.isPlain &&= isPlain;
  }
}

/** Gives false, and does nothing, unless the row has just these keys. */
type QuickPut = (row: unknown, packer: RowPacker) => boolean;

/** A loop over the keys would look each up, and box each number. Names enter the code only as JSON strings. */
function compilePut(keys: readonly string[], seen: SeenValues | undefined): QuickPut {
  const puts = keys.map(
    (key, index) => `value = row[${JSON.stringify(key)}];
      seen${index}?.add(value);
      if (typeof value === "number") to.push(${Tag.Number}, value);
      else if (typeof value === "string") to.putText(value);
      else to.put(value, 1);`,
  );
  const body = `const [${keys.map((_, index) => `seen${index}`)}] = fields;
    return (row, to) => {
      if (row?.constructor !== Object) return false;
      let count = 0, value;
      for (const key in row) if (key !== keys[count++]) return false;
      if (count !== keys.length) return false;
      to.push(${Tag.Record}, 0);
      ${puts.join("\n")}
      return true;
    };`;
  return new Function("keys", "fields", body)(
    keys,
    keys.map((key) => seen?.fields?.get(key)),
  );
}

/** Whether an object is nothing but its fields, as the rows of some drivers are although they have a class. */
function isData(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  if (prototype === null || prototype === Object.prototype) return true;
  const isBare = Object.getPrototypeOf(prototype) === Object.prototype && Reflect.ownKeys(prototype).length <= 1;
  return isBare && isRecord(value) && !deletedKey(value);
}

type Maker = (unpacker: RowUnpacker) => object;

export class RowUnpacker {
  /** By their keys. */
  readonly #compiled = new Map<string, Maker>();
  page!: PackedRows;
  #makers: (Maker | undefined)[] = [];
  #uses: number[] = [];
  at = 0;
  #textAt = 0;

  rowsOf(page: PackedRows): object[] {
    [this.page, this.at, this.#textAt] = [page, 0, 0];
    this.#makers = page.shapes.map((keys) => this.#compiled.get(JSON.stringify(keys)));
    this.#uses = page.shapes.map(() => 0);
    const rows: object[] = [];
    while (rows.length < page.count) rows.push(this.next() as object);
    return rows;
  }

  next(): unknown {
    const page = this.page;
    const number = page.numbers[this.at] as number;
    const tag = page.tags[this.at++];
    if (tag === Tag.Number) return number;
    if (tag === Tag.Text) {
      this.#textAt += number;
      return page.text.slice(this.#textAt - number, this.#textAt);
    }
    if (tag === Tag.Record) return this.#makers[number]?.(this) ?? this.#record(number);
    if (tag === Tag.Date) return new Date(number);
    if (tag === Tag.Array) {
      const items: unknown[] = [];
      while (items.length < number) items.push(this.next());
      return items;
    }
    if (tag === Tag.Deletion) return deletion(this.next() as object);
    if (tag === Tag.Other) return page.others[number];
    return tag === Tag.Null ? null : tag === Tag.Undefined ? undefined : tag === Tag.True;
  }

  #record(shape: number): object {
    const keys = this.page.shapes[shape] as readonly string[];
    if (++(this.#uses[shape] as number) === COMPILED_FROM) {
      // A literal is several times as fast as adding keys. In one, only a computed `__proto__` is a key.
      const fields = keys.map(
        (key) =>
          `${key === "__proto__" ? '["__proto__"]' : JSON.stringify(key)}: tags[from.at] === ${Tag.Number} ? numbers[from.at++] : from.next()`,
      );
      this.#makers[shape] = new Function("from", `const { tags, numbers } = from.page; return { ${fields} };`) as Maker;
      this.#compiled.set(JSON.stringify(keys), this.#makers[shape]);
    }
    return Object.fromEntries(keys.map((key) => [key, this.next()]));
  }
}
