// Some types are here only because a pipeline's inferred type has them, which a project with declarations must name.

export type { Problem } from "@segmentstream/errors";
export { PipelineError } from "@segmentstream/errors";
export type { Duration } from "@segmentstream/runtime";
export type { ColumnType, InputRow, Json, Row, Schema } from "@segmentstream/schema";
export { t } from "@segmentstream/schema";
export type {
  Data,
  Deletion,
  Fn,
  FnExpression,
  Obstacle,
  PerWarehouse,
  Privilege,
  RowStream,
  SqlDate,
  SqlDecimal,
  SqlInt64,
  SqlInterval,
  SqlLocalTimestamp,
  SqlNumber,
  SqlNumeric,
  SqlTime,
  SqlTimestamp,
  Warehouse,
} from "@segmentstream/warehouse";
export { deletion, sql } from "@segmentstream/warehouse";
export type { ExportedQuery, ExportQueryOptions } from "./api/export-query.js";
export type {
  AcceptOptions,
  AccessOptions,
  CheckOptions,
  DiscoverOptions,
  ListDeadLettersOptions,
  ListRunsOptions,
  PlaceOptions,
  PlanOptions,
  ReadOptions,
  ReplayOptions,
  RerunOptions,
  RunExcerptOptions,
  RunLookupOptions,
  RunOptions,
} from "./api/options.js";
export { pipeline } from "./api/pipeline.js";
export type {
  Around,
  Declarations,
  GivenParams,
  JobOptions,
  ParamOptions,
  Pipeline,
  Surroundings,
} from "./api/pipeline-types.js";
export type * from "./api/preview-options.js";
export type { PruneOptions, PruneResult } from "./api/prune.js";
export type { QueryResult } from "./api/query.js";
export type { ScheduleStatus, ServeOptions, Serving } from "./api/scheduling.js";
export type {
  Alert,
  AlertEvent,
  AlertSender,
  Channel,
  ChannelContext,
  FreshWithinOptions,
  HeartbeatOptions,
  NotifyOptions,
} from "./define/alerts.js";
export type * from "./define/batch-destination.js";
export type { AssetMethods } from "./define/builders/asset.js";
export type { Finished } from "./define/builders/builder.js";
export type { CheckBuilder, ColumnsOf } from "./define/builders/check.js";
export type { Condition, ExportBuilder } from "./define/builders/export.js";
export type { ExternalBuilder } from "./define/builders/external.js";
export type { JobBuilder } from "./define/builders/job.js";
export type { Model, ModelBuilder, QueryEnding } from "./define/builders/model.js";
export type { ScheduleBuilder, ScheduleFailure } from "./define/builders/schedule.js";
export type { CursorFor, IncrementalOptions, SourceBuilder, SourceRow } from "./define/builders/source.js";
export type { TableMethods, WritingMethods } from "./define/builders/table.js";
export type { TaskBuilder, TaskPartition } from "./define/builders/task.js";
export type * from "./define/cache.js";
export type * from "./define/connection.js";
export type * from "./define/context.js";
export type { AssetKind, Tier } from "./define/definitions.js";
export type * from "./define/destination.js";
export type { Discovery } from "./define/discovery.js";
export type * from "./define/inferred-types.js";
export type * from "./define/names.js";
export type * from "./define/output.js";
export type * from "./define/ownership.js";
export type * from "./define/policies.js";
export type * from "./define/query-types.js";
export type * from "./define/reader.js";
export type { RetentionOptions } from "./define/retention.js";
export type * from "./define/scratch.js";
export type * from "./define/state.js";
export type * from "./define/tables-reader.js";
export type * from "./diff/diff-types.js";
export { DefinitionError, UsageError } from "./errors.js";
export type { Executor } from "./execute/executor.js";
export type * from "./execute/record/run-types.js";
export { RunError } from "./execute/run-error.js";
export { folderCache } from "./execute/task/folder-cache.js";
export type { AssetState, AssetStatus } from "./inspect/asset-status.js";
export type { SqlValidation } from "./inspect/bind-sql.js";
export type { CheckReport, FailingRows, ReportedCheck } from "./inspect/check-report.js";
export type * from "./inspect/lineage-types.js";
export type { DeadLetter } from "./inspect/list-dead-letters.js";
export type { UndeclaredTable } from "./inspect/prunable.js";
export type { PipelineStatus } from "./inspect/status.js";
export type { Late } from "./monitor/lateness.js";
export type { JobFailure } from "./monitor/outcomes.js";
export type { AssetReport, Failed, ServingReport } from "./monitor/report.js";
export type { MissingPartitions } from "./plan/freshness/freshness.js";
export type * from "./plan/manifest-types.js";
export type { LeftOut, Plan, PlannedStep } from "./plan/plan.js";
export type { Partitions } from "./plan/select-keys.js";
export type { Kept } from "./plan/steps/kept-work.js";
export type { Step, StepOutline } from "./plan/steps/step.js";
export type * from "./preview/preview-types.js";
export type { Health } from "./schedule/health.js";
export type { Backlogs } from "./schedule/probes.js";
export type { Tick } from "./schedule/tick-log.js";
export type { SplitInput, SplitOptions, SplitRows, SplitValue } from "./split/options.js";
export { splitBy } from "./split/split-by.js";
