import { PipelineError } from "@segmentstream/errors";
import type { Table } from "../read/relation.js";
import type { Cell } from "../read/row-maker.js";

// Version 1 of the protocol. The library for it passes values through the driver's global parsers, which lose digits.

/** A change to one row. An insert has no `before`, nor has an update that kept its key; a delete has no `after`. */
export interface RowChange {
  readonly kind: "insert" | "update" | "delete";
  /** The replica identity's columns. The others are null. */
  readonly before: Cell[] | undefined;
  readonly after: Cell[] | undefined;
  readonly bytes: number;
}

export type Message =
  | RowChange
  | { readonly kind: "truncate" }
  /** It comes before the first change to each partition. */
  | { readonly kind: "partition"; readonly id: string }
  /** `lsn` is where its commit record begins. */
  | { readonly kind: "begin"; readonly lsn: bigint; readonly xid: number }
  /** `lsn` is where that record ends. */
  | { readonly kind: "commit"; readonly lsn: bigint }
  /** Every transaction that committed before `lsn` has been sent. */
  | { readonly kind: "progress"; readonly lsn: bigint };

const ROW_KINDS = { I: "insert", U: "update", D: "delete" } as const;
const [TEXT, NULL, NEW_ROW] = Buffer.from("tnN");

/** Reads the messages about one table, and of its rows only some columns. */
export class Pgoutput {
  /** For each column that the server sends, its index among the wanted ones, or -1. */
  #places: number[] = [];
  #at = 0;
  /** Whether the last message described the table. One about a partition follows that at once. */
  #isDescribed = false;
  readonly #oid: number;

  constructor(
    private readonly table: Table,
    private readonly wanted: readonly string[],
    private readonly key: readonly string[],
  ) {
    this.#oid = Number(table.oid);
  }

  /** Gives nothing for a message that changes no row of the table. */
  read(bytes: Buffer): Message | undefined {
    const tag = String.fromCharCode(bytes[0] as number);
    const wasDescribed = this.#isDescribed;
    // The types of a relation's columns come before it.
    if (tag !== "Y") this.#isDescribed = tag === "R" && bytes.readUInt32BE(1) === this.#oid;
    switch (tag) {
      case "B":
        return { kind: "begin", lsn: bytes.readBigUInt64BE(1), xid: bytes.readUInt32BE(17) };
      case "C":
        return { kind: "commit", lsn: bytes.readBigUInt64BE(10) };
      case "R":
        if (this.#isDescribed) this.#relation(bytes);
        else if (wasDescribed) return { kind: "partition", id: String(bytes.readUInt32BE(1)) };
        return undefined;
      case "I":
      case "U":
      case "D": {
        if (bytes.readUInt32BE(1) !== this.#oid) return undefined;
        this.#at = 5;
        const before = bytes[5] === NEW_ROW ? undefined : this.#tuple(bytes);
        const after = tag === "D" ? undefined : this.#tuple(bytes);
        return { kind: ROW_KINDS[tag], before, after, bytes: bytes.length };
      }
      case "T": {
        const oids = Array.from({ length: bytes.readUInt32BE(1) }, (_, index) => bytes.readUInt32BE(6 + index * 4));
        return oids.includes(this.#oid) ? { kind: "truncate" } : undefined;
      }
      default:
        return undefined;
    }
  }

  /** The table's columns as they were when the following changes were made. */
  #relation(bytes: Buffer): void {
    const afterText = (from: number) => bytes.indexOf(0, from) + 1;
    // Past the schema, the name and the kind of identity.
    let at = afterText(afterText(5)) + 1;
    const count = bytes.readUInt16BE(at);
    const columns: { name: string; identifies: boolean }[] = [];
    // Each is a flag, a name, a type and its modifier.
    for (at += 2; columns.length < count; at = afterText(at + 1) + 8)
      columns.push({ name: bytes.toString("utf8", at + 1, afterText(at + 1) - 1), identifies: bytes[at] === 1 });
    this.#places = columns.map(({ name }) => this.wanted.indexOf(name));

    const lacking = this.wanted.find((name) => {
      const sent = columns.find((column) => column.name === name);
      return !sent || (this.key.includes(name) && !sent.identifies);
    });
    if (lacking === undefined) return;
    throw new PipelineError({
      code: "changes_unusable",
      subject: { table: this.table.label, column: lacking },
      message: `Some changes to ${this.table.label} were made while "${lacking}" had another name, or was no part of its replica identity.`,
      remedy: "Copy the table again, with --full-refresh --yes.",
    });
  }

  #tuple(bytes: Buffer): Cell[] {
    const cells: Cell[] = new Array(this.wanted.length).fill(undefined);
    // Past the mark of the old or new row, and the number of columns.
    let at = this.#at + 3;
    for (const place of this.#places) {
      const form = bytes[at++];
      const end = form === TEXT ? at + 4 + bytes.readUInt32BE(at) : at;
      // The third form is a large value that has not changed.
      if (place >= 0)
        cells[place] = form === TEXT ? bytes.toString("utf8", at + 4, end) : form === NULL ? null : undefined;
      at = end;
    }
    this.#at = at;
    return cells;
  }
}
