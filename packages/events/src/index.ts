export { t } from "@segmentstream/schema";
export type { StreamActivity } from "./activity.js";
export { type Collector, startCollector } from "./collect/collector.js";
export type { CollectorHealth } from "./collect/monitoring.js";
export type { CollectorOptions } from "./collect/options.js";
export type { CollectorHandler } from "./collect/routes.js";
export { requireAdditive } from "./contract/additive.js";
export {
  type EventField,
  type EventFields,
  type EventSchema,
  type EventSchemaBuilder,
  eventSchema,
} from "./contract/event-schema.js";
export {
  type EventStream,
  eventStream,
  httpJson,
  type StreamAuth,
  type StreamDefinition,
  type StreamProtocol,
  writeKey,
} from "./contract/event-stream.js";
export type { Field, FieldType, SchemaSnapshot } from "./contract/fields.js";
export type { EventOf, Payload, SentScalars, SentValue } from "./contract/payload-types.js";
export type { EventTable, RawColumns, ViewColumns, ViewField } from "./contract/tables.js";
export { type FlushOptions, type FlushResult, manageStreams, type StreamManager, type StreamStatus } from "./manage.js";
export { type StreamsPlace, validateStreams, type WaitingOptions } from "./place.js";
