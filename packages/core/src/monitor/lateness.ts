// Whether assets have met their deadlines. The warehouse is asked, so that a run on any machine counts.
import { PipelineError } from "@segmentstream/errors";
import { type Calendar, daily } from "@segmentstream/partitions";
import { compareKeys, cronTicks } from "@segmentstream/partitions/internal";
import { type Duration, toMilliseconds } from "@segmentstream/runtime";
import { DAY_MS } from "@segmentstream/schema/internal";
import type { WarehouseHandle } from "@segmentstream/warehouse";
import { CLOCK_SKEW_MS, scopeKey, WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import { type AssetDefinition, isView, type TableDefinition } from "../define/definitions.js";
import { collect } from "../execute/read-table.js";
import { typedLiteral } from "../plan/bound-values.js";
import { ledgerNameOf } from "../plan/freshness/corrections.js";
import type { Needs } from "../plan/freshness/needs.js";
import type { Published } from "../plan/freshness/published.js";
import type { Project } from "../plan/project.js";
import { TIME_OF_DAY } from "../plan/validate/alerts.js";
import { newestOf, type Outcomes } from "./outcomes.js";

export interface Late {
  /** The deadline that it missed. ISO 8601, in UTC. */
  readonly since: string;
  readonly reason: string;
}

/** What a look at some assets works with. */
export interface Look {
  readonly project: Project;
  readonly handle: WarehouseHandle;
  /** Has those assets, and all that they are built from. */
  readonly published: Published;
  readonly needs: Needs;
  readonly outcomes: Outcomes;
  readonly now: number;
  readonly signal?: AbortSignal | undefined;
}

/** An asset is late from `at` on, in milliseconds. */
export interface Deadline {
  readonly at: number;
  readonly reason: string;
}

export const hasDeadline = ({ setting }: Project, asset: AssetDefinition): boolean =>
  (asset.freshWithin ?? asset.dueBy) !== undefined && (asset.kind !== "export" || setting.exports);

export const iso = (time: number): string => new Date(time).toISOString();

/**
 * The earlier of an asset's deadlines, which may have passed. One that has never been built is late at once, or is given its
 * time from `watchedSince`.
 */
export async function deadlineOf(asset: AssetDefinition, look: Look, watchedSince?: number): Promise<Deadline> {
  const all = [await ofFreshness(asset, look, watchedSince), await ofPartition(asset, look, watchedSince)];
  return all.reduce((a, b) => (b.at < a.at ? b : a));
}

export const lateBy = ({ at, reason }: Deadline, now: number): Late | undefined =>
  at <= now ? { since: iso(at), reason } : undefined;

const NEVER: Deadline = { at: Number.POSITIVE_INFINITY, reason: "" };

async function ofFreshness(asset: AssetDefinition, look: Look, watchedSince: number | undefined): Promise<Deadline> {
  if (!asset.freshWithin) return NEVER;
  const { duration, options } = asset.freshWithin;
  const [ms, { column }] = [toMilliseconds(duration), options];
  const newest = await (column === undefined
    ? lastSuccess(asset, look, ms)
    : newestValue(asset as TableDefinition, column, look));
  const what = column === undefined ? "success" : `value of "${column}"`;
  const limit = `it must be fresh within ${duration}`;
  if (newest !== undefined) return { at: newest + ms, reason: `it is as of ${iso(newest)}, and ${limit}` };
  return { at: watchedSince === undefined ? look.now : watchedSince + ms, reason: `it has no ${what}, and ${limit}` };
}

/** What is up to date with its inputs is as recent as the newest of them, since a stale run has no step for it. */
async function lastSuccess(
  asset: AssetDefinition,
  look: Look,
  ms: number,
  seen = new Set<string>(),
): Promise<number | undefined> {
  const { project, published, needs } = look;
  const { graph } = project;
  if (seen.has(asset.name) || !published.schemaOf(asset.name)) return undefined;
  seen.add(asset.name);
  const own = isView(asset) ? undefined : await lastBuilt(asset, look, ms);
  const isDerived = asset.kind !== "source" && asset.kind !== "external" && !graph.partitioningOf(asset);
  if ((own ?? 0) + ms > look.now || !isDerived || (!isView(asset) && needs.of(asset, WHOLE_TABLE))) return own;
  const times = [own ?? 0];
  for (const edge of graph.inputsOf(asset))
    times.push((await lastSuccess(graph.asset(edge.asset), look, ms, seen)) ?? 0);
  return Math.max(...times) || undefined;
}

/** Every value of `each` and every key of a set counts. Of a calendar, the partitions that were old `ms` ago do not. */
async function lastBuilt(asset: AssetDefinition, look: Look, ms: number): Promise<number | undefined> {
  const { project, handle, published, outcomes, now } = look;
  const { graph } = project;
  const calendar = graph.calendarOf(asset);
  const built = published.keysOf(asset.name);
  if (built.length === 0) return undefined;
  const least = calendar?.shift(calendar.keyOf(now - ms), -1);
  const recent = built.filter((key) => least !== undefined && compareKeys(key, least) >= 0);
  // With no recent partition, it is as old as the end of its newest.
  if (calendar && recent.length === 0) return +calendar.window(newestOf(built) as string).end;
  const keys = calendar ? recent : (graph.partitioningOf(asset)?.keys(new Date(now)) ?? [WHOLE_TABLE]);
  const commits = await handle.lastCommits(ledgerNameOf(project, asset), keys);
  const scopes = project.scopesOf(asset)?.map(scopeKey) ?? [""];
  const timeOf = (scope: string, key?: string) =>
    Math.max(
      0,
      ...commits.flatMap((each) => (each.scope === scope && (key ?? each.key) === each.key ? each.committedAt : [])),
    );
  const times = scopes.flatMap((scope) => (calendar ? timeOf(scope) : keys.map((key) => timeOf(scope, key))));
  // A run that finds nothing new may commit nothing.
  const run = outcomes.assets.get(asset.name)?.lastSuccess;
  const counts = run && (run.key === undefined || (calendar && keys.includes(run.key)));
  const time = Math.max(Math.min(...times), counts ? Date.parse(run.at) : 0);
  return time > 0 ? time : undefined;
}

/** A date counts until its end. A value in the future would hide any lateness, and so does not count. Of the values of `each`, the oldest does. */
async function newestValue(table: TableDefinition, column: string, look: Look): Promise<number | undefined> {
  const { project, now } = look;
  const { dialect } = project;
  const type = table.schema[column];
  if (!type || (type.kind !== "date" && type.kind !== "timestamp")) return undefined;
  const present = type.kind === "date" ? iso(now + DAY_MS).slice(0, 10) : iso(now + CLOCK_SKEW_MS);
  const value = dialect.identifier(column);
  const scopes = project.scopesOf(table) ?? [];
  const each = scopes[0] && dialect.identifier(scopes[0].column);
  const byScope = each
    ? `and ${each} in (${scopes.map((scope) => dialect.literal(scope.value))}) group by ${each}`
    : "";
  const found = await rowsOf(
    `select max(${value}) as _ss_newest from ${dialect.table(project.tableOf(table))}
     where ${value} <= ${typedLiteral(dialect, present, type)} ${byScope} order by 1`,
    look,
  );
  const newest = found.length < scopes.length ? undefined : (found[0]?._ss_newest as string | null | undefined);
  if (!newest) return undefined;
  if (type.kind === "timestamp") return Date.parse(newest);
  return +daily(newest)
    .timezone(project.graph.calendarOf(table)?.zone ?? "UTC")
    .window(newest).end;
}

/** None if the table, or its column, is not there yet. */
const rowsOf = (sql: string, { handle, signal }: Look): Promise<Record<string, unknown>[]> =>
  collect(handle.query(sql, { signal })).catch((error: unknown) =>
    PipelineError.is(error) && ["unknown_table", "unknown_column"].includes(error.code) ? [] : Promise.reject(error),
  );

/** Only the newest partition that is due counts, so an old gap does not keep it late and filling one does not mend it. */
async function ofPartition(asset: AssetDefinition, look: Look, watchedSince: number | undefined): Promise<Deadline> {
  const { project, published, now } = look;
  const calendar = project.graph.calendarOf(asset);
  if (asset.dueBy === undefined || !calendar) return NEVER;
  const dueAt = dueTimes(asset.dueBy, calendar);
  const isPast = (key: string) => calendar.last !== undefined && compareKeys(key, calendar.last) > 0;
  const deadline = (key: string): Deadline =>
    isPast(key) ? NEVER : { at: dueAt(key), reason: `its ${calendar.unit} ${key} was due by ${asset.dueBy}` };
  let newest = calendar.keyOf(now);
  if (isPast(newest)) newest = calendar.last as string;
  while (dueAt(newest) > now) newest = calendar.shift(newest, -1);
  if (compareKeys(newest, calendar.first) < 0) return deadline(calendar.first);

  const scopes = project.scopesOf(asset)?.map(scopeKey) ?? [""];
  const isWhole = (key: string) =>
    scopes.every((scope) =>
      published.entriesAt(asset.name, key).some((entry) => entry.scope === scope && entry.finished),
    );
  const hasRows = async (table: TableDefinition) =>
    (await rowsOf(`select 1 from (${project.selectFrom(table, [newest])}) as _ss_rows limit 1`, look)).length > 0;
  const isThere = asset.kind === "external" ? await hasRows(asset) : isWhole(newest);
  const isNew = watchedSince !== undefined && dueAt(newest) < watchedSince && !published.schemaOf(asset.name);
  if (isThere || (isNew && asset.kind !== "external")) return deadline(calendar.shift(newest, 1));
  const last = newestOf(published.keysOf(asset.name).filter((key) => compareKeys(key, newest) < 0 && isWhole(key)));
  return { ...deadline(newest), at: dueAt(last && asset.kind !== "external" ? calendar.shift(last, 1) : newest) };
}

function dueTimes(dueBy: string, calendar: Calendar): (key: string) => number {
  const [, hour, minute] = TIME_OF_DAY.exec(dueBy) ?? [];
  const next = hour && cronTicks(`${Number(minute)} ${Number(hour)} * * *`, calendar.zone);
  return (key) => {
    const end = +calendar.window(key).end;
    return next ? next(end - 1) : end + toMilliseconds(dueBy as Duration);
  };
}
