// For sibling packages only: no compatibility promise.

export { deletedKey } from "@segmentstream/schema/internal";
export { holdFile, isOpenDatabase, isOpenWarehouse } from "./adapters/duckdb/open-files.js";
export { postgresError, postgresWords } from "./adapters/postgres/errors.js";
export { linkToPostgres, postgresArrayParser } from "./adapters/postgres/link.js";
export type { Duplex, PostgresLink } from "./adapters/postgres/link-types.js";
export { locationOf as postgresLocation } from "./adapters/postgres/location.js";
export { problemsOf as postgresNameProblems } from "./adapters/postgres/names.js";
export { postgresDialect } from "./adapters/postgres/sql/dialect.js";
export {
  declaredType as declaredTypeOfPostgres,
  type FoundType as PostgresType,
} from "./adapters/postgres/sql/found-types.js";
export { sqlType as postgresSqlType } from "./adapters/postgres/sql/spelling.js";
export { copyNameOf, isCopyName } from "./contract/copies.js";
export { COPYING } from "./contract/lease.js";
export {
  CLOCK_SKEW_MS,
  describeLayout,
  LEDGER_PRUNING,
  LEDGER_SCHEMA,
  NO_PROVENANCE,
  prunedWorkOf,
  scopeKey,
  tableKey,
  tableLabel,
  VALID_FROM,
  VALID_TO,
  WHOLE_TABLE,
  workKey,
} from "./contract/ledger.js";
export { PRIVILEGES } from "./contract/properties.js";
export { makeTemporaryFolder, sweepTemporaryFolders } from "./load/temporary-folders.js";
export { stillHeld } from "./load/wait-for-holder.js";
export { attaching } from "./local/instance.js";
export { conform } from "./local/sql/conform.js";
export { convertScalar } from "./local/sql/convert-scalar.js";
export { functions as duckdbFunctions } from "./local/sql/functions.js";
export { refuse } from "./local/sql/guard.js";
export { withScalarsChanged } from "./local/sql/map-scalars.js";
export { resultColumns } from "./local/sql/result-columns.js";
export { notOwned, requireOwner } from "./publish/ownership.js";
export { placeOfError } from "./sql/error-place.js";
export { isFloatNoise } from "./sql/float-noise.js";
export { portableFunctions } from "./sql/functions/fn.js";
export { readOrFail, readOrNull, SCALAR_KINDS } from "./sql/functions/read-text.js";
export { inRange } from "./sql/partition-range.js";
export { spellingFor } from "./sql/per-warehouse.js";
export { createQueryBuilder } from "./sql/query-builder.js";
export { isRetyped, retypedValue } from "./sql/retype.js";
export { versionedSql } from "./sql/unversioned.js";
