import type { Problem } from "@segmentstream/errors";
import type { Json } from "@segmentstream/schema";

/** Access to an outside system, such as those of `@segmentstream/connections`. Making one does no I/O. */
export interface Connection<Key extends string = string, Client = unknown> {
  /** Its name in `connections`. */
  readonly key: Key;
  /** For the manifest: deterministic, and free of secrets. */
  describe(): Json;
  /** What is wrong with it, for `validate`. It does no I/O. */
  problems?(): readonly Problem[];
  /** Called for each attempt. The client should do no I/O until it is used, and stop when the signal aborts. */
  open(options: {
    /** The target's local state, where secrets may be kept. */
    readonly stateDir: string;
    readonly signal: AbortSignal;
    readonly log: (message: string) => void;
  }): Client;
}

/** What `connection()` adds to a builder's state. */
export interface Connected<Key extends string, Client> {
  readonly connections: { readonly [Name in Key]: Client };
}

/** A connection that a pipeline has, and where. */
export interface ListedConnection {
  readonly connection: Connection;
  /** The sources, tasks and exports that use it. */
  readonly assets: readonly string[];
  /** What a run gives to its `open`. */
  readonly stateDir: string;
}
