// A Parquet file ends with its metadata in Thrift's compact protocol, the length of that, and four magic bytes. One small
// edit is made to it here, for which values only have to be skipped.
import { constants } from "node:fs";
import { chmod, copyFile, open } from "node:fs/promises";

const TAIL_BYTES = 8;
const SCHEMA_FIELD = 2;
/** In an element of the schema, the fields from here on say what its bytes mean. */
const FIRST_ANNOTATION_FIELD = 6;

const TYPE = { true: 1, false: 2, byte: 3, double: 7, binary: 8, list: 9, set: 10, struct: 12 } as const;

/** Copies a file, leaving some elements of its schema with no logical type, so that they are read as their bytes. */
export async function copyWithoutAnnotations(from: string, to: string, elements: ReadonlySet<number>): Promise<void> {
  await copyFile(from, to, constants.COPYFILE_FICLONE);
  await chmod(to, 0o600);
  const file = await open(to, "r+");
  try {
    const read = async (length: number, at: number) => (await file.read(Buffer.alloc(length), 0, length, at)).buffer;
    const end = (await file.stat()).size - TAIL_BYTES;
    const tail = await read(TAIL_BYTES, end);
    const start = end - tail.readUInt32LE();
    const footer = withoutAnnotations(await read(end - start, start), elements);
    tail.writeUInt32LE(footer.length);
    await file.truncate(start);
    await file.writev([footer, tail], start);
  } finally {
    await file.close();
  }
}

function withoutAnnotations(footer: Buffer, elements: ReadonlySet<number>): Buffer {
  const reader = new ThriftReader(footer);
  for (const { id, type } of reader.fields()) {
    if (id === SCHEMA_FIELD) break;
    reader.skip(type);
  }
  const kept: Buffer[] = [];
  let keptFrom = 0;
  for (let element = 0, { size } = reader.list(); element < size; element++) {
    let cut: number | undefined;
    for (const { id, type, start } of reader.fields()) {
      if (id >= FIRST_ANNOTATION_FIELD) cut ??= start;
      reader.skip(type);
    }
    if (cut === undefined || !elements.has(element)) continue;
    kept.push(footer.subarray(keptFrom, cut));
    // The byte that ends the element stays.
    keptFrom = reader.at - 1;
  }
  return Buffer.concat([...kept, footer.subarray(keptFrom)]);
}

class ThriftReader {
  at = 0;

  constructor(private readonly bytes: Buffer) {}

  /** The fields of a struct. The caller reads or skips the value of each. */
  *fields(): Generator<{ id: number; type: number; start: number }> {
    for (let id = 0; ; ) {
      const [start, header] = [this.at, this.#byte()];
      if (header === 0) return;
      id = header >> 4 === 0 ? this.#varint() / 2 : id + (header >> 4);
      yield { id, type: header & 15, start };
    }
  }

  list(): { size: number; type: number } {
    const header = this.#byte();
    return { size: header >> 4 === 15 ? this.#varint() : header >> 4, type: header & 15 };
  }

  skip(type: number): void {
    if (type === TYPE.struct) for (const field of this.fields()) this.skip(field.type);
    else if (type === TYPE.list || type === TYPE.set) {
      const { size, type: item } = this.list();
      // A boolean has a byte of its own only in a list.
      for (let index = 0; index < size; index++) this.skip(Math.max(item, TYPE.byte));
    } else if (type === TYPE.binary) {
      const length = this.#varint();
      this.at += length;
    } else if (type === TYPE.byte) this.at += 1;
    else if (type === TYPE.double) this.at += 8;
    else if (type !== TYPE.true && type !== TYPE.false) this.#varint();
  }

  #byte(): number {
    return this.bytes.readUInt8(this.at++);
  }

  #varint(): number {
    for (let [value, weight] = [0, 1]; ; weight *= 128) {
      const byte = this.#byte();
      value += (byte & 127) * weight;
      if (byte < 128) return value;
    }
  }
}
