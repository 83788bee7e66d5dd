import { spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { databaseAt } from "../../../warehouse/test/postgres/server.js";
import type { Ending, Started } from "./project.js";

const BACKENDS = `select concat_ws(' | ', pid, application_name, state, wait_event, pg_blocking_pids(pid),
    date_trunc('second', now() - state_change), left(regexp_replace(query, '\\s+', ' ', 'g'), 100)) as line
  from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()`;

/** A test's own timeout says nothing of the cause. This says what the command, its children and its Postgres wait for. */
export async function unlessHung({ child, ended, says }: Started, limitMs: number, warehouse: string): Promise<Ending> {
  const ending = await Promise.race([ended, sleep(limitMs, undefined, { ref: false })]);
  if (ending) return ending;
  const pid = String(child.pid);
  const processes = spawnSync("ps", ["-o", "pid,stat,wchan:20,etime,time,args", "-p", pid, "--ppid", pid]).stdout;
  const backends = warehouse.includes("://") ? await databaseAt(warehouse).sql(BACKENDS) : [];
  const lines = [await says(""), processes, ...backends.map(({ line }) => line)];
  throw new Error(`The command had not ended after ${limitMs / 1000} s.\n${lines.join("\n")}`);
}
