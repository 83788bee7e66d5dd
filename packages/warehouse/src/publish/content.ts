import type { Schema } from "@segmentstream/schema";
import type { Change } from "../contract/change.js";
import { type LedgerEntry, WHOLE_TABLE } from "../contract/ledger.js";
import type { Content } from "./recording.js";
import { inSlice } from "./slice.js";
import type { Transaction } from "./transaction.js";
import type { Exchange } from "./write-modes.js";

export interface Measurer extends Pick<Transaction, "dialect" | "all"> {
  /** An aggregate that sums a hash of each row. */
  contentVersion(schema: Schema): string;
}

type Measure = { _ss_rows?: bigint; _ss_version?: bigint | string | null };

const measuring = (measurer: Measurer, { schema }: Change): string =>
  `count(*) as _ss_rows, ${measurer.contentVersion(schema)} as _ss_version`;

/** Measures each partition that a change writes, as the table stands. */
export async function measure(measurer: Measurer, change: Change): Promise<Content[]> {
  const { dialect } = measurer;
  const { days, scope } = change;
  const rows = `from ${dialect.table(change.table)} ${days || scope ? `where ${inSlice(dialect, change)}` : ""}`;
  const keys = days?.windows.map(({ key }) => key) ?? [WHOLE_TABLE];
  const found = await measurer.all(
    days && keys.length > 1
      ? `select ${dialect.dayIndex(days)} as _ss_day, ${measuring(measurer, change)} ${rows} group by 1`
      : `select ${measuring(measurer, change)} ${rows}`,
  );
  const byDay = new Map(found.map((row): [number, Measure] => [Number(row._ss_day ?? 0), row]));
  return keys.map((key, index) => {
    const { _ss_rows: rows = 0n, _ss_version: version } = byDay.get(index) ?? {};
    return { key, rows: Number(rows), version: String(version ?? 0n), inputs: change.inputs(key) };
  });
}

/** Whether `reckon` can stand in for `measure`, given an entry for the table as it was. */
export const canReckon = ({ days, mode }: Change): boolean =>
  !days && mode.kind !== "history" && mode.kind !== "replace";

/** Reckons what an exchange will leave, before it removes anything. A version is a sum, so the rows that stay are not read. */
export async function reckon(
  measurer: Measurer,
  change: Change,
  before: LedgerEntry,
  { removes, adds }: Pick<Exchange, "adds"> & Partial<Exchange>,
): Promise<Content[]> {
  const measureOf = async (rows: string) =>
    (await measurer.all(`select ${measuring(measurer, change)} from ${rows}`))[0] as Measure;
  const gone = removes ? await measureOf(`${measurer.dialect.table(change.table)} as _ss_old where ${removes}`) : {};
  const come = await measureOf(`(${adds}) as _ss_new`);
  const rows = before.rows - Number(gone._ss_rows ?? 0) + Number(come._ss_rows);
  const version = String(BigInt(before.version) - BigInt(gone._ss_version ?? 0) + BigInt(come._ss_version ?? 0));
  return [{ key: WHOLE_TABLE, rows, version, inputs: change.inputs(WHOLE_TABLE) }];
}
