import type { PipelineError } from "@segmentstream/errors";
import type { Schema } from "@segmentstream/schema";
import type { RowStream } from "../../contract/change.js";
import type { FoundType } from "./sql/found-types.js";

// A Postgres that is not the warehouse, as a reader or a destination sees it. No type of the driver may appear here.

export interface LinkOptions {
  /** What needs the driver, such as `postgres()`. */
  readonly needer: string;
  /** The server and the database, without the user and the password. */
  readonly location: string;
  /** The name of its connections on the server. */
  readonly holder: string;
  /** Whether they are for logical replication. */
  readonly replicates?: boolean | undefined;
  /** Classifies a failure of the driver. */
  explain(error: unknown): PipelineError;
  /** Why a server will not do, if so. Before version 14 none of our settings has been made. */
  refuse(server: { version: string; isRecent: boolean; encoding: string }): PipelineError | undefined;
}

/** Both directions of a `START_REPLICATION`. */
export interface Duplex {
  /** Settles when the command is over. */
  readonly ended: Promise<unknown>;
  send(message: Buffer): void;
  /** Holds the server back. Messages that have already arrived are still given. */
  pause(): void;
  resume(): void;
  /** Asks the server to end the command, once it has read what was sent. */
  end(): void;
}

/** One connection, in UTC and ISO style. Its statements stop when its signal aborts, and closing it rolls back. */
export interface PostgresLink {
  /** `more` goes in the same round trip. */
  begin(more?: string): Promise<void>;
  commit(): Promise<void>;
  run(sql: string): Promise<number>;
  all(sql: string): Promise<Record<string, unknown>[]>;
  /** The columns of one `SELECT`, without running it. */
  columnsOf(sql: string): Promise<{ readonly name: string; readonly type: FoundType }[]>;
  /** Validates rows, and copies them into a table that has the warehouse's types. */
  copyIn(table: string, schema: Schema, rows: RowStream): Promise<number>;
  copyOut(sql: string): AsyncIterable<Buffer>;
  /** The driver reuses a message's bytes once `onMessage` has returned. */
  copyBoth(sql: string, onMessage: (message: Buffer) => void): Duplex;
  close(): Promise<void>;
}
