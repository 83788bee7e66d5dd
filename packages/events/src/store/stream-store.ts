import { hash, randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { makeStateFolder, syncFolder } from "@segmentstream/runtime/internal/state-files";
import { historyOf } from "../contract/additive.js";
import type { SchemaSnapshot } from "../contract/fields.js";
import { isKey } from "../contract/names.js";
import { namesIn, readDocument, storeFailed, writeDocument, writeDurably } from "./files.js";

export interface Pause {
  /** `removed`: a collector was started without the stream. */
  readonly reason: "paused" | "removed";
  readonly at: string;
}

export interface IssuedKey {
  readonly sha256: string;
  readonly at: string;
}

const PROBE_BYTES = 65_536;

/** A key is random and long, so a plain hash hides it. */
export const hashKey = (key: string): string => hash("sha256", key);

export const eventsFolder = (stateDir: string): string => resolve(stateDir, "events");

/** What is kept on disk about a stream. Each fact has a file of its own, so that no two writers need a lock. */
export class StreamStore {
  readonly folder: string;
  readonly log: string;
  /** Events that the warehouse refused, a file each. */
  readonly setAside: string;
  /** Copies of segments that had unreadable bytes. */
  readonly damaged: string;

  constructor(
    readonly stateDir: string,
    readonly key: string,
  ) {
    this.folder = join(eventsFolder(stateDir), key);
    this.log = join(this.folder, "log");
    this.setAside = join(this.folder, "set-aside");
    this.damaged = join(this.folder, "damaged");
  }

  static all(stateDir: string): StreamStore[] {
    return namesIn(eventsFolder(stateDir))
      .filter(isKey)
      .map((key) => new StreamStore(stateDir, key));
  }

  create(): void {
    try {
      makeStateFolder(this.stateDir, this.log, { durable: true });
    } catch (error) {
      throw storeFailed(this.log, error);
    }
  }

  /** Throws unless the log's folder has room for a few events. */
  probe(): void {
    const file = join(this.log, "probe");
    writeDurably(this.stateDir, file, randomBytes(PROBE_BYTES));
    rmSync(file, { force: true });
  }

  issuedKey(): IssuedKey | undefined {
    return readDocument(join(this.folder, "key.json"));
  }

  rotateKey(): string {
    const key = `wk_${randomBytes(24).toString("base64url")}`;
    writeDocument(this.stateDir, join(this.folder, "key.json"), { sha256: hashKey(key), at: new Date().toISOString() });
    return key;
  }

  pause(): Pause | undefined {
    return readDocument(join(this.folder, "paused.json"));
  }

  setPause(reason: Pause["reason"]): void {
    if (!this.pause())
      writeDocument(this.stateDir, join(this.folder, "paused.json"), { reason, at: new Date().toISOString() });
  }

  resume(): void {
    if (!this.pause()) return;
    rmSync(join(this.folder, "paused.json"), { force: true });
    syncFolder(this.folder);
  }

  /** Every version that the stream has ever had. */
  history(): SchemaSnapshot[] {
    const folder = join(this.folder, "schemas");
    const names = namesIn(folder).filter((name) => name.endsWith(".json"));
    return historyOf(names.flatMap((name) => readDocument<SchemaSnapshot>(join(folder, name)) ?? []));
  }

  /** Adds versions to the history. Throws, and adds none, unless they all keep to it. */
  record(schemas: readonly SchemaSnapshot[]): SchemaSnapshot[] {
    const known = this.history();
    const all = historyOf(known, schemas);
    for (const schema of all.filter((each) => !known.includes(each)))
      writeDocument(this.stateDir, join(this.folder, "schemas", `${schema.name}.${schema.version}.json`), schema);
    return all;
  }
}
