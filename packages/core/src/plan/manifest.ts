import { unitOf } from "@segmentstream/partitions/internal";
import { type Json, typeName } from "@segmentstream/schema";
import { withBytesAsText } from "@segmentstream/schema/internal";
import type { Fingerprint } from "@segmentstream/warehouse";
import { tableLabel } from "@segmentstream/warehouse/internal";
import {
  type AssetDefinition,
  type CheckDefinition,
  isTable,
  type JobDefinition,
  type SourceDefinition,
  type TableDefinition,
} from "../define/definitions.js";
import { capabilitiesOf } from "./capabilities.js";
import { violationsSql } from "./checks/check-sql.js";
import { connectionsOf } from "./connections.js";
import { routeConditions } from "./export-sql.js";
import type { Edge, Graph } from "./graph.js";
import type {
  AssetManifest,
  JobManifest,
  Manifest,
  PartitioningManifest,
  PartitionMapping,
  StorageManifest,
} from "./manifest-types.js";
import { paramValue } from "./params.js";
import { DEFAULT_MAX_DEAD_LETTERS, retryPolicyOf } from "./policies.js";
import type { Project } from "./project.js";
import { grantsOf, indexesOf } from "./properties.js";
import { describeSchedule, partitioningsOfJob } from "./schedules.js";
import { selectAssets } from "./select-assets.js";
import { readSql } from "./sql-text.js";
import { writeModeOf } from "./tables.js";

const MANIFEST_FORMAT = 1;

/** As `JSON.stringify` can write it: an int64 and bytes become text. */
const plain = (value: unknown): Json =>
  JSON.parse(
    JSON.stringify(withBytesAsText(value) ?? null, (_, item) => (typeof item === "bigint" ? String(item) : item)),
  );

export function describeProject(project: Project): Manifest {
  const { graph, warehouse } = project;
  const { kind, location, prefix, capabilities } = warehouse;
  return {
    format: MANIFEST_FORMAT,
    name: project.name,
    target: project.setting.target,
    warehouse: { kind, location, prefix, capabilities: [...capabilities] },
    assets: graph.sort().order.map((asset) => describeAsset(project, asset)),
    checks: graph.checks.map((check) => ({
      name: check.name,
      description: check.description ?? null,
      on: check.on,
      inputs: [...check.inputs],
      kind: check.body.kind,
      rule: ruleText(check),
      warnOnly: check.warnOnly,
      sql: violationsSql(project, check),
    })),
    jobs: [...graph.jobs.values()].map((job) => {
      const assets = selectAssets(graph, job);
      return {
        name: job.name,
        description: job.description ?? null,
        select: [...job.select],
        exclude: [...job.exclude],
        withUpstream: job.withUpstream,
        withDownstream: job.withDownstream,
        labels: job.labels.toSorted(),
        assets: assets.map((asset) => asset.name),
        ...domainsOf(graph, job),
      };
    }),
    schedules: [...graph.schedules.values()].map((schedule) => describeSchedule(graph, schedule)),
    connections: connectionsOf(project.definition).map(({ connection, assets }) => ({
      key: connection.key,
      assets,
      details: connection.describe(),
    })),
    resources: [...graph.resources.values()].map(({ name, options }) => ({
      name,
      concurrency: options.concurrency ?? null,
      rate: options.rate ? { ...options.rate } : null,
    })),
    groups: [...graph.groups.values()].map(({ name, options }) => ({
      name,
      assets: [...options.assets],
      maxActiveKeys: options.maxActiveKeys,
    })),
    params: [...graph.params.values()].map((param) => ({
      name: param.name,
      description: param.options.description ?? null,
      type: typeName(param.options.type),
      required: !param.options.type.nullable && param.options.default === undefined,
      default: param.options.default === undefined ? null : plain(paramValue(param, param.options.default)),
    })),
    targets: [...graph.targets.values()].map(({ name, options: { warehouse, params = {}, exports = true } }) => ({
      name,
      warehouse: warehouse ? { kind: warehouse.kind, location: warehouse.location, prefix: warehouse.prefix } : null,
      params: plain(params),
      exports,
    })),
  };
}

function describeAsset(project: Project, asset: AssetDefinition): AssetManifest {
  const { graph } = project;
  const columns = Object.entries(isTable(asset) ? asset.schema : {});
  const described = new Map(Object.entries((isTable(asset) && asset.columnDescriptions) || {}));
  const edges = (role: Edge["role"]) => graph.edgesOf(asset).filter((edge) => edge.role === role);
  const conditions = asset.kind === "export" ? routeConditions(project, asset) : [];
  return {
    name: asset.name,
    kind: asset.kind,
    description: asset.description ?? null,
    tags: [...asset.tags],
    file: (asset.kind === "model" && asset.file) || null,
    infersSchema: isTable(asset) && asset.infersSchema === true,
    inputs: edges("input").map((edge) => {
      const { lookback, lookahead, stale } = edge;
      return { asset: edge.asset, mapping: mappingOf(graph, edge), lookback, lookahead, stale };
    }),
    after: edges("after").map((edge) => ({ asset: edge.asset, mapping: mappingOf(graph, edge) })),
    columns: columns.map(([name, type]) => ({
      name,
      type: typeName(type),
      nullable: type.nullable,
      ...(described.get(name) && { description: described.get(name) }),
    })),
    partitioning: partitioningOf(graph, asset),
    storage: isTable(asset) ? storageOf(project, asset) : null,
    policies: {
      version: asset.version ?? null,
      retry: asset.retry ? { ...retryPolicyOf(asset), classifies: asset.retry.classify !== undefined } : null,
      timeout: asset.timeout ?? null,
      limitedBy: [...asset.resources],
      cached: asset.kind === "task" && asset.cache !== undefined,
      freezeAfter: asset.freeze?.after ?? null,
      freshWithin: asset.freshWithin
        ? { duration: asset.freshWithin.duration, column: asset.freshWithin.options.column ?? null }
        : null,
      dueBy: asset.dueBy ?? null,
    },
    checks: graph.checksOn(asset.name).map((check) => check.name),
    capabilities: {
      connections: [...new Set(asset.connections.map(({ key }) => key))],
      warehouse: capabilitiesOf(asset),
    },
    reader: asset.kind === "source" && "reader" in asset.body ? asset.body.reader.describe() : null,
    loading: asset.kind === "source" ? loadingOf(project, asset) : null,
    watermark: (asset.kind === "external" && asset.watermark) || null,
    primaryKey: asset.kind === "export" ? [...(asset.primaryKey ?? [])] : [],
    ...(asset.kind === "export" && asset.changes && { changes: true }),
    routes: (asset.kind === "export" ? asset.routes : []).map(({ condition, destination, batched }, index) => ({
      condition: condition === undefined ? null : (conditions[index] as string),
      destination: destination.describe(),
      ...(batched && { batch: batched.batch }),
    })),
    sql: (asset.kind === "model" && project.queryOf(asset)?.sql) || null,
    fingerprint: fingerprintText(project.fingerprintOf(asset)),
  };
}

/** Without the text of a function, so that it is the same under every loader. */
const fingerprintText = ({ digest, writeMode, mergeKey = [] }: Fingerprint): string =>
  [digest, ...(writeMode ? [writeMode] : []), ...mergeKey].join(" ");

function domainsOf(graph: Graph, job: JobDefinition): Pick<JobManifest, "domains" | "domain"> {
  const domains = partitioningsOfJob(graph, job).map(({ domain }) => domain);
  return { domains, domain: domains[0] ?? null };
}

function mappingOf(graph: Graph, edge: Edge): PartitionMapping {
  const upstream = graph.asset(edge.asset);
  if (edge.mapping && !edge.mapping.isAligned) return "overlap";
  if (edge.byKey) return edge.mapping?.input.unit === "day" ? "same-day" : "same-key";
  return graph.partitioningOf(upstream) ? "all" : "whole";
}

function partitioningOf(graph: Graph, asset: AssetDefinition): PartitioningManifest | null {
  const [set, calendar] = [graph.partitioningOf(asset), graph.calendarOf(asset)];
  if (!set) return null;
  const table = asset.kind === "export" ? graph.table(asset.inputs[0] as string) : isTable(asset) ? asset : undefined;
  return {
    kind: set.kind,
    unit: unitOf(set),
    domain: set.domain,
    keyFormat: set.keyFormat,
    hasRanges: set.hasRanges,
    calendar: calendar ? { first: calendar.first, last: calendar.last ?? null, zone: calendar.zone } : null,
    column: table?.partition?.column ?? null,
    batch: table?.batch ?? 1,
  };
}

function storageOf(project: Project, table: TableDefinition): StorageManifest {
  const mode = table.kind === "external" ? undefined : writeModeOf(table);
  return {
    tier: table.tier,
    table: tableLabel(project.tableOf(table)),
    writeMode: mode?.kind ?? null,
    key: mode && "key" in mode ? [...mode.key] : mode && "columns" in mode ? [...mode.columns] : [],
    partitionByDate:
      table.storage?.partitionByDate || (project.graph.calendarOf(table) && table.partition?.column) || null,
    granularity: table.storage?.granularity ?? null,
    protected: table.protect ?? false,
    grants: grantsOf(table),
    indexes: indexesOf(table),
  };
}

function loadingOf(project: Project, source: SourceDefinition): AssetManifest["loading"] {
  const { each, incremental, restate = 0, allowEmpty = false, shape, deadLetters } = source;
  return {
    each: each
      ? { column: each.column, values: project.scopesOf(source)?.map(({ value }) => String(value)) ?? [] }
      : null,
    incremental: plain(incremental),
    restate,
    allowEmpty,
    shape: shape ? { mode: shape.mode, sql: readSql(shape.sql) } : null,
    deadLetters: deadLetters
      ? { max: deadLetters.max ?? DEFAULT_MAX_DEAD_LETTERS, to: deadLetters.to?.describe() ?? null }
      : null,
  };
}

function ruleText({ body: rule }: CheckDefinition): string {
  switch (rule.kind) {
    case "unique":
      return `unique(${rule.columns.join(", ")})`;
    case "accepted":
      return `accepted(${rule.column}: ${rule.values.map((value) => (value instanceof Date ? value.toISOString() : value)).join(", ")})`;
    case "references":
      return `references(${rule.column} → ${rule.asset}.${rule.key})`;
    case "rowCount":
      return `rowCount(${rule.min ?? 0}..${rule.max ?? ""})`;
    case "violations":
      return "violations(query)";
  }
}
