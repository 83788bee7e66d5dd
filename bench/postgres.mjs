// Times loading Postgres beside bare COPY, in a database that it creates and drops: node bench/postgres.mjs URL [ROWS]
import { ask, inTemporaryDatabase } from "./database.mjs";
import { command, here, inTemporaryFolder, measure, summary } from "./measure.mjs";

const [server, size = "1000000"] = process.argv.slice(2);

async function round(url, folder) {
  const bare = measure([here("floors/copy.cjs"), url, size]);
  const digest = async (table) =>
    (await ask(url, `select count(*) || ':' || sum(hash_record(t)) as digest from ${table} as t`)).digest;
  const expected = await digest("orders");
  await ask(url, "drop table orders");
  const ours = measure(command("postgres", "run", "--all"), {
    BENCH_SIZE: size,
    BENCH_URL: url,
    SEGMENTSTREAM_STATE_DIR: folder,
  });
  if ((await digest("bronze.orders")) !== expected) throw new Error("The two tables differ.");
  return { bare, ours };
}

const rounds = [];
for (let count = 0; count < (Number(size) > 1e6 ? 1 : 5); count++)
  rounds.push(await inTemporaryDatabase(server, (url) => inTemporaryFolder((folder) => round(url, folder))));
console.table({ postgres: summary(rounds) });
