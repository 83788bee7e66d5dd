import type { Owner, Piece, ReaderContext } from "@segmentstream/core";
import type { PostgresLink } from "@segmentstream/warehouse/internal";
import type { Connect } from "../connect.js";
import { denied } from "../errors.js";
import { requireTable, type Table } from "../read/relation.js";
import type { Settings } from "../read/settings.js";
import { prepareTableRead, type TableRead } from "../read/table-rows.js";
import { claimSlot } from "./claim-slot.js";
import { drain } from "./drain.js";
import { Enums, RELABELLED } from "./enums.js";
import { lsnOf } from "./lsn.js";
import { howToDrop, type Slot } from "./slot.js";
import { snapshot } from "./snapshot.js";
import { digestOf, fieldsOf, type State, stateOf } from "./state.js";
import { storageSince } from "./storage.js";
import { requireSuitable, type Suitable } from "./suitability.js";

/** A table that can be followed, and the connections to its server. */
export interface Capture {
  readonly connect: Connect;
  readonly link: PostgresLink;
  readonly replication: PostgresLink;
  readonly settings: Settings;
  readonly table: Table;
  readonly suitable: Suitable;
  readonly tableRead: TableRead;
  readonly enums: Enums;
  readonly slot: Slot;
  readonly owner: Owner;
  /** See `State`. */
  layout(): Promise<string>;
}

/** Gives a table's changes since the source's state, or the whole table where those would leave a gap. */
export async function* capture(connect: Connect, settings: Settings, context: ReaderContext): AsyncGenerator<Piece> {
  const gap = yield* follow(connect, settings, context);
  if (gap) yield* follow(connect, settings, context, gap);
}

/** Returns the gap that it found among the changes, if any. Given that, it copies. */
async function* follow(
  connect: Connect,
  settings: Settings,
  context: ReaderContext,
  knownGap?: string,
): AsyncGenerator<Piece, string | undefined> {
  const { schema, roles, signal, log } = context;
  const state = stateOf(context.state);
  const link = await connect(signal);
  let replication: PostgresLink | undefined;
  try {
    // No policy filters the changes, so one that would filter the snapshot must fail it.
    await link.run("set row_security = off");
    const table = await requireTable(link, settings.table as string);
    const suitable = await requireSuitable(link, table, Object.keys(schema), roles.key);
    const tableRead = await prepareTableRead(link, table, settings, context);
    const enums = await Enums.of(link, table, tableRead.maker.names);
    replication = await connect(signal, { replicates: true }).catch(
      denied(
        'Run "alter role NAME replication" for the user of the URL, or grant it the replication role of its host.',
      ),
    );
    const [system] = await replication.all("IDENTIFY_SYSTEM");
    const wanted = { name: settings.slot, table, database: suitable.database, state };
    const { slot, position, owner } = await claimSlot(link, wanted, context);
    const layout = async () =>
      digestOf(
        [system?.systemid, table.oid, suitable.columns, await slot.publication(suitable.isPartitioned)],
        [fieldsOf(schema), roles.key.toSorted(), settings.timezone],
      );
    const opened: Capture = {
      connect,
      link,
      replication,
      settings,
      table,
      suitable,
      tableRead,
      enums,
      slot,
      owner,
      layout,
    };

    let gap = knownGap ?? (state && (await gapAfter(state, opened, position, lsnOf(system?.xlogpos))));
    if (state && !gap) {
      const storage = await storageSince(link, table, tableRead.maker.names, state.storage);
      if (typeof storage !== "string") return yield* drain(opened, { ...state, storage }, context);
      gap = storage;
    }
    if (gap) log.warn(`Copying all of ${table.label} again, because ${gap}`);
    yield* snapshot(opened, context);
    return undefined;
  } finally {
    await Promise.all([link.close(), replication?.close()]);
  }
}

/** Why the slot's changes would not bring the stored rows up to date, if so. */
async function gapAfter(
  state: State,
  { slot, enums, layout }: Capture,
  position: bigint | undefined,
  logEnd: bigint,
): Promise<string | undefined> {
  if (state.slot !== slot.name)
    return `its slot has a new name. Unless another warehouse follows the old one, drop that, which makes Postgres keep its log: ${howToDrop(state.slot)}`;
  if (position === undefined) return "its slot is gone, or has lost changes.";
  if (position > lsnOf(state.lsn)) return "its slot has gone ahead of the warehouse, which may have been restored.";
  if (lsnOf(state.lsn) > logEnd) return "the server has been restored to an earlier time.";
  if (state.layout !== (await layout()))
    return "the table, its publication or the declared columns are not what they were.";
  if (!enums.haveAll(state.labels ?? [])) return RELABELLED;
  return undefined;
}
