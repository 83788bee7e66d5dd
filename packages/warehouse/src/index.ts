export { type Deletion, deletion } from "@segmentstream/schema/internal";
export { sql } from "kysely";
export type * from "./contract/change.js";
export type { Copy, CopyCommit, CopySource, LeftOutKeys, StoredDefinition } from "./contract/copies.js";
export type { CompiledSelect, Dialect, Match } from "./contract/dialect.js";
export type { Examined } from "./contract/drop.js";
export type { FunctionSpellings, TextKind } from "./contract/function-spellings.js";
export type { Leasable, Lease } from "./contract/lease.js";
export type {
  Amendment,
  DeadLetter,
  DefinitionParts,
  Fingerprint,
  HistoryEntry,
  LastCommit,
  LedgerEntry,
  LedgerPruning,
  Note,
  Partitioning,
  Provenance,
  Shape,
  SourceState,
  TableRecord,
  WorkName,
  WorkRecord,
} from "./contract/ledger.js";
export type { NestedSpellings } from "./contract/nested-spellings.js";
export type { WarehouseOptions } from "./contract/prefix.js";
export type { AppliedProperties, Grant, Privilege, TableProperties } from "./contract/properties.js";
export type { SharedLease, Sharing } from "./contract/sharing.js";
export type { Site } from "./contract/site.js";
export type {
  Access,
  Capability,
  OpenOptions,
  PlannedCalendar,
  PlannedTable,
  PropertyCapability,
  QueryOptions,
  ResultColumn,
  ScratchTable,
  TableName,
  Turns,
  WaitOptions,
  Warehouse,
  WarehouseHandle,
} from "./contract/warehouse.js";
export { untilAborted } from "./load/abort.js";
export { optionalPeers } from "./load/optional-peers.js";
export type { Obstacle } from "./publish/ownership.js";
export type { Fn } from "./sql/functions/fn.js";
export type { FnExpression } from "./sql/functions/spelt.js";
export type { PerWarehouse } from "./sql/per-warehouse.js";
export type {
  SqlDate,
  SqlDecimal,
  SqlInt64,
  SqlInterval,
  SqlJson,
  SqlLocalTimestamp,
  SqlNumber,
  SqlNumeric,
  SqlRow,
  SqlScalars,
  SqlTime,
  SqlTimestamp,
  SqlValue,
} from "./sql/query-types.js";
