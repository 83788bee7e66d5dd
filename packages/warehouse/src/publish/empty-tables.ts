import type { Adapter } from "../contract/adapter.js";
import type { Dialect } from "../contract/dialect.js";
import type { TableName } from "../contract/warehouse.js";

/** See `WarehouseHandle.emptyAmong`. */
export async function emptyAmong(adapter: Adapter, dialect: Dialect, all: readonly TableName[]): Promise<TableName[]> {
  const mayBeEmpty = all.length > 0 ? await adapter.mayBeEmpty?.(all) : undefined;
  const tables = all.filter((_, index) => mayBeEmpty?.[index] ?? true);
  if (tables.length === 0) return [];
  const selects = tables.map(
    (table, index) =>
      `select ${index} as _ss_table, count(*) as _ss_rows from (select 1 as _ss_one from ${dialect.table(table)} limit 1) as _ss_first`,
  );
  const empty: TableName[] = [];
  for await (const page of adapter.query(selects.join(" union all ")))
    for (const { _ss_table, _ss_rows } of page)
      if (Number(_ss_rows) === 0) empty.push(tables[Number(_ss_table)] as TableName);
  return empty;
}
