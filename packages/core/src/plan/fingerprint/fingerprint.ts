import { type Schema, toJsonText } from "@segmentstream/schema";
import { isRecord, storedJson } from "@segmentstream/schema/internal";
import type { Fingerprint } from "@segmentstream/warehouse";
import { versionedSql } from "@segmentstream/warehouse/internal";
import {
  type AssetDefinition,
  isInferringSource,
  isOwnTable,
  isTable,
  isView,
  type ModelDefinition,
  type SourceDefinition,
  type TableDefinition,
} from "../../define/definitions.js";
import { digest } from "../digest.js";
import { routeConditions } from "../export-sql.js";
import type { Project } from "../project.js";
import { readSql, withoutLayout } from "../sql-text.js";
import { tableNameOf } from "../table-name.js";
import { keepingOf, keepsRows, layoutOf } from "../tables.js";
import { digestOfFunction } from "./function-text.js";
import { numbersAboveKey, numbersRead } from "./numbers-read.js";

/** All that can be seen of a definition and can change its rows. */
export function fingerprintOf(project: Project, asset: AssetDefinition): Fingerprint {
  const reader = readerOf(asset);
  // The columns that a source infers are its data's, and no part of its definition.
  const isInferring = isInferringSource(asset);
  const logic = [
    ...logicOf(project, isInferring ? { ...asset, schema: asset.declared ?? {} } : asset, reader.settings),
    placesRead(project, asset),
    ...(isInferring ? ["infers"] : []),
  ];
  const code = reader.code ?? functionOf(project, asset);
  const params = asset.kind === "model" ? [...project.watchedOf(asset).params].sort() : [];
  const windows = project.graph
    .inputsOf(asset)
    .flatMap(({ asset: input, lookback, lookahead }) =>
      lookback + lookahead > 0 ? [[input, `${lookback},${lookahead}`]] : [],
    );
  const numbers = asset.kind === "model" && !isView(asset) && numbersRead(project, asset);
  const keyNumbers = asset.kind === "model" && numbersAboveKey(project, asset);
  const member = asset.kind === "source" && asset.member;
  return {
    digest: digest(toJsonText([asset.version ?? null, ...logic])),
    ...(isOwnTable(asset) && keepingOf(asset)),
    parts: {
      logic: digest(toJsonText(logic)),
      ...(isInferring && { reading: readingDigestOf(project, asset) }),
      ...(asset.version !== undefined && { version: asset.version }),
      ...(params.length > 0 && { params: digest(textOf(params.map((name) => project.setting.params[name]))) }),
      ...(code !== undefined && { code: { [project.definition.loader]: digestOfFunction(code) } }),
      ...(windows.length > 0 && { windows: Object.fromEntries(windows) }),
      ...(numbers && { numbers }),
      ...(keyNumbers && { keyNumbers }),
      ...(member && { member: { reader: member.of.reader.name, id: member.table.id } }),
      ...(isOwnTable(asset) && keepsRows(asset) && { columns: Object.keys(asset.schema) }),
    },
  };
}

/** A source's `logic` apart from its columns. */
export const readingDigestOf = (project: Project, source: SourceDefinition): string =>
  digest(
    toJsonText([
      ...logicOf(project, { ...source, schema: {} }, readerOf(source).settings),
      placesRead(project, source),
    ]),
  );

/** The `logic` that a model would have with another schema, and with other SQL as `withoutLayout` gives it. */
export const logicWith = (project: Project, model: ModelDefinition, schema: Schema, code: string): string =>
  digest(toJsonText([...storageOf(project, model, schema), code, placesRead(project, model)]));

/** A view holds the names of its inputs' tables, and another table may have the same watermark as an external's. */
function placesRead({ graph }: Project, asset: AssetDefinition): unknown[] {
  const places = graph.inputsOf(asset).flatMap((edge) => {
    const input = graph.asset(edge.asset);
    const counts = isView(asset) || (edge.stale && input.kind === "external");
    if (!counts || !isTable(input)) return [];
    const { schema, name } = isOwnTable(input)
      ? tableNameOf(input, "")
      : { schema: input.tier, name: input.table ?? input.name };
    return [[input.name, schema, name]];
  });
  return places.sort();
}

/** The function whose text counts. A query that gives its SQL at once is judged by that. */
function functionOf(project: Project, asset: AssetDefinition): unknown {
  if (asset.kind === "task") return asset.body;
  if (asset.kind === "source") return "rows" in asset.body ? asset.body.rows : undefined;
  return asset.kind === "model" && "query" in asset.body && !project.queryOf(asset) ? asset.body.query : undefined;
}

/** A reader's functions stand apart from its settings, since their text differs by loader. */
function readerOf(asset: AssetDefinition): { settings: unknown; code?: string } {
  if (asset.kind !== "source" || !("reader" in asset.body)) return { settings: null };
  const { reader } = asset.body;
  const settings = reader.fingerprint?.({ sql: (sql, dialect) => withoutLayout(dialect, readSql(sql)) });
  if (!settings) return { settings: reader.describe() };
  const functions = Object.entries(settings).filter(([, value]) => typeof value === "function");
  return {
    settings: { ...settings, ...Object.fromEntries(functions.map(([name]) => [name, "function"])) },
    ...(functions.length > 0 && { code: functions.map(([, code]) => String(code)).join("\n") }),
  };
}

function logicOf(project: Project, asset: AssetDefinition, reader: unknown): unknown[] {
  const { graph, dialect } = project;
  if (asset.kind === "task") return [];
  if (asset.kind === "export")
    return [
      routeConditions(project, asset).map((sql) => withoutLayout(dialect, versionedSql(sql))),
      asset.routes.map((route) => route.destination.describe()),
      asset.primaryKey ?? [],
      // A renamed or widened column leaves the version of the rows as it was.
      storedJson(graph.table(asset.inputs[0] as string).schema),
      ...asset.routes.flatMap(({ batched }) => batched?.id ?? []),
      ...(asset.changes ? [[asset.changes.name ?? null, asset.changes.track ?? null]] : []),
    ];
  const common = storageOf(project, asset, asset.schema);
  if (asset.kind === "external") return common;
  if (asset.kind === "source") return [...common, textOf(reader), ...readingOf(project, asset)];
  const query = project.queryOf(asset);
  return [...common, query ? withoutLayout(dialect, versionedSql(query.sql)) : textOf(project.watchedOf(asset).values)];
}

function storageOf(project: Project, table: TableDefinition, schema: Schema): unknown[] {
  // The kind of write mode and a merge's key stand apart, since the rows may suit the new ones.
  const { kind, key, ...settings } = (table.write ?? {}) as Record<string, unknown>;
  const write = [kind === "view", kind === "history" ? key : null, settings];
  return [storedJson(schema), layoutOf(table), textOf(write), windowsOf(project, table)];
}

export const windowsOf = ({ graph }: Project, asset: AssetDefinition): unknown[] =>
  graph
    .inputsOf(asset)
    .filter((edge) => edge.byKey)
    .map((edge) => [edge.asset, edge.lookback, edge.lookahead])
    .sort();

function readingOf({ dialect }: Project, { shape, incremental, nulls = [] }: SourceDefinition): unknown[] {
  return [
    // A shape is DuckDB's SQL on every warehouse.
    shape ? [shape.mode, withoutLayout({ ...dialect, backticks: false }, readSql(shape.sql))] : null,
    textOf(incremental?.start),
    nulls.toSorted(),
  ];
}

/** Any value as text, whatever the order of its keys. */
export function textOf(value: unknown): string {
  const plain = (_: string, item: unknown): unknown => {
    if (typeof item === "function") return digestOfFunction(item);
    if (typeof item === "bigint" || typeof item === "number" || item instanceof RegExp) return String(item);
    if (item instanceof Map || item instanceof Set) return [...item];
    return isRecord(item)
      ? Object.entries(item)
          .filter(([, inner]) => inner !== undefined)
          .sort(([a], [b]) => (a < b ? -1 : 1))
      : item;
  };
  return JSON.stringify(value ?? null, plain);
}
