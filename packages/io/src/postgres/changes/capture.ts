import type { Batch, Log, Piece, ReaderContext, TablesContext } from "@segmentstream/core";
import { type PostgresLink, postgresArrayParser } from "@segmentstream/warehouse/internal";
import { logOnce } from "../../databases/log-once.js";
import type { Connect } from "../connect.js";
import { aboutTable } from "../database/about-table.js";
import { beginSnapshot, keepsChanging, MOST_ATTEMPTS } from "../database/lock-tables.js";
import { withLateRowsOf, withLogsOnce } from "../database/read-tables.js";
import { requireReadable } from "../database/require-readable.js";
import { denied } from "../errors.js";
import type { Decoding } from "../read/decode.js";
import type { Settings } from "../read/settings.js";
import { type CapturedTable, inspectTable, isFollowed } from "./captured-table.js";
import { catalogVersion } from "./catalog-version.js";
import { type ClaimedSlot, claimSlot } from "./claim-slot.js";
import { copyTables, copyUnfollowed } from "./copies.js";
import { drain } from "./drain.js";
import { lsnOf } from "./lsn.js";
import { Restart } from "./restart.js";
import { type Resumption, resumptionOf } from "./resumption.js";
import { temporarySnapshot } from "./snapshot.js";
import { startAnew } from "./start-anew.js";
import { type State, stateOf } from "./state.js";
import { requireLogicalServer } from "./suitability.js";

const REPLICATE =
  'Run "alter role NAME replication" for the user of the URL, or grant it the replication role of its host.';

interface CaptureContext extends Omit<TablesContext, "unlisted"> {
  /** True for a source of one table, which is refused if it cannot be followed. */
  readonly isLone?: boolean;
}

/** Some tables, their slot, and the connections to their server. */
export interface Capture extends ClaimedSlot, Pick<CaptureContext, "hasAllTables" | "isLone"> {
  readonly settings: Settings;
  readonly decoding: Decoding;
  readonly log: Log;
  /** It is in no transaction. */
  readonly link: PostgresLink;
  readonly replication: PostgresLink;
  readonly systemId: unknown;
  readonly logEnd: bigint;
  readonly tables: readonly CapturedTable[];
  /** By table. The run's commits keep it up. */
  readonly states: Map<string, State | undefined>;
  readonly about: typeof aboutTable;
  /** Whether the catalog still has the tables as they were inspected. */
  isUnaltered(): Promise<boolean>;
  /** Another connection, which lasts until `close`. */
  open(options?: Parameters<Connect>[1]): Promise<PostgresLink>;
  close(): Promise<unknown>;
}

/** The case of one table. */
export async function* captureTable(
  connect: Connect,
  settings: Settings,
  context: ReaderContext,
): AsyncGenerator<Piece> {
  const tables = new Map([[settings.table as string, context]]);
  for await (const batch of captureTables(connect, settings, { ...context, tables, hasAllTables: true, isLone: true }))
    for (const piece of [...batch.tables.values()].flat())
      yield { ...piece, committed: async () => batch.committed?.() };
}

/** Gives each table's changes since its state, through one slot, or the whole table where those would leave a gap. */
export async function* captureTables(
  connect: Connect,
  settings: Settings,
  given: CaptureContext,
): AsyncGenerator<Batch> {
  const context = { ...given, log: logOnce(given.log), tables: withLogsOnce(given.tables) };
  const states = new Map([...context.tables].map(([id, { state }]) => [id, stateOf(state)]));
  const gaps = new Map<string, string>();
  for (let attempts = 0; attempts < MOST_ATTEMPTS; ) {
    const links: PostgresLink[] = [];
    const connections: Pick<Capture, "open" | "close"> = {
      async open(options) {
        const link = await connect(context.signal, options).catch(denied(REPLICATE));
        links.push(link);
        // No policy filters the changes, so one that would filter a copy must fail it.
        if (!options?.replicates) await link.run("set row_security = off");
        return link;
      },
      close: () => Promise.allSettled(links.splice(0).map((link) => link.close())),
    };
    try {
      return yield* sync(connect, await prepare(connections, settings, context, states), gaps);
    } catch (error) {
      if (!(error instanceof Restart)) throw error;
      if (error.gap) gaps.set(error.gap.id, error.gap.reason);
      else attempts++;
    } finally {
      await connections.close();
    }
  }
  throw keepsChanging();
}

async function prepare(
  connections: Pick<Capture, "open" | "close">,
  settings: Settings,
  context: CaptureContext,
  states: Capture["states"],
): Promise<Capture> {
  const { hasAllTables, isLone = false, log } = context;
  const decoding = { timezone: settings.timezone, parseArray: await postgresArrayParser("fromPostgres()") };
  const link = await connections.open();
  const database = await requireLogicalServer(link);
  if (!isLone) await requireReadable(link, context.tables);
  const about: Capture["about"] = isLone ? (_, work) => work : aboutTable;
  const readVersion = () => catalogVersion(link, [...context.tables.keys()]);
  const version = await readVersion();
  /** A column may be renamed between a look at the catalog and the statement that names it. */
  async function unlessAltered(error: unknown): Promise<never> {
    throw (await readVersion().catch(() => version)) === version ? error : new Restart();
  }
  const tables: CapturedTable[] = [];
  for (const [id, own] of await withLateRowsOf(link, settings, context.tables))
    tables.push(await about(own, inspectTable(link, id, own, { decoding, isLone }).catch(unlessAltered)));
  const [{ context: first }] = tables as [CapturedTable];

  const replication = await connections.open({ replicates: true });
  const [system] = await replication.all("IDENTIFY_SYSTEM");
  const tableOids = tables.map(({ table }) => table.oid);
  const wanted = {
    name: settings.slot,
    tableOids,
    database,
    states: [...states.values()].flatMap((state) => state ?? []),
  };
  return {
    ...connections,
    ...(await claimSlot(link, wanted, { ...context, dialect: first.dialect })),
    ...{ settings, decoding, log, link, replication, tables, states, hasAllTables, isLone, about },
    systemId: system?.systemid,
    logEnd: lsnOf(system?.xlogpos),
    isUnaltered: async () => (await readVersion()) === version,
  };
}

/** `gaps` are those that an earlier attempt found among the changes. */
async function* sync(connect: Connect, capture: Capture, gaps: ReadonlyMap<string, string>): AsyncGenerator<Batch> {
  const { slot, publication, position, tables, states, hasAllTables, log } = capture;
  const followed = tables.filter(isFollowed);
  if (followed.length === 0 && hasAllTables) {
    await slot.drop();
    await publication.drop();
  }
  const isAmong = (some: readonly CapturedTable[], oid: string) => some.some(({ table }) => table.oid === oid);
  await publication.remove((oid) => !isAmong(followed, oid) && (hasAllTables || isAmong(tables, oid)), log);
  if (followed.length === 0) {
    const link = await capture.open();
    await beginSnapshot(link, async () => tables.map(({ table }) => table));
    if (!(await capture.isUnaltered())) throw new Restart();
    return yield { tables: await copyUnfollowed(link, capture) };
  }

  const resumptions: Resumption[] = [];
  const fresh: CapturedTable[] = [];
  for (const captured of followed) {
    const state = states.get(captured.id);
    const found = state && (gaps.get(captured.id) ?? (await resumptionOf(capture, captured, state)));
    if (typeof found === "object") resumptions.push(found);
    else fresh.push(captured);
    if (typeof found === "string")
      captured.context.log.warn(`Copying all of ${captured.table.label} again, because ${found}`);
  }
  // The tables that a run leaves out may still need the slot.
  if (position === undefined || !publication.suits(followed) || (hasAllTables && resumptions.length === 0))
    return yield* startAnew(connect, capture, followed);

  if (!hasAllTables) log("This run leaves some tables out, so Postgres keeps its log until a run has them all.");
  if (resumptions.length === tables.length) return yield* drain(capture, resumptions);
  await publication.add(fresh);
  const snapshot = await temporarySnapshot(capture);
  const copies = await copyTables(snapshot, capture, fresh);
  if (resumptions.length > 0) yield* drain(capture, resumptions, { snapshot, tables: copies });
  else yield { tables: copies };
}
