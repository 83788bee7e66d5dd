import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { afterAll, test as base, onTestFinished } from "vitest";

const isInstalled = spawnSync("initdb", ["--version"]).status === 0;

/** Postgres will not run as root. */
const NOBODY = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;

type Settings = Readonly<Record<string, string | number>>;

export interface Database {
  readonly url: string;
  /** Runs statements as another program would, and gives the last one's rows. */
  sql(text: string): Promise<Record<string, unknown>[]>;
}

/** With `primary`, the URL of another server, it is that one's standby. */
async function start(more: Settings, primary?: string) {
  const folder = mkdtempSync(join(tmpdir(), "segmentstream-postgres-"));
  if (NOBODY) chownSync(folder, NOBODY.uid, NOBODY.gid);
  const options = { ...NOBODY, cwd: folder };
  const [program, ...args] = primary
    ? ["pg_basebackup", "-d", primary, "--write-recovery-conf", "--checkpoint=fast"]
    : ["initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale"];
  const made = spawnSync(program as string, ["-D", folder, "--no-sync", ...args], options);
  if (made.status !== 0) throw new Error(`${program} failed: ${made.stderr}`);
  // Only a user of this name is asked for a password.
  const access = ["all guarded 127.0.0.1/32 scram-sha-256", "all,replication all 127.0.0.1/32 trust"];
  writeFileSync(join(folder, "pg_hba.conf"), access.map((line) => `host ${line}\n`).join(""));
  const probe = createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");

  // An awkward zone and style, which must not matter.
  const settings = {
    listen_addresses: "127.0.0.1",
    port,
    unix_socket_directories: "",
    fsync: "off",
    timezone: "Pacific/Chatham",
    datestyle: "German",
    ...more,
  };
  const child = spawn(
    "postgres",
    ["-D", folder, ...Object.entries(settings).map(([name, value]) => `--${name}=${value}`)],
    options,
  );
  await new Promise<void>((resolve, reject) => {
    let log = "";
    child.stderr.on("data", (text) => {
      log = (log + text).slice(-2000);
      if (/ready to accept (read.only )?connections/.test(log)) resolve();
    });
    child.on("exit", () => reject(new Error(`Postgres did not start: ${log}`)));
  });
  async function stop() {
    child.kill("SIGQUIT");
    await once(child, "exit");
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
  return { port, stop };
}

export function databaseAt(url: string): Database {
  async function sql(text: string) {
    const client = new pg.Client(url);
    await client.connect();
    return [await client.query(text).finally(() => client.end())].flat().at(-1)?.rows ?? [];
  }
  return { url, sql };
}

/** The same database on a standby, which lasts for one test. `settings` are those of the primary. */
export async function standbyOf({ url }: Database, settings: Settings = {}): Promise<Database> {
  const { port, stop } = await start(settings, url);
  onTestFinished(stop);
  return databaseAt(Object.assign(new URL(url), { port }).href);
}

/** A `test` that gets an empty `database` on a real server, which its file shares. It skips where Postgres is not installed. */
export function postgresTest(settings: Settings = {}) {
  let starting: ReturnType<typeof start> | undefined;
  let count = 0;
  afterAll(async () => (await starting)?.stop());
  return base.extend<{ database: Database }>({
    async database({ skip }, use) {
      skip(!isInstalled, "PostgreSQL is not installed: initdb and postgres must be on the PATH");
      starting ??= start(settings);
      const [origin, name] = [`postgres://tester@127.0.0.1:${(await starting).port}`, `test_${++count}`];
      await databaseAt(`${origin}/postgres`).sql(`create database ${name}`);
      await use(databaseAt(`${origin}/${name}`));
    },
  });
}
