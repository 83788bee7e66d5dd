// Writes every stored format with today's code, into a new folder of frozen/.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { connect, fileStore, type SecretStore } from "@segmentstream/connections";
import type { Warehouse } from "@segmentstream/core";
import { manageStreams, startCollector } from "@segmentstream/events";
import { postgresStore, startWorker, temporal } from "@segmentstream/temporal";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { postgres } from "@segmentstream/warehouse/postgres";
import { create } from "tar";
import { expect } from "vitest";
import { failedRun, scratchFolder } from "../../../core/test/support.js";
import type { Database } from "../../../warehouse/test/postgres/server.js";
import { REPOSITORY } from "../support/project.js";
import { crm, purchase, STATE, send, shop, streams, TAP } from "./project.js";

const LOG = `${STATE}/events/website/log`;

export async function freeze(folder: string, database: Database, temporalAddress: string): Promise<void> {
  const made = scratchFolder();

  process.chdir(scratchFolder());
  await writeProject(duckdb(`${STATE}/warehouse.duckdb`), fileStore(`${STATE}/secrets.json`));
  pack(join(made, "duckdb.tar.gz"));

  process.chdir(scratchFolder());
  await writeProject(postgres(database.url), postgresStore(database.url), async (deliverRefused) => {
    await database.sql("alter table bronze.events_website add constraint picky check (event_id <> 'set-aside')");
    await deliverRefused();
    await database.sql("alter table bronze.events_website drop constraint picky");
  });
  await runOnTemporal(postgres(database.url), temporalAddress);
  pack(join(made, "postgres.tar.gz"));
  writeFileSync(join(made, "postgres.sql"), dump(database));

  // This refuses a folder that exists.
  mkdirSync(folder);
  cpSync(made, folder, { recursive: true });
}

type Refusing = (deliverRefused: () => Promise<unknown>) => Promise<void>;

async function writeProject(warehouse: Warehouse, store: SecretStore, refusing?: Refusing): Promise<void> {
  await writeTables(warehouse);
  await writeEvents(warehouse, refusing);
  for (const name of ["client_id", "client_secret", "refresh_token"]) await store.set(`crm/${name}`, `first-${name}`);
  await (await connect((await crm()).connection, { store })).get("me");
}

async function writeTables(warehouse: Warehouse): Promise<void> {
  mkdirSync("inbox");
  writeFileSync("inbox/kept.csv", "id\n1\n");
  writeFileSync("inbox/changed.csv", "id\n2\n");
  writeFileSync("invoices.csv", "id,due\n1,2024-03-14\n2,03/04/2024\n");
  writeFileSync("tap.mjs", TAP);
  const [built, place] = [shop(warehouse, "first"), { stateDir: STATE }];
  const { steps } = await failedRun(built.run({ ...place, partitions: { from: "2024-03-30", to: "2024-03-31" } }));
  expect(steps.filter(({ status }) => status !== "succeeded")).toMatchObject([{ asset: "flaky" }]);
  await built.pauseSchedule("paused", place);
  await (await built.serve({ ...place, once: true })).ended;
}

async function writeEvents(warehouse: Warehouse, refusing: Refusing | undefined): Promise<void> {
  const place = { streams, warehouse, stateDir: STATE };
  const writeKey = await manageStreams(place).rotateKey("website");
  writeFileSync("write-key.txt", writeKey);

  /** Delivers to a warehouse, and gives a copy of the log as it was before that. */
  async function collect(warehouse: Warehouse, ...bodies: string[]): Promise<string> {
    const collector = await startCollector({ ...place, warehouse, onWarning() {} });
    await collector.flush();
    const [origin, copy] = [await collector.listen(0), scratchFolder()];
    for (const body of bodies) expect(await send(origin, "website", writeKey, body)).toBe(202);
    cpSync(LOG, copy, { recursive: true });
    await collector.close();
    return copy;
  }

  await collect(warehouse);
  await refusing?.(() => collect(warehouse, purchase("set-aside", "0.50")));
  // As a crash leaves it: one segment is delivered but not yet deleted, and one is not delivered.
  const logs = [
    await collect(warehouse, purchase("delivered", "1.10")),
    await collect(
      duckdb(join(scratchFolder(), "elsewhere.duckdb")),
      purchase("waiting", "2.20"),
      purchase("invalid", "much"),
      '{"payload": {"amount": "3.30", "coupon": "Grüße"}, "schema_version": 2, "event_type": "purchase", "event_id": "reordered"}',
    ),
  ];
  for (const log of logs) cpSync(log, LOG, { recursive: true });
  await manageStreams(place).rotateKey("app");
  await manageStreams(place).pause("app");
}

async function runOnTemporal(warehouse: Warehouse, address: string): Promise<void> {
  const [built, stateDir] = [shop(warehouse, "first"), scratchFolder()];
  const worker = await startWorker(built, { address, stateDir });
  const { runId } = await built.run("load", { stateDir, executor: temporal({ address }) }).finally(() => worker.stop());
  writeFileSync("temporal-run.txt", runId);
}

/** Packs the working directory. In an archive, no formatter, rename or change of line ends can touch the bytes. */
function pack(file: string): void {
  for (const path of readdirSync(".", { recursive: true, encoding: "utf8" })) {
    if (/\.jsonl?$/.test(path)) {
      const text = readFileSync(path, "utf8").replaceAll(process.cwd(), "/project");
      writeFileSync(path, text.replaceAll(`"host":"${hostname()}"`, '"host":"elsewhere"'));
    }
    if (statSync(path).isFile()) requirePortable(path, readFileSync(path, "latin1"));
  }
  create({ file, gzip: { level: 9 }, portable: true, sync: true }, readdirSync("."));
}

/** Statements that any client can run, on any version that we support: without psql's commands and newer settings. */
function dump({ url }: Database): string {
  const text = execFileSync("pg_dump", ["--inserts", "--no-owner", "--no-privileges", url], { encoding: "utf8" });
  requirePortable("The dump", text);
  return text.replace(/^(--.*|\\(un)?restrict .*|SET \w+_timeout = 0;|)\n/gm, "");
}

function requirePortable(name: string, text: string): void {
  for (const trace of [`${tmpdir()}/`, REPOSITORY, `"${hostname()}"`])
    expect(text.includes(trace), `${name} has ${trace}`).toBe(false);
}
