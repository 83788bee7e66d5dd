import { didYouMean, listNames, PipelineError, type Problem, preview } from "@segmentstream/errors";
import type { Duration } from "@segmentstream/runtime";
import type { Warehouse } from "@segmentstream/warehouse";
import { historyOf } from "./contract/additive.js";
import { definitionsOf, tableProblems } from "./contract/declared.js";
import type { EventStream, StreamDefinition } from "./contract/event-stream.js";
import type { SchemaSnapshot } from "./contract/fields.js";
import { UsageError } from "./contract/names.js";
import { readSharedHistory } from "./deliver/shared-history.js";
import { StreamStore } from "./store/stream-store.js";

/** Streams, and where their events go. A pipeline's `locate()` gives its own `warehouse` and `stateDir`. */
export interface StreamsPlace {
  readonly streams: readonly EventStream[];
  readonly warehouse: Warehouse;
  /** The folder of local state. It holds the log, so it must be on a disk that lasts. */
  readonly stateDir: string;
  /** How long the ledger keeps the rows of deliveries that later ones have superseded. Default: `"30d"`. */
  readonly retention?: { readonly ledger?: Duration | "forever" | undefined } | undefined;
}

export interface WaitingOptions {
  /** How long to wait for another holder of the warehouse. Default: `"30s"`. */
  readonly wait?: Duration;
  readonly onWait?: (holder: string) => void;
  readonly signal?: AbortSignal;
}

/** A stream that the code declares, that the state folder remembers, or both. */
export interface KnownStream {
  readonly store: StreamStore;
  readonly definition: StreamDefinition | undefined;
}

const CONSULT_MS = 3000;

export function knownStreams({ streams, stateDir }: StreamsPlace): KnownStream[] {
  const declared = definitionsOf(streams).map((definition) => ({
    definition,
    store: new StreamStore(stateDir, definition.key),
  }));
  const removed = StreamStore.all(stateDir).filter(({ key }) => !declared.some(({ store }) => store.key === key));
  return [...declared, ...removed.map((store) => ({ store, definition: undefined }))];
}

export function findStream(known: readonly KnownStream[], key: string): KnownStream {
  const found = known.find(({ store }) => store.key === key);
  if (found) return found;
  const keys = known.map(({ store }) => store.key);
  throw new UsageError({
    code: "unknown_stream",
    message: `There is no stream ${preview(key)}.${didYouMean(key, keys)}`,
    remedy: `The streams are ${listNames(keys)}.`,
  });
}

/** Every reason why a collector would not start, as far as the code and the state folder tell. It changes nothing. */
export const validateStreams = (place: StreamsPlace): Problem[] =>
  problemsOf(knownStreams(place), place.warehouse, new Map());

function problemsOf(
  known: readonly KnownStream[],
  warehouse: Warehouse,
  shared: ReadonlyMap<string, SchemaSnapshot[]>,
): Problem[] {
  const problems: Problem[] = [];
  const histories = known.map(({ store, definition }) => {
    const { key } = store;
    try {
      return { key, schemas: historyOf(store.history(), shared.get(key) ?? [], definition?.schemas ?? []) };
    } catch (error) {
      if (!PipelineError.is(error) || error.code !== "incompatible_contract") throw error;
      problems.push({
        ...error.toJSON(),
        subject: { ...error.subject, stream: key },
        message: `In stream "${key}", ${error.message}`,
      });
      return { key, schemas: [] };
    }
  });
  return [...problems, ...tableProblems(histories, warehouse)];
}

/** Adds the declared schemas to their streams' histories for good, or throws and adds none. */
export async function registerStreams(place: StreamsPlace): Promise<KnownStream[]> {
  const known = knownStreams(place);
  const changed = known.filter(({ store, definition }) => {
    const hashes = store.history().map(({ hash }) => hash);
    return definition?.schemas.some(({ hash }) => !hashes.includes(hash));
  });
  const shared = await consultWarehouse(
    place,
    changed.map(({ store }) => store.key),
  );
  const [problem, ...others] = problemsOf(known, place.warehouse, shared);
  if (problem)
    throw new UsageError({ ...problem, message: [problem, ...others].map(({ message }) => message).join("\n") });
  for (const { store, definition } of known) {
    store.create();
    store.record([...(shared.get(store.key) ?? []), ...(definition?.schemas ?? [])]);
  }
  return known;
}

/** A collector must start while the warehouse is down. Its first delivery then compares the histories. */
async function consultWarehouse(
  { warehouse, stateDir }: StreamsPlace,
  keys: readonly string[],
): Promise<Map<string, SchemaSnapshot[]>> {
  const shared = new Map<string, SchemaSnapshot[]>();
  if (keys.length === 0) return shared;
  const signal = AbortSignal.timeout(CONSULT_MS * 3);
  try {
    const handle = await warehouse.open({
      access: "read",
      holder: "a collector that is starting",
      waitMs: CONSULT_MS,
      stateDir,
      signal,
    });
    try {
      for (const key of keys) shared.set(key, await readSharedHistory({ warehouse, handle, signal }, key));
    } finally {
      await handle.close();
    }
  } catch (error) {
    if (!PipelineError.is(error) && !signal.aborted) throw error;
  }
  return shared;
}
