import type { Problem } from "@segmentstream/errors";
import type { ColumnType, InputValue, Row } from "@segmentstream/schema";
import type { Warehouse } from "@segmentstream/warehouse";
import type { Channel, HeartbeatOptions, NotifyOptions } from "../define/alerts.js";
import type { Finished } from "../define/builders/builder.js";
import type { CheckBuilder, ColumnsOf } from "../define/builders/check.js";
import type { ExportBuilder } from "../define/builders/export.js";
import type { ExternalBuilder } from "../define/builders/external.js";
import type { JobBuilder } from "../define/builders/job.js";
import type { Model, ModelBuilder } from "../define/builders/model.js";
import type { ScheduleBuilder } from "../define/builders/schedule.js";
import type { MemberBuilder, SourceBuilder } from "../define/builders/source.js";
import type { TaskBuilder } from "../define/builders/task.js";
import type { Connection, ListedConnection } from "../define/connection.js";
import type { Discovery } from "../define/discovery.js";
import type { FolderModels, OrGenerated } from "../define/inferred-types.js";
import type {
  AllKnown,
  AllSelectors,
  Declares,
  Known,
  KnownTable,
  NameIn,
  Nothing,
  Picked,
  Unused,
} from "../define/names.js";
import type { QueryOutput } from "../define/output.js";
import type { GroupOptions, ResourceOptions, TargetOptions } from "../define/policies.js";
import type { RetentionOptions } from "../define/retention.js";
import type { NotATable, ParamInputs, ParamType, SchemaOr, Section } from "../define/state.js";
import type { TablesReader } from "../define/tables-reader.js";
import type { Diff } from "../diff/diff-types.js";
import type { RunExcerpt, RunRecord, RunResult, RunSummary } from "../execute/record/run-types.js";
import type { SqlValidation } from "../inspect/bind-sql.js";
import type { CheckReport } from "../inspect/check-report.js";
import type { Lineage, LineageOptions } from "../inspect/lineage-types.js";
import type { DeadLetter } from "../inspect/list-dead-letters.js";
import type { PipelineStatus } from "../inspect/status.js";
import type { Manifest } from "../plan/manifest-types.js";
import type { Plan } from "../plan/plan.js";
import type { Preview, PreviewResult, Promotion, Rollback } from "../preview/preview-types.js";
import type { ExportedQuery, ExportQueryOptions } from "./export-query.js";
import type {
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
} from "./options.js";
import type { DiffOptions, PreviewOptions, PromoteOptions, RollbackOptions, SqlOptions } from "./preview-options.js";
import type { PruneOptions, PruneResult } from "./prune.js";
import type { QueryResult } from "./query.js";
import type { ScheduleStatus, ServeOptions, Serving } from "./scheduling.js";

/** What a builder knows of its pipeline beside the assets. */
export interface Surroundings<Params, Resources> {
  readonly params: Params;
  readonly resources: Resources;
}

export type Around<Others> = Surroundings<Section<Others, "params", Nothing>, Section<Others, "resources">>;

/** The values that a call may give for a pipeline's parameters. */
export type GivenParams<Others> = Others extends { params: infer Params }
  ? ParamInputs<Params>
  : Readonly<Record<string, unknown>>;

export type JobOptions<Others> = Omit<RunOptions<GivenParams<Others>>, "select">;

type Selecting<Assets, Others, Names> = JobOptions<Others> & { readonly select?: AllSelectors<Names, Assets> };

export interface ParamOptions<Type = ColumnType> {
  readonly type: Type;
  readonly default?: unknown;
  readonly description?: string;
}

/** The part of a pipeline's type that says what it declares. */
export interface Declarations<Assets = unknown, Others = unknown> {
  readonly "~declarations": { readonly assets: Assets; readonly others: Others };
}

/**
 * A whole pipeline. Each defining method returns a new one and does no I/O.
 *
 * `Assets` maps each asset's name to its schema, and `Others` holds the parameters and the other names. Both are inferred.
 * `Pipeline` alone is the type of any pipeline.
 */
export interface Pipeline<
  // biome-ignore lint/suspicious/noTsIgnore: it is shipped in the declarations, to compilers that may not object
  /** @ts-ignore A pipeline may stand in for one with fewer assets, as in a loop. Its methods cannot show that. */
  out Assets = unknown,
  out Others = unknown,
> extends Declarations<Assets, Others> {
  readonly name: string;

  /** Where the tables live. Default: DuckDB, in the state folder. */
  warehouse(warehouse: Warehouse): Pipeline<Assets, Others>;

  /**
   * How long the files of runs and the ledger's superseded rows are kept.
   *
   * @example
   * pipeline("shop").retention({ runs: "365d", ledger: "forever" })
   */
  retention(options: RetentionOptions): Pipeline<Assets, Others>;

  /** Makes a connection known to the command though no asset uses it, as for a script. */
  connection(connection: Connection): Pipeline<Assets, Others>;

  source<const Name extends string, Columns>(
    name: Unused<Name, Assets>,
    build: (source: SourceBuilder<Assets, Around<Others>>) => Finished<"source", Columns>,
  ): Pipeline<Assets & Declares<Name, OrGenerated<Columns, Name, Others>>, Others>;

  /**
   * A source for each table of a reader, under the table's bare name. They load in one step and one commit. An override is for
   * a table that needs more, by its name or by a pattern.
   *
   * @example
   * pipeline("shop").sources(database, { "audit.orders": (s) => s.name("audit_orders"), "*": (s) => s.deadLetters() })
   */
  sources(
    reader: TablesReader,
    overrides?: Readonly<
      Record<
        string,
        (source: MemberBuilder<Assets & FolderModels<Others>, Around<Others>>) => { allowEmpty(): unknown }
      >
    >,
  ): Pipeline<Assets & FolderModels<Others>, Others>;

  model<const Name extends string, Columns>(
    name: Unused<Name, Assets>,
    build: (model: ModelBuilder<Assets, Around<Others>>) => Model<Columns>,
  ): Pipeline<Assets & Declares<Name, OrGenerated<Columns, Name, Others>>, Others>;

  /**
   * A model for each SQL file, named after it. Its inputs are read from the SQL. An override is for a model that needs more,
   * by its name or by a selector.
   *
   * @example
   * pipeline("shop").models("models/*.sql", { "stg_*": (m) => m.view(), orders: (m) => m.tier("gold").mergeOn("id") })
   */
  models(
    glob: string | URL,
    overrides?: Readonly<
      Record<string, (model: ModelBuilder<Assets & FolderModels<Others>, Around<Others>>) => { view(): unknown }>
    >,
  ): Pipeline<Assets & FolderModels<Others>, Others>;

  external<const Name extends string, State = unknown>(
    name: Unused<Name, Assets>,
    build?: (external: ExternalBuilder<Assets, Around<Others>>) => { readonly "~state": State },
  ): Pipeline<Assets & Declares<Name, OrGenerated<SchemaOr<State>, Name, Others>>, Others>;

  task<const Name extends string, Output>(
    name: Unused<Name, Assets>,
    build: (task: TaskBuilder<Assets, Around<Others>>) => Finished<"task", Output>,
  ): Pipeline<Assets & Declares<Name, Output>, Others>;

  export<const Name extends string>(
    name: Unused<Name, Assets>,
    build: (exported: ExportBuilder<Assets, Around<Others>>) => Finished<"export">,
  ): Pipeline<Assets & Declares<Name, NotATable<"an export">>, Others>;

  /** Something that assets share, such as an API, with its limits. An asset names it in `limitedBy`. */
  resource<const Name extends string>(
    name: Unused<Name, Section<Others, "resources">>,
    limits?: ResourceOptions,
  ): Pipeline<Assets, Others & { resources: Declares<Name, true> }>;

  /** A chain of partitioned assets, of which only so many keys may be under way. */
  group<const Names extends readonly NameIn<Assets>[]>(
    name: string,
    options: GroupOptions<AllKnown<Names, Assets>>,
  ): Pipeline<Assets, Others>;

  /**
   * Declares values that are chosen at run time. One that is `notNull()` and has no default is required.
   *
   * @example
   * pipeline("shop").params({ country: t.string(), days: { type: t.int32(), default: 30 } })
   */
  params<const Params extends Readonly<Record<string, ColumnType | ParamOptions>>>(
    params: Params & {
      [Name in keyof Params]: Params[Name] extends ParamOptions
        ? { default?: InputValue<ParamType<Params[Name]>> }
        : unknown;
    },
  ): Pipeline<Assets, Others & { params: Params }>;

  /** Names a warehouse and parameter values, such as `"prod"`. Each target has its own tables, cursors and runs. */
  target(name: string, options?: TargetOptions<GivenParams<Others>>): Pipeline<Assets, Others>;

  check<const Name extends string>(
    name: Unused<Name, Section<Others, "checks">>,
    build: (check: CheckBuilder<Assets, Around<Others>>) => Finished<"check">,
  ): Pipeline<Assets, Others & { checks: Declares<Name, true> }>;

  job<const Name extends string>(
    name: Unused<Name, Section<Others, "jobs">>,
    build: (job: JobBuilder<Assets>) => { withUpstream(): unknown },
  ): Pipeline<Assets, Others & { jobs: Declares<Name, true> }>;

  /** When `serve` runs a job. */
  schedule<const Name extends string>(
    name: Unused<Name, Section<Others, "schedules">>,
    build: (schedule: ScheduleBuilder<Section<Others, "jobs">>) => { stale(): unknown },
  ): Pipeline<Assets, Others & { schedules: Declares<Name, true> }>;

  /**
   * Tells a channel when something fails, warns, is late or blocked, drifts, or has recovered.
   *
   * @example
   * pipeline("shop").notify(({ text }) => console.error(text), { on: ["failed", "late", "recovered"] })
   */
  notify(channel: Channel, options?: NotifyOptions): Pipeline<Assets, Others>;

  /** Has `serve` call a channel for as long as all is well, so that whoever listens notices a server that has died. */
  heartbeat(channel: Channel, options?: HeartbeatOptions): Pipeline<Assets, Others>;

  /**
   * Merges in a pipeline from another file. Including a definition twice is harmless. Its warehouse counts only if this
   * pipeline names none.
   */
  include<MoreAssets, MoreOthers>(
    other: Declarations<MoreAssets, MoreOthers>,
  ): Pipeline<Assets & MoreAssets, Others & MoreOthers>;

  /** Like `include`, but brings in the types of these assets only, and of parameters and resources, which keeps a large project quick to compile. */
  requires<MoreAssets, MoreOthers, const Names extends readonly NameIn<MoreAssets>[]>(
    other: Declarations<MoreAssets, MoreOthers>,
    ...assets: AllKnown<Names, MoreAssets>
  ): Pipeline<
    Assets & Picked<MoreAssets, Names>,
    Others & Pick<MoreOthers, keyof MoreOthers & ("params" | "resources")>
  >;

  /** Every problem at once. Empty if the pipeline is valid. It infers what it can without the warehouse. */
  validate(options?: PlaceOptions): Problem[];

  /** The same, but it asks the warehouse for columns that are not known yet, and remembers them for `validate` and `describe`. */
  resolve(options?: AccessOptions): Promise<Problem[]>;

  /** Also binds all SQL against empty tables: on an in-memory DuckDB, or where that cannot, on the warehouse. It needs no data. */
  validateSql(options?: AccessOptions): Promise<SqlValidation>;

  /** The text of a declaration file that gives the compiler the columns of plain SQL and of externals with no schema. */
  declareTypes(options?: AccessOptions): Promise<string>;

  /** The manifest. Throws a `DefinitionError` if the pipeline is invalid, as do `plan`, `run` and `read`. */
  describe(options?: PlaceOptions): Manifest;

  /**
   * Proposes a schema for a table that may have none yet: from a model's SQL, an external's table or a source's first
   * rows. It publishes nothing.
   */
  discover<const Name extends NameIn<Assets>>(
    asset: KnownTable<Name, Assets>,
    options?: DiscoverOptions<GivenParams<Others>>,
  ): Promise<Discovery>;

  /** Where the values of `"asset"` or of `"asset.column"` come from, down to the sources, or with `downstream` where they go. */
  lineage(of: string, options?: LineageOptions): Promise<Lineage>;

  /** The steps that `run` would take with the same arguments. */
  plan<const Name extends NameIn<Section<Others, "jobs">>>(
    job: Known<Name, Section<Others, "jobs">, "a job">,
    options?: JobOptions<Others> & PlanOptions,
  ): Promise<Plan>;
  plan<const Names extends readonly NameIn<Assets>[]>(
    options?: Selecting<Assets, Others, Names> & PlanOptions,
  ): Promise<Plan>;

  /**
   * Runs a job, the assets in `select`, or with neither everything. If a step fails or the run is cancelled, it rejects
   * with a `RunError` whose `result` says what happened to each step.
   */
  run<const Name extends NameIn<Section<Others, "jobs">>>(
    job: Known<Name, Section<Others, "jobs">, "a job">,
    options?: JobOptions<Others>,
  ): Promise<RunResult>;
  run<const Names extends readonly NameIn<Assets>[]>(options?: Selecting<Assets, Others, Names>): Promise<RunResult>;

  /**
   * Runs what an earlier run left undone: its failed, skipped and cancelled steps, with its partitions and parameters, and the
   * tasks whose results they read.
   */
  rerun(runId: string, options?: RerunOptions): Promise<RunResult>;

  /** Hands a run to its `executor`, and does not wait for it. `getRun` and `cancelRun` take the id. */
  submit<const Name extends NameIn<Section<Others, "jobs">>>(
    job: Known<Name, Section<Others, "jobs">, "a job">,
    options: JobOptions<Others>,
  ): Promise<{ runId: string }>;
  submit<const Names extends readonly NameIn<Assets>[]>(
    options: Selecting<Assets, Others, Names>,
  ): Promise<{ runId: string }>;

  /**
   * Runs the checks of a job's assets, of those in `select`, or with neither of all, on their published rows. It writes
   * nothing, and a failed check is in the report and no rejection.
   */
  runChecks<const Name extends NameIn<Section<Others, "jobs">>>(
    job: Known<Name, Section<Others, "jobs">, "a job">,
    options?: Omit<CheckOptions<GivenParams<Others>>, "select">,
  ): Promise<CheckReport>;
  runChecks<const Names extends readonly NameIn<Assets>[]>(
    options?: Omit<CheckOptions<GivenParams<Others>>, "select"> & Pick<Selecting<Assets, Others, Names>, "select">,
  ): Promise<CheckReport>;

  /** An asset's published rows. */
  read<const Name extends NameIn<Assets>>(
    asset: KnownTable<Name, Assets>,
    options?: ReadOptions,
  ): Promise<Row<ColumnsOf<Assets, Name>>[]>;

  /** The same rows in bounded memory. The warehouse stays open until the loop ends. */
  stream<const Name extends NameIn<Assets>>(
    asset: KnownTable<Name, Assets>,
    options?: ReadOptions,
  ): AsyncIterable<Row<ColumnsOf<Assets, Name>>>;

  /** Runs one read-only `SELECT`, with tables named as `tier.asset`. */
  query(sql: string, options?: SqlOptions): Promise<QueryResult>;

  /** The same in bounded memory, with the rows written to a file. */
  exportQuery(sql: string, output: QueryOutput, options?: ExportQueryOptions): Promise<ExportedQuery>;

  /**
   * Builds and checks, beside the target's tables, what the present code would change in them. Called again, it builds only
   * what has changed since. If a step fails, it rejects with a `RunError` whose `result` is a `PreviewResult`.
   */
  createPreview(name: string, options?: PreviewOptions<GivenParams<Others>>): Promise<PreviewResult>;

  /** The target's previews, oldest first. */
  listPreviews(options?: AccessOptions): Promise<Preview[]>;

  dropPreview(name: string, options?: AccessOptions): Promise<Preview>;

  /** How a preview's tables differ from the target's. */
  diff(preview: string, options?: Omit<DiffOptions, "against">): Promise<Diff>;
  /** How the target's tables differ from those of another. */
  diff(options: DiffOptions & { readonly against: string }): Promise<Diff>;

  /** Publishes all of a preview's tables in one commit, without computing them again. The preview is then gone. */
  promote(preview: string, options?: PromoteOptions<GivenParams<Others>>): Promise<Promotion>;

  /** Says what undoing the last promotion would do. With `yes`, does that in one commit. */
  rollback(options?: RollbackOptions): Promise<Rollback>;

  /** Keeps an asset's rows under its present definition, so that it is no longer outdated or stale by that. It builds nothing. */
  accept(asset: string, options?: AcceptOptions<GivenParams<Others>>): Promise<RunResult>;

  /** Which assets and partitions are fresh, and why the others are not. */
  status(options?: AccessOptions<GivenParams<Others>>): Promise<PipelineStatus>;

  /** Lists the tables that the pipeline owns and no longer declares. With `yes`, drops them. */
  prune(options?: PruneOptions): Promise<PruneResult>;

  /** The warehouse and the folder of local state that calls with these options use, and its retention. Nothing is opened. */
  locate(options?: PlaceOptions): {
    readonly warehouse: Warehouse;
    readonly stateDir: string;
    readonly retention?: RetentionOptions;
  };

  /** Its connections. No secret is read. */
  listConnections(options?: PlaceOptions): ListedConnection[];

  /** The records that sources have set aside, oldest first for each. */
  listDeadLetters(options?: ListDeadLettersOptions): Promise<DeadLetter[]>;

  /** Loads the dead letters that now fit, as a run of its own. */
  replayDeadLetters(options?: ReplayOptions): Promise<RunResult>;

  /** Past and present runs, newest first. */
  listRuns(options?: ListRunsOptions): Promise<RunSummary[]>;

  /** One run with its steps and events, by its id or the beginning of it. */
  getRun(runId: string, options?: RunLookupOptions): Promise<RunRecord>;

  /** A run's next events, about a megabyte at most, for following a run of any process. */
  getRunExcerpt(runId: string, options?: RunExcerptOptions): Promise<RunExcerpt>;

  /** The id of the run that holds a job's lease now, on whatever machine. Undefined if the job is not running. */
  activeRunOf<const Name extends NameIn<Section<Others, "jobs">>>(
    job: Known<Name, Section<Others, "jobs">, "a job">,
    options?: AccessOptions,
  ): Promise<string | undefined>;

  /** Stops a run of any process that shares the state folder, and waits up to `wait` for it to end. Gives it as it ended. */
  cancelRun(runId: string, options?: RunLookupOptions): Promise<RunSummary>;

  /** Begins to run the schedules. Throws `already_serving` if another process does. */
  serve(options?: ServeOptions<GivenParams<Others>>): Promise<Serving>;

  /** Each schedule with its next ticks and its latest. */
  listSchedules(options?: PlaceOptions): ScheduleStatus[];

  /** Keeps a schedule from ticking, also across restarts. A run that is under way goes on. */
  pauseSchedule(name: string, options?: PlaceOptions): Promise<void>;

  /** The ticks that fell in the pause are not caught up. */
  resumeSchedule(name: string, options?: PlaceOptions): Promise<void>;
}
