import { setTimeout as sleep } from "node:timers/promises";
import { PipelineError } from "@segmentstream/errors";
import { type PostgresLink, postgresDialect } from "@segmentstream/warehouse/internal";
import type { TablePlace } from "../table-place.js";

const LOOK_EVERY_MS = 500;
/** The first half of the advisory lock that the routes of one step share, by which any session can tell them. */
const STEP_LOCKS = 1_397_969_492;

const open = new Set<Route>();

/**
 * One of a step's transactions. They all stay open until the last has written, so one that waits for another's lock would
 * wait for ever. Postgres sees no deadlock in that, since the other is idle.
 */
export class Route {
  /** Throws if the step writes the same rows already. */
  constructor(
    private readonly step: string,
    private readonly link: PostgresLink,
    private readonly place: TablePlace,
  ) {
    const table = this.#others().find((other) => place.family.includes(other.place.table))?.place.table;
    if (table !== undefined) {
      throw new PipelineError({
        code: "duplicate_destination",
        subject: { table: place.table },
        message: `Two of its routes write to ${table}${table === place.table ? "" : ` and ${place.table}, which share rows`}.`,
        remedy: "Give each its own table, or make them one route. Nothing was exported.",
      });
    }
    open.add(this);
  }

  /** Begins the transaction and does `work` in it, or throws once that is seen to wait for the step's other routes. */
  async write(work: () => Promise<void>): Promise<void> {
    await this.link.begin();
    const [session] = await this.link.all(
      `select pg_backend_pid() as pid from pg_advisory_xact_lock_shared(${STEP_LOCKS}, hashtext(${postgresDialect.literal(this.step)}))`,
    );
    const working = work();
    const [earlier] = this.#others();
    const isPending = () => Promise.race([working.then(() => false), sleep(LOOK_EVERY_MS, true, { ref: false })]);
    while (earlier && (await isPending())) {
      const [wait] = await earlier.link.all(waitSql(Number(session?.pid)));
      if (wait?.isEndless) throw this.#deadlock(wait.isDirect === true);
    }
    await working;
  }

  close(): void {
    open.delete(this);
  }

  #others(): Route[] {
    const { step, place } = this;
    return [...open].filter(
      (other) => other !== this && other.step === step && other.place.database === place.database,
    );
  }

  #deadlock(isDirect: boolean): PipelineError {
    const { table } = this.place;
    const others = this.#others().map(({ place }) => place.table);
    return new PipelineError({
      code: "deadlocked_routes",
      subject: { table },
      message: `Its route to ${table} waits for ${isDirect ? "" : "a session that waits for "}its route to ${others.join(" or ")}, which commits only once all have written.`,
      remedy: isDirect
        ? "A foreign key, a view or a trigger ties the tables. Give each an export of its own, and order them with after(). Nothing was exported."
        : "Run it again. If another export writes these tables too, give both the same order of routes. Nothing was exported.",
      transient: !isDirect,
    });
  }
}

/** For another route of the same step to run: whether `pid` waits for that step, at once or through other sessions. */
const waitSql = (pid: number): string =>
  `with recursive routes as (
       select pid, objid from pg_locks where locktype = 'advisory' and classid = ${STEP_LOCKS} and objsubid = 2),
     fellows as (select one.pid, other.pid as fellow from routes as one join routes as other using (objid)),
     awaited(pid) as (
       select unnest(pg_blocking_pids(${pid}))
       union select unnest(pg_blocking_pids(pid) || array(select fellow from fellows where fellows.pid = awaited.pid)) from awaited)
   select pg_backend_pid() in (table awaited) as "isEndless",
     pg_blocking_pids(${pid}) && array(select fellow from fellows where pid = ${pid}) as "isDirect"`;
