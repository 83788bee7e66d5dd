// Times change capture from Postgres into DuckDB. The server needs wal_level = logical.
import { strictEqual } from "node:assert";
import { digestTables } from "../harness/duckdb.mjs";
import { inTemporaryFolder, warehouseIn } from "../harness/folders.mjs";
import { ask, lacksPostgres } from "../harness/postgres.mjs";
import { command, measure } from "../harness/processes.mjs";
import { rounded } from "../harness/report.mjs";
import { median, peak } from "../harness/rounds.mjs";
import { copiedOut, withOrders } from "../workloads/postgres.mjs";

/** Each transaction has six updates, two inserts and two deletes. */
const change = (url, { size, transactions }, round) =>
  ask(
    url,
    `do $$ declare moved bigint; begin
       set synchronous_commit = off;
       for step in 0..${transactions - 1} loop
         update orders set quantity = quantity + 1 where order_id between step * 6 and step * 6 + 5;
         moved := ${size} + ${round * transactions * 2} + step * 2;
         with gone as (delete from orders where order_id in (moved - ${transactions * 2}, moved - ${transactions * 2 - 1}) returning *)
         insert into orders select order_id + ${transactions * 2}, customer_id, sku, country, amount, quantity, paid, created_at from gone;
         commit;
       end loop;
     end $$`,
  );

function row(count, runs) {
  const seconds = median(runs, "seconds");
  return { count, s: rounded(seconds), "a second": rounded(count / seconds, 0), MB: rounded(peak(runs), 0) };
}

async function follow(url, folder, size, rounds) {
  const transactions = Math.ceil(size / 50);
  const run = () =>
    measure(command("from-postgres", "run", "--select", "followed"), {
      BENCH_URL: url,
      SEGMENTSTREAM_STATE_DIR: folder,
    });
  await ask(url, "alter table orders add primary key (order_id)");
  const snapshot = run();
  const drains = [];
  while (drains.length < rounds) {
    await change(url, { size, transactions }, drains.length);
    drains.push(run());
  }
  const { result } = await inTemporaryFolder(copiedOut(url));
  strictEqual((await digestTables(warehouseIn(folder))).followed, result.orders);
  return { snapshot: row(size, [snapshot]), changes: row(transactions * 10, drains) };
}

export const changes = {
  lacks: lacksPostgres,
  run({ postgres, scale, rounds }) {
    const size = Math.ceil(1e6 * scale);
    return withOrders(postgres, size, (url) => inTemporaryFolder((folder) => follow(url, folder, size, rounds)));
  },
};
