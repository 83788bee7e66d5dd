// Times connected components, on a million edges and on a tenth of them.
import { strictEqual } from "node:assert";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { digestTables, withDuckDB } from "../harness/duckdb.mjs";
import { warehouseIn } from "../harness/folders.mjs";
import { command, measure } from "../harness/processes.mjs";
import { rounded } from "../harness/report.mjs";
import { inTurns, median, medianRatio, peak } from "../harness/rounds.mjs";

/**
 * A sorted chain with a tenth as many nodes as there are edges, and the other edges in trees of ten nodes with
 * scattered ids. Each node is made with its group, so the right answer is known without a search.
 */
async function writeGraph(all, edges) {
  const chain = Math.floor(edges / 10);
  const trees = Math.ceil((edges - chain + 1) / 9);
  const [[count]] = await all(`
    create temp table leaves as
      select i // 10 as tree, i % 10 as place, ${chain} + row_number() over (order by hash(i), i) as id
      from range(${trees * 10}) t(i);
    create schema bronze;
    create table bronze.links as from (
      select i as a, i + 1 as b from range(${chain - 1}) t(i)
      union all
      select child.id, parent.id from leaves child join leaves parent
        on parent.tree = child.tree and parent.place = (hash(child.id) % greatest(child.place, 1)::ubigint)::bigint
      where child.place > 0
    ) order by hash(a, b);
    create table expected as
      select i as node, 0::bigint as component from range(${chain}) t(i)
      union all
      select id, min(id) over (partition by tree) from leaves;
    select count(*) from bronze.links`);
  return { edges: Number(count), chain };
}

const side = (edges) => async (folder) => {
  const graph = await withDuckDB(warehouseIn(folder), (all) => writeGraph(all, edges));
  const report = join(folder, "report.json");
  const cost = measure(command("components", "run", "--all"), {
    BENCH_REPORT: report,
    SEGMENTSTREAM_STATE_DIR: folder,
  });
  const tables = await digestTables(warehouseIn(folder));
  strictEqual(tables.components, tables.expected);
  return { ...graph, ...JSON.parse(readFileSync(report, "utf8")), ...cost };
};

export const components = {
  rounds: 3,
  async run({ rounds, scale }) {
    const { small, large } = await inTurns({ small: side(1e5 * scale), large: side(1e6 * scale) }, rounds);
    const row = (runs) => ({
      edges: runs[0].edges,
      "chain nodes": runs[0].chain,
      rounds: runs[0].rounds,
      s: rounded(median(runs, "seconds")),
      ratio: rounded(medianRatio(runs, small, "seconds")),
      // Starting up costs the same at both sizes, and flatters the ratio above.
      "ratio of the rounds alone": rounded(medianRatio(runs, small, "iterating")),
      MB: rounded(peak(runs), 0),
    });
    return { small: row(small), large: row(large) };
  },
};
