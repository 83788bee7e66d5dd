import type { Schema } from "@segmentstream/schema";
import type { Log } from "./context.js";
import type { Destination, Outgoing } from "./destination.js";

/** Where a run's exports go in place of their destinations: `toFolder()` from `@segmentstream/io/files`. */
export interface RunOutput {
  /** Such as a folder's path. The run's record and log name it. */
  readonly location: string;
  /**
   * What takes the rows of `real`, which it must not open. `name` is the asset's, or `asset/route-2` if that has several routes.
   * `routes` has the names of them all.
   */
  standIn(real: Pick<Destination, "describe" | "place">, name: string, routes?: readonly string[]): Destination;
}

/** Where a query's rows go: `toSingleFile()` from `@segmentstream/io/files`. */
export interface QueryOutput {
  /** The absolute path that it writes. No source may read it. */
  readonly place: string;
  /** Called before the query runs. It throws if `write` would be refused. */
  check(): Promise<void>;
  /** Makes the rows visible, all or none. */
  write(
    data: Pick<Outgoing, "count" | "saveAsParquet">,
    context: { readonly schema: Schema; readonly log: Log; readonly signal: AbortSignal },
  ): Promise<void>;
}
