import { preview } from "@segmentstream/errors";
import type { Schema } from "@segmentstream/schema";
import { historyOf } from "./additive.js";
import type { EventSchema } from "./event-schema.js";
import type { SchemaSnapshot } from "./fields.js";
import { invalidContract, rawTableName, requireKey, requireWhole, viewName } from "./names.js";
import { type EventTable, type RawColumns, rawColumns, type ViewColumns, viewColumns } from "./tables.js";

export interface StreamAuth {
  readonly kind: "writeKey";
}

export interface StreamProtocol {
  readonly kind: "httpJson";
}

/** Senders give the key that `segmentstream events rotate-key` has issued. The default. */
export const writeKey = (): StreamAuth => ({ kind: "writeKey" });

/** JSON over HTTP: one event or a batch in each request. The default. */
export const httpJson = (): StreamProtocol => ({ kind: "httpJson" });

/** A stream as plain data. */
export interface StreamDefinition {
  readonly key: string;
  readonly auth: StreamAuth;
  readonly protocol: StreamProtocol;
  readonly maxBodyBytes: number;
  readonly retentionDays: number | null;
  /** The active ones, by name and version. */
  readonly schemas: readonly SchemaSnapshot[];
}

export interface EventStream<Schemas extends EventSchema = EventSchema> {
  readonly key: string;
  auth(auth: StreamAuth): this;
  protocol(protocol: StreamProtocol): this;
  /** The largest request, of one event or a batch. Default: 65,536. At most 1,048,576. */
  maxBodyBytes(bytes: number): this;
  /** Deletes each day's events from the warehouse this many days after it ends, in UTC. Default: never. */
  retentionDays(days: number): this;
  /** Adds to the versions that count as valid, up to 64. */
  schemas<More extends readonly EventSchema[]>(...schemas: More): EventStream<Schemas | More[number]>;
  describe(): StreamDefinition;
  /** The table of every event as it was sent. */
  raw(): EventTable<RawColumns>;
  /**
   * The view of an event type, with this version's fields.
   *
   * @example
   * const { table, schema } = website.view(purchase);
   * pipeline().external("purchases", (e) => e.table(table).schema(schema));
   */
  view<Chosen extends Schemas>(schema: Chosen): EventTable<ViewColumns<Chosen["fields"]>>;
  /** For types only. */
  readonly "~schemas"?: Schemas;
}

const MAX_BODY_BYTES = 1024 * 1024;
const MAX_SCHEMAS = 64;
const MAX_RETENTION_DAYS = 36_500;

/**
 * Begins a stream, which is collected at `POST /v1/streams/KEY` and lands in `bronze.events_KEY`.
 *
 * @example
 * export const streams = [eventStream("website").auth(writeKey()).retentionDays(400).schemas(purchase)];
 */
export function eventStream(key: string): EventStream<never> {
  requireKey(key, "a stream");
  const defaults = { auth: writeKey(), protocol: httpJson(), maxBodyBytes: 65_536, retentionDays: null, schemas: [] };
  return fromDefinition({ key, ...defaults }) as EventStream<never>;
}

function fromDefinition(definition: StreamDefinition): EventStream {
  const { key, schemas } = Object.freeze(definition);
  const subject = { stream: key };
  const changed = (change: Partial<StreamDefinition>) => fromDefinition({ ...definition, ...change });
  const wrong = (method: string, given: unknown, wanted: string) =>
    invalidContract(`Stream "${key}" gives ${method}() ${preview(given)}.`, `Give it ${wanted}.`, subject);

  return Object.freeze<EventStream>({
    key,
    auth(auth) {
      if (auth?.kind !== "writeKey") throw wrong("auth", auth, "writeKey()");
      return changed({ auth });
    },
    protocol(protocol) {
      if (protocol?.kind !== "httpJson") throw wrong("protocol", protocol, "httpJson()");
      return changed({ protocol });
    },
    maxBodyBytes: (bytes) =>
      changed({ maxBodyBytes: requireWhole(bytes, `maxBodyBytes of "${key}"`, MAX_BODY_BYTES, subject) }),
    retentionDays: (days) =>
      changed({ retentionDays: requireWhole(days, `retentionDays of "${key}"`, MAX_RETENTION_DAYS, subject) }),
    schemas(...more) {
      const added = more.map((schema) => {
        if (!schema?.snapshot) throw wrong("schemas", schema, 'eventSchema("name").version(1).fields({ … })');
        return schema.snapshot;
      });
      const all = historyOf(schemas, added);
      if (all.length <= MAX_SCHEMAS) return changed({ schemas: Object.freeze(all) });
      throw invalidContract(
        `Stream "${key}" has ${all.length} active schemas, more than ${MAX_SCHEMAS}.`,
        "Retire versions that nobody sends any more, or use another stream.",
        subject,
      );
    },
    describe: () => definition,
    raw: () => ({ table: rawTableName(key), schema: rawColumns() }),
    view(schema) {
      if (!schemas.some(({ hash }) => hash === schema?.snapshot?.hash))
        throw wrong("view", schema?.name ?? schema, "one of the stream's own schemas");
      return { table: viewName(key, schema.name), schema: viewColumns(schema.fields as Schema) as never };
    },
  });
}
