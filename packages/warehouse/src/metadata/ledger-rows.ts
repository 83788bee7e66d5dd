// `ledger` has a row for each partition that a commit wrote, and `work` for each that a task or an export did. Both are only
// added to, and pruned. These are their rows, both ways.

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
  type Partitioning,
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
  const [columns, properties] = [storedJson(schema), jsonOf(recording.properties)];
  // Once for each scope, since a commit may have thousands of partitions.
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
    cadence: partitioning?.cadence,
    anew,
    pending: isPending,
    ...entryRow(entry),
    amends: recording.amends,
    fields: lastOfScope?.get(entry.scope) === entry ? recording.fields?.get(entry.scope) : null,
    properties,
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

const FINGERPRINT_COLUMNS = ["fingerprint", "write_mode", "merge_key", "definition"];
const SHARED_COLUMNS = "scope params follows finished migrated_from checks".split(" ");

/** What the entries of many commits usually have in common. */
const COMMON_COLUMNS = [...FINGERPRINT_COLUMNS, ...SHARED_COLUMNS];

const asTexts = ({ cast }: Dialect, values: readonly string[]) => values.map((value) => cast(value, t.string()));

function fingerprintIn([digest, writeMode, mergeKey, definition]: Texts): Fingerprint {
  const fingerprint = { digest } as { -readonly [Part in keyof Fingerprint]: Fingerprint[Part] };
  if (writeMode) fingerprint.writeMode = writeMode as Fingerprint["writeMode"];
  if (mergeKey) fingerprint.mergeKey = JSON.parse(mergeKey);
  if (definition) fingerprint.parts = JSON.parse(definition);
  return fingerprint;
}

type EntryMaker = (
  commitId: unknown,
  isVouched: boolean,
  key: unknown,
  version: unknown,
  inputs: unknown,
  rows: unknown,
) => LedgerEntry;

/** Parses the texts of `SHARED_COLUMNS` once, for all the partitions that have them. */
function entryMaker(fingerprint: Fingerprint, shared: Texts): EntryMaker {
  const [scope, paramsText, followsText, finishedText, migratedFrom, checksText] = shared;
  const checks = checksText && JSON.parse(checksText);
  const params = paramsText ? JSON.parse(paramsText) : NO_PROVENANCE.params;
  const follows = followsText && JSON.parse(followsText);
  return (commitId, isVouched, key, version, given, rows) => {
    const finished = finishedText === "true" && isVouched;
    const inputs = given ?? NO_PROVENANCE.inputs;
    const entry: Record<string, unknown> = {
      key,
      scope,
      commitId,
      version,
      rows,
      fingerprint,
      inputs,
      params,
      finished,
    };
    if (checks) entry.checks = checks;
    if (follows) entry.follows = follows;
    if (migratedFrom) entry.migratedFrom = Number(migratedFrom);
    return entry as never;
  };
}

/**
 * Entries that agree in `COMMON_COLUMNS`: the texts of their fingerprint, their other texts, and then each commit. A commit is
 * its sequence number, its time, the latest end of its partitions, its id, how many it has, and four values for each.
 */
type Group = readonly [Texts, Texts, ...unknown[]];

const [COMMIT_VALUES, PARTITION_VALUES] = [5, 4];

/**
 * A `SELECT` of the columns `by`, and of each `Group` that they have among some rows as `entries`. That is JSON, since years of
 * hours would otherwise cost a call to the driver for each value.
 */
export function selectGroups(dialect: Dialect, by: string, rows: string): string {
  const listed = (values: readonly string[]) => values.map((value) => `coalesce(${value}, 'null')`).join(", ',', ");
  const strings = (values: readonly string[]) => asTexts(dialect, values).map(dialect.jsonString);
  const times = ["committed_at", "max(partition_end)"].map(dialect.functions.epochMicros);
  const partition = listed([...strings(["partition_key", "version"]), "inputs", ...asTexts(dialect, ["row_count"])]);
  const commit = listed([
    ...asTexts(dialect, ["sequence", ...times]),
    ...strings(["commit_id"]),
    ...asTexts(dialect, ["count(*)"]),
    `string_agg(concat(${partition}), ',')`,
  ]);
  const texts = [FINGERPRINT_COLUMNS, SHARED_COLUMNS].map((list) => `'[', ${listed(strings(list))}, '],'`);
  const common = `${by}, ${COMMON_COLUMNS}`;
  return `select ${by}, concat('[', ${texts}, string_agg(_ss_commit, ','), ']') as entries from (
      select ${common}, concat(${commit}) as _ss_commit from (${rows}) as _ss_counting
      group by ${common}, sequence, commit_id, committed_at) as _ss_commits
    group by ${common}`;
}

interface Commit {
  readonly values: Group;
  /** Where it begins among them. */
  readonly at: number;
  readonly sequence: number;
  readonly entryOf: EntryMaker;
}

/** Newest first. */
function commitsIn(groups: readonly Group[]): Commit[] {
  // Shared, so that a definition is compared once and not once for each commit.
  const fingerprints = new Map<string, Fingerprint>();
  const commits: Commit[] = [];
  for (const values of groups) {
    const text = JSON.stringify(values[0]);
    const fingerprint = fingerprints.get(text) ?? fingerprintIn(values[0]);
    fingerprints.set(text, fingerprint);
    const entryOf = entryMaker(fingerprint, values[1]);
    for (let at = 2; at < values.length; at += COMMIT_VALUES + PARTITION_VALUES * (values[at + 4] as number))
      commits.push({ values, at, sequence: values[at] as number, entryOf });
  }
  return commits.sort((a, b) => b.sequence - a.sequence);
}

interface SeenKey {
  readonly text: unknown;
  /** The last table that had it. */
  by: object | undefined;
  /** The key that came after it there. Tables on one calendar mostly agree in that, which saves looking it up. */
  next: SeenKey | undefined;
}

/** By scope. Tables that are read together share it, and with it one copy of each key's text. */
export type KeysSeen = Map<unknown, Map<unknown, SeenKey>>;

function keyAfter(last: SeenKey | undefined, text: unknown, keys: Map<unknown, SeenKey>): SeenKey {
  if (last?.next && last.next.text === text) return last.next;
  const seen = keys.get(text) ?? (keys.set(text, { text, by: undefined, next: undefined }).get(text) as SeenKey);
  if (last) last.next = seen;
  return seen;
}

/**
 * The latest entry of each partition and scope, oldest first, among some rows of `selectGroups`. They have no intervals,
 * which would double the time that years of partitions take.
 */
export function entriesIn(rows: readonly Row[], keysByScope: KeysSeen): LedgerEntry[] {
  const commits = commitsIn(rows.map(({ entries }) => JSON.parse(entries as string)));
  const vouched = vouchedTimes(commits.map(({ values, at }) => (values[at + 1] as number) / 1000));
  const latest: LedgerEntry[] = [];
  commits.forEach(({ values, at, entryOf }, index) => {
    const [end, commitId, count] = [values[at + 2] as number | null, values[at + 3], values[at + 4] as number];
    const isVouched = end === null || end / 1000 <= (vouched[index] as number);
    const keys = keysByScope.get(values[1][0]) ?? new Map();
    keysByScope.set(values[1][0], keys);
    let seen: SeenKey | undefined;
    const entries = count > 1 ? [] : latest;
    for (let left = count, own = at + COMMIT_VALUES; left > 0; left--, own += PARTITION_VALUES) {
      seen = keyAfter(seen, values[own], keys);
      if (seen.by === rows) continue;
      seen.by = rows;
      entries.push(entryOf(commitId, isVouched, seen.text, values[own + 1], values[own + 2], values[own + 3]));
    }
    if (count > 1) for (const entry of entries.sort((a, b) => (a.key < b.key ? 1 : -1))) latest.push(entry);
  });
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
export function entrySelection(dialect: Dialect): string {
  const interval = ["partition_start", "partition_end"].map(dialect.functions.epochMicros);
  const own = ["commit_id", "partition_key", "version", "inputs", "row_count", ...interval];
  const texts = asTexts(dialect, [...COMMON_COLUMNS, ...own]);
  return texts.map((text, index) => `${text} as _ss_${index}`).join(", ");
}

export function entryIn(row: Row): LedgerEntry {
  const texts = Object.entries(row).flatMap(([name, text]) => (name.startsWith("_ss_") ? [text as string | null] : []));
  const fingerprint = fingerprintIn(texts.splice(0, FINGERPRINT_COLUMNS.length));
  const entryOf = entryMaker(fingerprint, texts.splice(0, SHARED_COLUMNS.length));
  const [commitId, key, version, inputs, rows, start, end] = texts;
  const entry = entryOf(commitId, true, key, version, inputs && JSON.parse(inputs), Number(rows));
  return start ? { ...entry, interval: { start: Number(start) / 1000, end: Number(end) / 1000 } } : entry;
}

export const SHAPE_COLUMNS: readonly string[] = ["columns", "partition_column", "timezone", "cadence", "pending"];

export const propertiesIn = ({ properties }: Row): Pick<TableRecord, "properties"> =>
  properties ? { properties: JSON.parse(properties as string) } : {};

export const shapeIn = ({ columns, partition_column: column, timezone, cadence, pending }: Row): Shape => ({
  schema: JSON.parse(columns as string),
  ...(column !== null && {
    partitioning: {
      column,
      ...(timezone !== null && { timezone }),
      ...(cadence !== null && { cadence }),
    } as Partitioning,
  }),
  ...(Boolean(pending) && { isPending: true }),
});
