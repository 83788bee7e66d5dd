import { setTimeout as sleep } from "node:timers/promises";
import type { PipelineError } from "@segmentstream/errors";
import { toMilliseconds } from "@segmentstream/runtime";
import { tableLabel } from "@segmentstream/warehouse/internal";
import { readActivity, type StreamActivity } from "./activity.js";
import { ACCESS_CACHE_MS } from "./collect/access-check.js";
import { lastAddress } from "./collect/address.js";
import { newestOf } from "./contract/additive.js";
import { inBronze } from "./contract/declared.js";
import { rawTableName, UsageError, viewName } from "./contract/names.js";
import { flushStream } from "./deliver/flush-stream.js";
import { backlogOf, listSegments } from "./log/segments.js";
import {
  findStream,
  type KnownStream,
  knownStreams,
  registerStreams,
  type StreamsPlace,
  type WaitingOptions,
} from "./place.js";
import type { StreamStore } from "./store/stream-store.js";

export interface StreamStatus {
  readonly key: string;
  /** `removed`: the code no longer declares it. */
  readonly state: "active" | "paused" | "removed";
  /** Whether it is paused because it was once removed. */
  readonly wasRemoved: boolean;
  /** Where to `POST`: a URL if a collector is listening, else its path. */
  readonly endpoint: string;
  /** When its write key was issued. Null if none has been. */
  readonly keyIssuedAt: string | null;
  readonly maxBodyBytes: number | null;
  readonly retentionDays: number | null;
  readonly table: string;
  readonly views: readonly string[];
  /** Every version that it declares or has ever had. */
  readonly schemas: readonly {
    readonly name: string;
    readonly version: number;
    readonly hash: string;
    readonly active: boolean;
  }[];
  /** Of the log, which waits for delivery. */
  readonly backlogBytes: number;
  /** How many events the warehouse has refused. */
  readonly setAside: number;
}

export interface FlushResult {
  readonly key: string;
  readonly delivered: number;
  /** How many events the warehouse still refuses. */
  readonly setAside: number;
}

export interface FlushOptions extends WaitingOptions {
  /** Default: every stream, removed ones too. */
  readonly stream?: string;
  readonly onWarning?: (problem: PipelineError) => void;
}

/** What `segmentstream events` does. It works whether or not a collector is running, and takes effect in one that is. */
export interface StreamManager {
  list(): StreamStatus[];
  get(key: string): StreamStatus;
  /** Counts and recent validation failures, from the warehouse. */
  activity(options?: WaitingOptions): Promise<StreamActivity[]>;
  /** Issues a write key and voids the old one. Only its hash is stored. */
  rotateKey(key: string): Promise<string>;
  pause(key: string): Promise<void>;
  resume(key: string): Promise<void>;
  /** Delivers every acknowledged event, and makes the tables and views that are missing. */
  flush(options?: FlushOptions): Promise<FlushResult[]>;
}

export function manageStreams(place: StreamsPlace): StreamManager {
  async function change<Result>(key: string, act: (store: StreamStore) => Result): Promise<Result> {
    const { store, definition } = findStream(knownStreams(place), key);
    if (!definition) {
      const message = `Stream "${key}" has been removed from the code.`;
      throw new UsageError({
        code: "unknown_stream",
        subject: { stream: key },
        message,
        remedy: "Declare it again first.",
      });
    }
    const result = act(store);
    // By then every collector has seen it.
    await sleep(ACCESS_CACHE_MS + 1);
    return result;
  }

  return {
    list: () => knownStreams(place).map((stream) => statusOf(stream, place)),
    get: (key) => statusOf(findStream(knownStreams(place), key), place),
    activity: (options = {}) => readActivity(place, options),
    rotateKey: (key) => change(key, (store) => store.rotateKey()),
    pause: (key) => change(key, (store) => store.setPause("paused")),
    resume: (key) => change(key, (store) => store.resume()),
    async flush({ stream, wait = "30s", onWait, signal, onWarning: warn = () => {} } = {}) {
      const chosen = stream === undefined ? undefined : findStream(knownStreams(place), stream).store.key;
      const results: FlushResult[] = [];
      const failures: unknown[] = [];
      for (const { store, definition } of await registerStreams(place)) {
        if (store.key !== (chosen ?? store.key)) continue;
        const retentionDays = definition?.retentionDays ?? null;
        try {
          const { delivered } = await flushStream(store, {
            ...place,
            retentionDays,
            retries: true,
            waitMs: toMilliseconds(wait),
            onWait,
            signal,
            warn,
          });
          results.push({ key: store.key, delivered, setAside: listSegments(store.setAside).length });
        } catch (error) {
          // One stream's fault must not hold up the others, but a busy warehouse is waited for once.
          if (signal?.aborted || (error as PipelineError).transient) throw error;
          failures.push(error);
        }
      }
      if (failures.length > 0) throw failures[0];
      return results;
    },
  };
}

function statusOf({ store, definition }: KnownStream, { warehouse, stateDir }: StreamsPlace): StreamStatus {
  const { key } = store;
  const [active, pause] = [definition?.schemas ?? [], store.pause()];
  const retired = store.history().filter((old) => !active.some(({ hash }) => hash === old.hash));
  const schemas = [...active, ...retired].sort((a, b) => a.name.localeCompare(b.name, "en") || a.version - b.version);
  const label = (name: string) => tableLabel(inBronze(warehouse, name));
  return {
    key,
    state: !definition ? "removed" : pause ? "paused" : "active",
    wasRemoved: pause?.reason === "removed",
    endpoint: `${lastAddress(stateDir) ?? ""}/v1/streams/${key}`,
    keyIssuedAt: store.issuedKey()?.at ?? null,
    maxBodyBytes: definition?.maxBodyBytes ?? null,
    retentionDays: definition?.retentionDays ?? null,
    table: label(rawTableName(key)),
    views: newestOf(schemas).map(({ name }) => label(viewName(key, name))),
    schemas: schemas.map((schema) => ({
      name: schema.name,
      version: schema.version,
      hash: schema.hash,
      active: active.includes(schema),
    })),
    backlogBytes: backlogOf(store.log),
    setAside: listSegments(store.setAside).length,
  };
}
