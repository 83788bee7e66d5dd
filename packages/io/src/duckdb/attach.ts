import { rmSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { DestinationContext } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/errors";
import { attaching, holdFile, isOpenWarehouse } from "@segmentstream/warehouse/internal";
import { type LocalEngine, literal, openLocalEngine } from "@segmentstream/warehouse/local";
import pLimit, { type LimitFunction } from "p-limit";
import { isOnServer, type Place } from "./options.js";

/** What the destination's database is called once it is attached. */
export const ATTACHED = "_ss_destination";

const WAIT_MS = 30_000;
const HEADER_BYTES = 3 * 4096;

/** Two transactions that replace one empty partition would both commit, so this process makes one at a time. */
const turns = new Map<string, LimitFunction>();

/** Attaches the database to an engine of its own for as long as `use` takes. What `use` does not commit is undone. */
export function withAttached(
  place: Place,
  { owner, log, signal }: DestinationContext,
  use: (engine: LocalEngine) => Promise<void>,
): Promise<void> {
  async function attached(location: string): Promise<void> {
    const engine = await openLocalEngine(signal);
    try {
      await (place.kind === "duckdb" ? attachFile(engine, location) : attachLake(engine, location, place));
      await use(engine);
    } finally {
      await engine.close();
    }
  }

  const location = isOnServer(place.location) ? place.location : resolve(place.location);
  const turn = turns.get(location) ?? pLimit(1);
  turns.set(location, turn);
  if (isOnServer(location)) return turn(() => attached(location));
  if (isOpenWarehouse(location)) throw ownWarehouse(place.location);
  const onWait = (holder: string) => log(`Waiting for ${holder}, which holds ${place.location}.`);
  return turn(() => holdFile(location, { holder: `the export ${owner}`, waitMs: WAIT_MS, onWait, signal }, attached));
}

async function attachFile(engine: LocalEngine, path: string): Promise<void> {
  const sizeOf = () => statSync(path, { throwIfNoEntry: false })?.size;
  const isNew = sizeOf() === undefined;
  try {
    await engine.run(attaching(path, ATTACHED));
  } catch (error) {
    // A full disk leaves a stump, which no later run could open.
    if (isNew && !/Could not set lock/.test(String(error)) && (sizeOf() ?? HEADER_BYTES) < HEADER_BYTES) rmSync(path);
    throw error;
  }
}

async function attachLake(engine: LocalEngine, catalog: string, { dataPath }: Place): Promise<void> {
  await requireExtension(engine);
  // The lake records it, and others read it from other folders.
  const folder = dataPath && (/^\w{2,}:\/\//.test(dataPath) ? dataPath : resolve(dataPath));
  await engine.run(
    `attach ${literal(`ducklake:${catalog}`)} as ${ATTACHED} ${folder ? `(data_path ${literal(folder)})` : ""}`,
  );
}

/** It is never downloaded: a run installs no code. */
export async function requireExtension(engine: LocalEngine): Promise<void> {
  try {
    await engine.run("load ducklake");
  } catch (cause) {
    const [found] = await engine.all("select version() as version");
    const install = `require('@duckdb/node-api').DuckDBConnection.create().then((c) => c.run('install ducklake'))`;
    throw new PipelineError({
      code: "missing_extension",
      message: `DuckDB ${found?.version} cannot load its extension ducklake.`,
      remedy: `Install it once, as the user who runs the pipeline: node -e "${install}"`,
      cause,
    });
  }
}

const ownWarehouse = (file: string): PipelineError =>
  new PipelineError({
    code: "destination_is_warehouse",
    subject: { file },
    message: `${file} is a warehouse that this process has open.`,
    remedy: "Export to another file. For another table in the warehouse, declare a model.",
  });
