// The new snapshot is made beside the old one and renamed over it. A reader keeps the file that it has opened, so neither waits.
import { randomBytes } from "node:crypto";
import { constants, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { messageOf, PipelineError } from "@segmentstream/errors";
import { type FileLock, lockFile } from "@segmentstream/runtime/internal/state-files";
import { tableKey } from "../../../contract/ledger.js";
import type { WaitOptions } from "../../../contract/warehouse.js";
import { waitForHolder } from "../../../load/wait-for-holder.js";
import { attaching } from "../../../local/instance.js";
import { type Session, withSession } from "../../../local/session.js";
import { identifier } from "../../../local/sql/spelling.js";
import type { Database } from "../database.js";
import { realPathOf } from "../open-files.js";
import { type Copied, contentsOf, copying, isReadable } from "./contents.js";
import type { SnapshotOptions } from "./options.js";

/** What is kept beside a snapshot. That it is there says that the snapshot is ours. */
interface Note {
  /** The warehouse, from the snapshot's folder, and its prefix. */
  readonly of: string;
  /** Of the file that `versions` describes. */
  readonly stamp?: string | undefined;
  readonly versions?: Readonly<Record<string, string>>;
}

export interface Origin {
  readonly database: Database;
  readonly file: string;
  readonly prefix: string;
}

const TIERS = ["bronze", "silver", "gold"];

const besideOf = (path: string, suffix: string): string => join(dirname(path), `.${basename(path)}.${suffix}`);

function stampOf(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeNs}`;
}

/** See `Warehouse.publishSnapshot`. */
export async function publishSnapshot(
  origin: Origin,
  { path: given, tiers }: SnapshotOptions,
  options: WaitOptions,
): Promise<boolean> {
  try {
    const path = realPathOf(given);
    const lock = await waitForHolder<FileLock>(`The snapshot ${given}`, options, () => {
      const taken = lockFile(besideOf(path, "lock"));
      return taken ? { taken } : { heldBy: "another run, which is publishing it" };
    });
    return await withSession(origin.database.instance, options.signal, (session) =>
      publish(session, origin, path, tiers),
    ).finally(() => lock.release());
  } catch (cause) {
    if (options.signal?.aborted || Object(cause).code === "snapshot_failed") throw cause;
    throw new PipelineError({
      code: "snapshot_failed",
      subject: { file: given },
      message: `The snapshot ${given} was not brought up to date: ${messageOf(cause)}`,
      remedy:
        "Check its folder's permissions and free space, which must hold a second copy. The warehouse has all its rows.",
      cause,
    });
  }
}

async function publish(
  session: Session,
  { database, file, prefix }: Origin,
  path: string,
  tiers: SnapshotOptions["tiers"],
): Promise<boolean> {
  const of = `${relative(dirname(path), realPathOf(file))} ${prefix}`.trim();
  const [note, metadata] = [noteOf(path, of), await database.metadata(prefix)];
  const schemas = tiers?.map((tier) => (prefix + tier).toLowerCase());
  const isWanted = (schema: string) => schemas?.includes(schema.toLowerCase()) ?? schema.startsWith(prefix);
  const all = await session.all(
    "select lower(schema_name) as name from duckdb_schemas() where database_name = current_database()",
  );
  const known = [...TIERS.map((tier) => prefix + tier), ...all.map(({ name }) => name)];
  const stranger = schemas?.find((schema) => !known.includes(schema));
  if (stranger)
    throw new PipelineError({
      code: "snapshot_failed",
      message: `The tiers of the snapshot have "${stranger}", which is neither a tier nor a SQL schema of the warehouse.`,
      remedy: "Correct it. The snapshot was not changed.",
    });
  const stamp = `${stampOf(file)} ${stampOf(`${file}.wal`)}`;
  const list = async () => {
    const readable: Copied[] = [];
    for (const table of await contentsOf(session, metadata, isWanted, stamp))
      if (!table.isView || (await isReadable(session, table))) readable.push(table);
    return readable;
  };
  const earlier = note?.stamp !== undefined && note.stamp === stampOf(path) ? note.versions : undefined;
  const isChanged = (table: Copied) => earlier?.[tableKey(table)] !== table.version;
  const isWithin = (tables: readonly Copied[]) => {
    const keys = new Set(tables.map(tableKey));
    return earlier !== undefined && Object.keys(earlier).every((key) => keys.has(key));
  };
  const listed = await list();
  if (isWithin(listed) && !listed.some(isChanged)) return false;

  const draft = besideOf(path, "draft");
  const sweep = () => {
    for (const name of readdirSync(dirname(path)))
      if (name.startsWith(basename(draft))) rmSync(join(dirname(path), name), { recursive: true, force: true });
  };
  const save = (content: Note) => {
    writeFileSync(`${draft}.json`, JSON.stringify(content));
    renameSync(`${draft}.json`, besideOf(path, "snapshot"));
  };
  try {
    sweep();
    // Copying the file is far quicker than copying its tables. After a table has gone, its rows must not linger in free blocks.
    const isKept = isWithin(listed);
    if (isKept) await copyFile(path, draft, constants.COPYFILE_FICLONE);
    const catalog = `_ss_${randomBytes(6).toString("hex")}`;
    await session.run(attaching(draft, catalog));
    let tables: Copied[];
    try {
      // A run of this process may have committed since. One transaction sees the ledger and the tables as of one moment.
      await session.run("begin");
      const readable = new Set(listed.map(tableKey));
      tables = (await contentsOf(session, metadata, isWanted, stamp)).filter(
        (table) => !table.isView || readable.has(tableKey(table)),
      );
      for (const table of tables)
        if (!isKept || isChanged(table)) await session.run(copying(table, catalog).join("; "));
      await session.run("commit");
      await session.run(`checkpoint ${identifier(catalog)}`);
    } finally {
      await session.run("rollback").catch(() => {});
      await withSession(database.instance, undefined, (own) => own.run(`detach ${identifier(catalog)}`));
    }
    if (!note) save({ of });
    // A reader that opened the old file for writing may have left a log, which must not be applied to the new one.
    rmSync(`${path}.wal`, { force: true });
    renameSync(draft, path);
    save({
      of,
      stamp: stampOf(path),
      versions: Object.fromEntries(tables.map((table) => [tableKey(table), table.version])),
    });
    return true;
  } finally {
    sweep();
  }
}

/** Throws if the file is there, and is not a snapshot of this warehouse. */
function noteOf(path: string, of: string): Note | undefined {
  if (stampOf(path) === undefined) return undefined;
  const noted = besideOf(path, "snapshot");
  const note: Note | undefined = stampOf(noted) === undefined ? undefined : JSON.parse(readFileSync(noted, "utf8"));
  if (note?.of === of) return note;
  throw new PipelineError({
    code: "snapshot_failed",
    subject: { file: path },
    message: `${path} is ${note ? `the snapshot of another warehouse, ${note.of}` : "not a snapshot that a pipeline made"}.`,
    remedy: "Give the snapshot another path, or delete that file. It was not changed.",
  });
}
