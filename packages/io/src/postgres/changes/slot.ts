import { setTimeout as sleep } from "node:timers/promises";
import type { Owner, ReaderContext } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/errors";
import { type PostgresLink, postgresDialect } from "@segmentstream/warehouse/internal";
import { denied } from "../errors.js";
import type { Table } from "../read/relation.js";
import { lsnOf } from "./lsn.js";
import { digestOf } from "./state.js";

/** How long the connection of a run that was killed may take to go. */
const RELEASE_MS = 10_000;
/** Begins a publication's comment. */
const OWNER = "Followed by a SegmentStream source. ";

/** The same on every machine, so that a project that moves does not leave its slot behind. */
export function slotNameOf({ owner, target, dialect }: ReaderContext, database: string): string {
  const readable = owner.toLowerCase().replace(/[^a-z0-9]+/g, "_");
  return `segmentstream_${readable.slice(0, 36)}_${digestOf(owner, target, dialect.name, database)}`;
}

export const howToDrop = (name: string): string =>
  `select pg_drop_replication_slot('${name}'); drop publication ${name};`;

/** What the publications of our slots say: each one's table, and its owner if that is in its comment. */
export async function ownersOfSlots(link: PostgresLink): Promise<Map<string, { tableOid: string; owner?: Owner }>> {
  const found = await link.all(
    `select pubname, prrelid::text, obj_description(p.oid, 'pg_publication') as comment
     from pg_publication as p left join pg_publication_rel on prpubid = p.oid where starts_with(pubname, 'segmentstream_')`,
  );
  return new Map(
    (found as Record<"pubname" | "prrelid" | "comment", string>[]).map(({ pubname, prrelid, comment }) => [
      pubname,
      { tableOid: prrelid, owner: comment?.startsWith(OWNER) ? JSON.parse(comment.slice(OWNER.length)) : undefined },
    ]),
  );
}

/** A replication slot, and the publication of the same name. The name needs no quotes. */
export class Slot {
  constructor(
    private readonly link: PostgresLink,
    readonly name: string,
    private readonly table: Table,
    private readonly signal: AbortSignal,
  ) {}

  async exists(): Promise<boolean> {
    return (await this.#look()) !== undefined;
  }

  /** Does nothing where the publication is missing, or is another user's. */
  async recordOwner(owner: Owner): Promise<void> {
    const { link, name } = this;
    if (!(await link.run(`select from pg_publication where pubname = '${name}' and pg_has_role(pubowner, 'usage')`)))
      return;
    const comment = postgresDialect.literal(OWNER + JSON.stringify(owner));
    await link.run(`begin read write; comment on publication ${name} is ${comment}; commit`);
  }

  /** Once nobody uses it: the position from which it has every change. Undefined if it is gone or has lost some. */
  async position(): Promise<bigint | undefined> {
    for (const deadline = Date.now() + RELEASE_MS; ; await sleep(50, undefined, { signal: this.signal })) {
      const slot = await this.#look();
      if (slot?.isElsewhere) throw this.#inUse(`belongs to the database "${slot.database}"`);
      if (!slot?.pid) return slot?.lsn ? lsnOf(slot.lsn) : undefined;
      if (Date.now() > deadline) throw this.#inUse(`is in use by the server's process ${slot.pid}`, true);
    }
  }

  /** Once it is ours. Postgres would skip, without a word, what another reader has acknowledged since `position`. */
  async requireAt(lsn: bigint): Promise<void> {
    const slot = await this.#look();
    if (!slot?.lsn || lsnOf(slot.lsn) > lsn) throw this.#inUse("was just read by another run", true);
  }

  /** What tells this publication of the table from a later one. Undefined unless it sends every change. */
  async publication(isPartitioned: boolean): Promise<string | undefined> {
    // Row filters and column lists came with version 15.
    const [found] = await this.link.all(
      `select concat_ws(' ', p.oid, r.oid) as id from pg_publication as p join pg_publication_rel as r on prpubid = p.oid
       where pubname = '${this.name}' and prrelid = ${this.table.oid} and pubinsert and pubupdate and pubdelete and pubtruncate
         and (pubviaroot or not ${isPartitioned}) and coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') is null`,
    );
    return found?.id as string | undefined;
  }

  async publish(): Promise<void> {
    const { link, name, table } = this;
    const create = `create publication ${name} for table ${table.sql} with (publish_via_partition_root = true)`;
    await link
      .run(`begin read write; drop publication if exists ${name}; ${create}; commit`)
      .catch(denied(`Have the table's owner, who needs CREATE on the database, run: ${create}`));
  }

  async drop(): Promise<void> {
    await this.link.run(
      `select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = '${this.name}'`,
    );
  }

  async #look(): Promise<Record<string, unknown> | undefined> {
    const [slot] = await this.link.all(
      `select active_pid as pid, database, database is distinct from current_database() as "isElsewhere",
         case when wal_status <> 'lost' and plugin = 'pgoutput' then confirmed_flush_lsn end as lsn
       from pg_replication_slots where slot_name = '${this.name}'`,
    );
    return slot;
  }

  #inUse(predicate: string, transient = false): PipelineError {
    return new PipelineError({
      code: "slot_in_use",
      subject: { slot: this.name },
      message: `The replication slot ${this.name} ${predicate}.`,
      remedy: "If two warehouses follow this table, give each its own target or its own slot. Otherwise try again.",
      transient,
    });
  }
}
