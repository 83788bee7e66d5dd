// `ledger` has a row for each partition that a commit wrote, and `work` for each that a task or an export did. Both are only
// added to. These are their rows, both ways.

import { t } from "@segmentstream/schema";
import { storedJson } from "@segmentstream/schema/internal";
import type { Relation, Row } from "../contract/adapter.js";
import type { Dialect } from "../contract/dialect.js";
import {
  CLOCK_SKEW_MS,
  describeLayout,
  type Fingerprint,
  type LedgerEntry,
  NO_PROVENANCE,
  type Note,
  type Shape,
  type TableRecord,
} from "../contract/ledger.js";

/** What one commit records about one table. */
export interface Recording extends TableRecord {
  readonly runId: string;
  /** Undefined if an earlier format did not say. */
  readonly kind: Relation["kind"] | undefined;
  /** Voids the table's earlier entries. */
  readonly anew: boolean;
  /** Whether it only corrects earlier entries. */
  readonly amends?: boolean | undefined;
  /** `Verified.fields`, by scope. */
  readonly fields?: ReadonlyMap<string, string> | undefined;
}

/** Column order counts, because rows may be appended by position. */
export const hasShape = (stored: Shape | undefined, shape: Shape): boolean =>
  stored !== undefined &&
  describeLayout(stored) === describeLayout(shape) &&
  (stored.schema === shape.schema || storedJson(stored.schema) === storedJson(shape.schema));

export function ledgerRows(recording: Recording, sequence: bigint, committedAt: Date | string): object[] {
  const { table, pipeline, asset, runId, kind, schema, partitioning, anew, isPending = false } = recording;
  const columns = storedJson(schema);
  // Once for each scope, since a commit may have years of days.
  const lastOfScope = recording.fields && new Map(recording.entries.map((entry) => [entry.scope, entry]));
  return recording.entries.map((entry) => ({
    sequence,
    committed_at: committedAt,
    run_id: runId,
    pipeline,
    asset,
    table_schema: table.schema,
    table_name: table.name,
    kind,
    columns,
    partition_column: partitioning?.column,
    timezone: partitioning?.timezone,
    anew,
    pending: isPending,
    ...entryRow(entry),
    amends: recording.amends,
    fields: lastOfScope?.get(entry.scope) === entry ? recording.fields?.get(entry.scope) : null,
  }));
}

export const workRow = ({ work, runId, entry }: Note, sequence: bigint, committedAt: Date | string): object => ({
  sequence,
  committed_at: committedAt,
  run_id: runId,
  ...work,
  ...entryRow(entry),
});

const jsonOf = (value: object | undefined): string | null =>
  value && Object.keys(value).length > 0 ? JSON.stringify(value) : null;

const entryRow = ({ interval, fingerprint, ...entry }: LedgerEntry): object => ({
  commit_id: entry.commitId,
  partition_key: entry.key,
  partition_start: interval && new Date(interval.start),
  partition_end: interval && new Date(interval.end),
  scope: entry.scope,
  row_count: entry.rows,
  version: entry.version,
  fingerprint: fingerprint.digest,
  write_mode: fingerprint.writeMode,
  merge_key: jsonOf(fingerprint.mergeKey),
  definition: jsonOf(fingerprint.parts),
  checks: jsonOf(entry.checks),
  inputs: jsonOf(entry.inputs),
  params: jsonOf(entry.params),
  follows: jsonOf(entry.follows),
  finished: entry.finished,
  migrated_from: entry.migratedFrom,
});

type Texts = readonly (string | null)[];

/** What the entries of one commit usually have in common, in the order that `entryMaker` takes them. */
export const COMMON_COLUMNS: readonly string[] =
  "sequence scope commit_id fingerprint write_mode merge_key params follows finished migrated_from definition checks committed_at".split(
    " ",
  );

const asTexts = ({ cast }: Dialect, values: readonly string[]) => values.map((value) => cast(value, t.string()));

const commonTexts = (dialect: Dialect): string[] =>
  asTexts(dialect, [...COMMON_COLUMNS.slice(0, -1), dialect.functions.epochMicros("committed_at")]);

const partitionTexts = (dialect: Dialect): string[] =>
  asTexts(dialect, [
    ..."partition_key version inputs row_count".split(" "),
    ...["partition_start", "partition_end"].map((instant) => dialect.functions.epochMicros(instant)),
  ]);

/** Parses `commonTexts` once, and gives a function that makes an entry of each partition's `partitionTexts`. */
function entryMaker(common: Texts, vouched = Number.POSITIVE_INFINITY): (partition: Texts) => LedgerEntry {
  const [, scope, commitId, digest, writeMode, mergeKey, paramsText, followsText, finished, migratedFrom] = common;
  const fingerprint = { digest } as { -readonly [Part in keyof Fingerprint]: Fingerprint[Part] };
  if (writeMode) fingerprint.writeMode = writeMode as Fingerprint["writeMode"];
  if (mergeKey) fingerprint.mergeKey = JSON.parse(mergeKey);
  const [definition, checksText] = common.slice(-3);
  if (definition) fingerprint.parts = JSON.parse(definition);
  const checks = checksText && JSON.parse(checksText);
  const params = paramsText ? JSON.parse(paramsText) : NO_PROVENANCE.params;
  const follows = followsText && JSON.parse(followsText);
  return ([key, version, inputs, rows, start, end]) => {
    const entry: Record<string, unknown> = {
      key,
      scope,
      commitId,
      version,
      rows: Number(rows),
      fingerprint,
      inputs: inputs ? JSON.parse(inputs) : NO_PROVENANCE.inputs,
      params,
      finished: finished === "true" && !(end && Number(end) / 1000 > vouched),
    };
    if (start) entry.interval = { start: Number(start) / 1000, end: Number(end) / 1000 };
    if (checks) entry.checks = checks;
    if (follows) entry.follows = follows;
    if (migratedFrom) entry.migratedFrom = Number(migratedFrom);
    return entry as never;
  };
}

/** An aggregate for rows that are grouped by `COMMON_COLUMNS`: a JSON pair of those and a list of the partitions. */
export const commitJson = (dialect: Dialect): string =>
  `concat('[', ${dialect.jsonArray(commonTexts(dialect))}, ',[', string_agg(${dialect.jsonArray(partitionTexts(dialect))}, ','), ']]')`;

/** The latest entry of each partition and scope, oldest first, among some of `commitJson` that are joined by commas. */
export function entriesIn(commits: string): LedgerEntry[] {
  const newestFirst = (JSON.parse(`[${commits}]`) as [Texts, Texts[]][]).sort(
    ([a], [b]) => Number(b[0]) - Number(a[0]),
  );
  const keysByScope = new Map<unknown, Set<unknown>>();
  const latest: LedgerEntry[] = [];
  const vouched = vouchedTimes(newestFirst.map(([common]) => Number(common.at(-1)) / 1000));
  for (const [index, [common, partitions]] of newestFirst.entries()) {
    const entryOf = entryMaker(common, vouched[index]);
    const keys = keysByScope.get(common[1]) ?? new Set();
    keysByScope.set(common[1], keys);
    for (const partition of partitions.sort((a, b) => ((a[0] as string) < (b[0] as string) ? 1 : -1))) {
      if (!keys.has(partition[0])) latest.push(entryOf(partition));
      keys.add(partition[0]);
    }
  }
  return latest.reverse();
}

/**
 * For commit times, newest commit first: the latest end of a partition that each can vouch was over. A commit that is dated
 * after a later one, or after the present, had a clock that ran ahead, and only knows what the commit before it did.
 */
function vouchedTimes(times: readonly number[]): number[] {
  let earliest = Date.now();
  const isAhead = times.map((time) => {
    earliest = Math.min(earliest, time);
    return time > earliest + CLOCK_SKEW_MS;
  });
  const vouched: number[] = [];
  for (let index = times.length - 1, known = Number.NEGATIVE_INFINITY; index >= 0; index--) {
    if (!isAhead[index]) known = times[index] as number;
    vouched.push(isAhead[index] ? known : Number.POSITIVE_INFINITY);
  }
  return vouched.reverse();
}

/** What a `SELECT` lists for `entryIn`. */
export const entrySelection = (dialect: Dialect): string =>
  [...commonTexts(dialect), ...partitionTexts(dialect)].map((text, index) => `${text} as _ss_${index}`).join(", ");

export function entryIn(row: Row): LedgerEntry {
  const texts = Object.entries(row).flatMap(([name, text]) => (name.startsWith("_ss_") ? [text as string | null] : []));
  return entryMaker(texts)(texts.slice(COMMON_COLUMNS.length));
}

export const SHAPE_COLUMNS: readonly string[] = ["columns", "partition_column", "timezone", "pending"];

export const shapeIn = ({ columns, partition_column: column, timezone, pending }: Row): Shape => ({
  schema: JSON.parse(columns as string),
  ...(column !== null && { partitioning: { column: column as string, timezone: timezone as string } }),
  ...(Boolean(pending) && { isPending: true }),
});
