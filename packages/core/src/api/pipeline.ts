import type { Warehouse } from "@segmentstream/warehouse";
import type { Channel, Notifier } from "../define/alerts.js";
import type { Draft } from "../define/builders/builder.js";
import { CheckDraft } from "../define/builders/check.js";
import { ExportDraft } from "../define/builders/export.js";
import { ExternalDraft } from "../define/builders/external.js";
import { JobDraft } from "../define/builders/job.js";
import { ModelDraft } from "../define/builders/model.js";
import { ScheduleDraft } from "../define/builders/schedule.js";
import { SourceDraft } from "../define/builders/source.js";
import { TaskDraft } from "../define/builders/task.js";
import { declare, declareParams, merge, setting } from "../define/combine.js";
import type { Connection } from "../define/connection.js";
import type {
  Definition,
  FolderDefinition,
  PipelineDefinition,
  SettingDefinition,
  SourcesDefinition,
} from "../define/definitions.js";
import type { GeneratedFor } from "../define/inferred-types.js";
import { callersLoader } from "../define/loader.js";
import type { QueryOutput } from "../define/output.js";
import type { RetentionOptions } from "../define/retention.js";
import { collect } from "../execute/read-table.js";
import { listRuns, readExcerpt } from "../execute/record/run-history.js";
import type { LineageOptions } from "../inspect/lineage-types.js";
import { describeProject } from "../plan/manifest.js";
import { validate } from "../plan/validate/validate.js";
import { DEFINITION, definitionOf } from "./definition-of.js";
import type { ExportQueryOptions } from "./export-query.js";
import { monitored, thenSnapshot } from "./monitoring.js";
import {
  type AcceptOptions,
  type AccessOptions,
  type DiscoverOptions,
  type ListDeadLettersOptions,
  type ListRunsOptions,
  type PlaceOptions,
  positiveCount,
  type ReadOptions,
  type ReplayOptions,
  type RerunOptions,
  type RunExcerptOptions,
  type RunLookupOptions,
  type RunOptions,
} from "./options.js";
import type { Pipeline } from "./pipeline-types.js";
import {
  connectionsAt,
  historyDirOf,
  locate,
  offlineProjectOf,
  projectOf,
  resolvedOf,
  resolvedProjectOf,
  validProjectOf,
} from "./place.js";
import type { DiffOptions, PreviewOptions, PromoteOptions, RollbackOptions, SqlOptions } from "./preview-options.js";
import { type PruneOptions, prune } from "./prune.js";
import { query } from "./query.js";
import * as reading from "./reading.js";
import { activeRunOf, cancelRun, getRun } from "./run-lookup.js";
import * as running from "./running.js";
import { listSchedules, type ServeOptions, serve, setPaused } from "./scheduling.js";

/**
 * Begins a pipeline. Its name goes into the ledger and the history of runs.
 *
 * @example
 * const shop = pipeline("shop")
 *   .source("orders", (s) => s.schema({ cents: t.int64() }).rows(() => [{ cents: 250 }]))
 *   .model("revenue", (m) => m.sql("select sum(cents) as cents from orders"));
 * await shop.run();
 */
export function pipeline<const Name extends string = "default">(
  name: Name = "default" as Name,
): Pipeline<unknown, GeneratedFor<Name>> {
  return fromDefinition({
    name,
    loader: callersLoader(),
    definitions: [],
    folders: [],
    readers: [],
    connections: [],
    notifiers: [],
    unmet: [],
  }) as never;
}

export function fromDefinition(definition: PipelineDefinition): Pipeline {
  const declaring = (drafts: { named(name: string): Draft<Definition> }) => (name: string, build: unknown) =>
    fromDefinition(declare(definition, drafts.named(name), build));
  const setter =
    (kind: SettingDefinition["kind"]) =>
    (name: string, options: unknown = {}) =>
      fromDefinition(setting(definition, kind, name, options));
  const notifying =
    (kind: Notifier["kind"]) =>
    (channel: Channel, options: object = {}) =>
      fromDefinition({ ...definition, notifiers: [...definition.notifiers, { kind, channel, options }] });
  const including = (other: unknown, ...required: string[]) =>
    fromDefinition(merge(definition, definitionOf(other), required));
  const onJob =
    <Result>(operation: (definition: PipelineDefinition, job: string | undefined, options: RunOptions) => Result) =>
    async (first?: string | RunOptions, options: RunOptions = {}) =>
      typeof first === "string"
        ? operation(definition, first, options)
        : operation(definition, undefined, first ?? options);

  const methods = {
    name: definition.name,
    warehouse: (warehouse: Warehouse) => fromDefinition({ ...definition, warehouse }),
    retention: (retention: RetentionOptions) => fromDefinition({ ...definition, retention }),
    connection: (connection: Connection) =>
      fromDefinition({ ...definition, connections: [...definition.connections, connection] }),
    source: declaring(SourceDraft),
    sources: (reader: SourcesDefinition["reader"], overrides: SourcesDefinition["overrides"] = {}) =>
      fromDefinition({
        ...definition,
        readers: [...definition.readers, { reader, overrides, declaredIn: definition.name }],
      }),
    model: declaring(ModelDraft),
    models: (pattern: string | URL, overrides: FolderDefinition["overrides"] = {}) =>
      fromDefinition({
        ...definition,
        folders: [...definition.folders, { pattern, overrides, declaredIn: definition.name }],
      }),
    external: (name: string, build: unknown = (external: unknown) => external) => declaring(ExternalDraft)(name, build),
    task: declaring(TaskDraft),
    export: declaring(ExportDraft),
    resource: setter("resource"),
    group: setter("group"),
    target: setter("target"),
    params: (params: unknown) => fromDefinition(declareParams(definition, params)),
    check: declaring(CheckDraft),
    job: declaring(JobDraft),
    schedule: declaring(ScheduleDraft),
    notify: notifying("notify"),
    heartbeat: notifying("heartbeat"),
    include: (other: unknown) => including(other),
    requires: including,
    validate: (options: PlaceOptions = {}) => validate(offlineProjectOf(definition, options)),
    resolve: async (options: AccessOptions = {}) => validate(await resolvedOf(definition, options, "describe")),
    declareTypes: async (options: AccessOptions = {}) =>
      (await import("../inspect/type-declarations.js")).typeDeclarations(
        await resolvedProjectOf(definition, options, "look"),
      ),
    validateSql: (options: AccessOptions = {}) => reading.validateSql(definition, options),
    describe: (options: PlaceOptions = {}) => describeProject(validProjectOf(definition, options)),
    discover: (asset: string, options: DiscoverOptions = {}) => reading.discover(definition, asset, options),
    lineage: async (of: string, options: LineageOptions = {}) =>
      (await import("./lineage.js")).lineage(definition, of, options),
    plan: onJob(running.plan),
    run: onJob((own, job, options) => monitored(own, job, options, (given) => running.run(own, job, given))),
    runChecks: onJob(reading.runChecks),
    submit: onJob(running.submit),
    rerun: (runId: string, options: RerunOptions = {}) =>
      monitored(definition, undefined, options, (given) => running.rerun(definition, runId, given)),
    read: (asset: string, options: ReadOptions = {}) => collect(reading.readPages(definition, asset, options)),
    async *stream(asset: string, options: ReadOptions = {}) {
      for await (const page of reading.readPages(definition, asset, options)) yield* page;
    },
    query: (sql: string, options: SqlOptions = {}) => query(definition, sql, options),
    exportQuery: async (sql: string, output: QueryOutput, options: ExportQueryOptions = {}) =>
      (await import("./export-query.js")).exportQuery(definition, sql, output, options),
    createPreview: async (name: string, options: PreviewOptions = {}) =>
      (await import("./previews.js")).createPreview(definition, name, options),
    listPreviews: async (options: AccessOptions = {}) =>
      (await import("./previews.js")).listPreviews(definition, options),
    dropPreview: async (name: string, options: AccessOptions = {}) =>
      (await import("./previews.js")).dropPreview(definition, name, options),
    async diff(first?: string | DiffOptions, options: DiffOptions = {}) {
      const { diff } = await import("./diffing.js");
      return typeof first === "string"
        ? diff(definition, first, options)
        : diff(definition, undefined, first ?? options);
    },
    promote: async (name: string, options: PromoteOptions = {}) =>
      thenSnapshot(definition, options, (await import("./promoting.js")).promote(definition, name, options)),
    rollback: async (options: RollbackOptions = {}) =>
      thenSnapshot(definition, options, (await import("./promoting.js")).rollback(definition, options)),
    status: (options: AccessOptions = {}) => reading.status(definition, options),
    prune: (options: PruneOptions = {}) => thenSnapshot(definition, options, prune(definition, options)),
    locate: (options: PlaceOptions = {}) => locate(definition, options),
    listConnections: (options: PlaceOptions = {}) => connectionsAt(definition, options),
    listDeadLetters: (options: ListDeadLettersOptions = {}) => reading.deadLetters(definition, options),
    replayDeadLetters: (options: ReplayOptions = {}) =>
      monitored(definition, undefined, options, (given) => running.replay(definition, given)),
    accept: (asset: string, options: AcceptOptions = {}) =>
      thenSnapshot(definition, options, running.accept(definition, asset, options)),
    listRuns: async (options: ListRunsOptions = {}) =>
      listRuns(historyDirOf(definition, options), definition.name, positiveCount("limit", options.limit ?? 20)),
    getRun: (runId: string, options: RunLookupOptions = {}) => getRun(definition, runId, options),
    getRunExcerpt: async (runId: string, { position = 0, ...options }: RunExcerptOptions = {}) =>
      readExcerpt(historyDirOf(definition, options), runId, position),
    activeRunOf: async (job: string, options: AccessOptions = {}) =>
      activeRunOf(projectOf(definition, options), job, options),
    cancelRun: (runId: string, options: RunLookupOptions = {}) => cancelRun(definition, runId, options),
    serve: (options: ServeOptions = {}) => serve(definition, options),
    listSchedules: (options: PlaceOptions = {}) => listSchedules(definition, options),
    pauseSchedule: (name: string, options: PlaceOptions = {}) => setPaused(definition, name, true, options),
    resumeSchedule: (name: string, options: PlaceOptions = {}) => setPaused(definition, name, false, options),
  } satisfies Record<Exclude<keyof Pipeline, "~declarations">, unknown>;
  // The one cast: at run time a pipeline is a list of definitions, and only its type tracks their names.
  return Object.freeze({ ...methods, [DEFINITION]: definition }) as unknown as Pipeline;
}
