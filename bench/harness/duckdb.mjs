import { DuckDBInstance } from "@duckdb/node-api";

/** Lends `use` a function that runs SQL on a file and gives the rows as arrays. */
export async function withDuckDB(file, use) {
  const instance = await DuckDBInstance.create(file);
  const db = await instance.connect();
  try {
    return await use(async (sql) => {
      const result = await db.run(sql);
      return result.getRows().finally(() => result.closeSync());
    });
  } finally {
    db.closeSync();
    instance.closeSync();
  }
}

/** By each table's name, without its tier: its columns, and a digest of its rows whatever their order. */
export const digestTables = (file) =>
  withDuckDB(file, async (all) => {
    const tables = await all(`select schema_name, table_name,
        string_agg(column_name || ' ' || data_type, ', ' order by column_index)
      from duckdb_columns() where not internal and schema_name <> '_segmentstream' group by all`);
    if (tables.length === 0) throw new Error(`${file} has no tables.`);
    const digests = {};
    for (const [schema, name, columns] of tables) {
      const [[rows, hash]] = await all(`select count(*), sum(hash(t)) from ${schema}.${name} as t`);
      digests[name] = `${rows} rows of (${columns}) with the hash ${hash}`;
    }
    return digests;
  });
