// Times reading Postgres into DuckDB beside bare COPY TO plus the CSV floor, and then change capture, which needs
// wal_level = logical. It works in a database that it creates and drops: node bench/from-postgres.mjs URL [ROWS]
import { join } from "node:path";
import { ask, inTemporaryDatabase } from "./database.mjs";
import { command, digest, here, inTemporaryFolder, measure, median, summary } from "./measure.mjs";

const [server, size = "1000000"] = process.argv.slice(2);
const ROUNDS = Number(size) > 1e6 ? 1 : 5;
const TRANSACTIONS = Math.min(20_000, Math.floor(size / 10));
/** Each has six updates, two inserts and two deletes. */
const CHANGES = TRANSACTIONS * 10;

const run = (url, folder, source) =>
  measure(command("from-postgres", "run", "--select", source), { BENCH_URL: url, SEGMENTSTREAM_STATE_DIR: folder });

/** Runs the floor, and requires that it leaves the rows that a source has in a folder's warehouse. */
const floorOf = (url, ourFolder, source) =>
  inTemporaryFolder(async (folder) => {
    const [csv, file] = [join(folder, "orders.csv"), join(folder, "floor.duckdb")];
    const out = measure([here("floors/copy-out.cjs"), url, csv]);
    const into = measure([here("floors/floor.cjs"), "csv", file, size, csv]);
    if ((await digest(file, "orders")) !== (await digest(join(ourFolder, "warehouse.duckdb"), `bronze.${source}`)))
      throw new Error("The two tables differ.");
    return { seconds: out.seconds + into.seconds, megabytes: Math.max(out.megabytes, into.megabytes) };
  });

async function reading(url) {
  const round = async (folder) => ({ ours: run(url, folder, "orders"), bare: await floorOf(url, folder, "orders") });
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await inTemporaryFolder(round));
  console.table({ "from-postgres": summary(rounds) });
}

const change = (url, round) =>
  ask(
    url,
    `do $$ declare moved bigint; begin
       set synchronous_commit = off;
       for step in 0..${TRANSACTIONS - 1} loop
         update orders set quantity = quantity + 1 where order_id between step * 6 and step * 6 + 5;
         moved := ${size} + ${round * TRANSACTIONS * 2} + step * 2;
         with gone as (delete from orders where order_id in (moved - ${TRANSACTIONS * 2}, moved - ${TRANSACTIONS * 2 - 1}) returning *)
         insert into orders select order_id + ${TRANSACTIONS * 2}, customer_id, sku, country, amount, quantity, paid, created_at from gone;
         commit;
       end loop;
     end $$`,
  );

async function following(url, folder) {
  await ask(url, "alter table orders add primary key (order_id)");
  const snapshot = run(url, folder, "followed");
  const drains = [];
  while (drains.length < ROUNDS) {
    await change(url, drains.length);
    drains.push(run(url, folder, "followed"));
  }
  await floorOf(url, folder, "followed");
  const row = (count, runs) => {
    const seconds = median(runs.map((each) => each.seconds));
    const peak = Math.max(...runs.map((each) => each.megabytes));
    return { count, s: Number(seconds.toFixed(2)), "a second": Math.round(count / seconds), MB: Math.round(peak) };
  };
  console.table({ snapshot: row(Number(size), [snapshot]), changes: row(CHANGES, drains) });
}

await inTemporaryDatabase(server, async (url) => {
  measure([here("floors/copy.cjs"), url, size]);
  // Whichever side read first would otherwise pay for marking the new rows as visible.
  await ask(url, "vacuum analyze orders");
  await reading(url);
  await inTemporaryFolder((folder) => following(url, folder));
});
