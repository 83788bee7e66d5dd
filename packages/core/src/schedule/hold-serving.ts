import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { PipelineError } from "@segmentstream/errors";
import { makeStateFolder, OWNER_ONLY } from "@segmentstream/runtime/internal/state-files";
import { isAlive } from "../execute/record/liveness.js";
import { schedulesFolder, unusable } from "./tick-log.js";

const BEAT_MS = 1000;

/** Becomes the pipeline's one server, or says who is. `onLost` is called if another takes over. */
export async function holdServing(
  stateDir: string,
  pipeline: string,
  onLost: (error: PipelineError) => void,
): Promise<() => Promise<void>> {
  const { default: lockfile } = await import("proper-lockfile");
  const folder = schedulesFolder(stateDir, pipeline);
  const note = noteIn(folder);
  const busy = (message: string) =>
    new PipelineError({
      code: "already_serving",
      subject: { pipeline },
      message,
      remedy: "Stop that one first, or give this one another target or state folder.",
    });
  try {
    makeStateFolder(stateDir, folder);
    const holder = liveServerOf(folder);
    if (holder)
      throw busy(
        `Pipeline "${pipeline}" has been served by process ${holder.pid} on ${holder.host} since ${holder.since}.`,
      );
    // A dead holder's lock is taken once it has missed a beat, which settles a race between two that start together.
    const release = await lockfile.lock(note, {
      realpath: false,
      stale: 2 * BEAT_MS,
      update: BEAT_MS,
      retries: existsSync(`${note}.lock`) ? { retries: 35, factor: 1, minTimeout: 100 } : 0,
      onCompromised: () =>
        onLost(busy(`Another process has begun to serve pipeline "${pipeline}", or its state folder is gone.`)),
    });
    const server = { host: hostname(), pid: process.pid, since: new Date().toISOString() };
    writeFileSync(note, JSON.stringify(server), { mode: OWNER_ONLY });
    return () => release().catch(() => {});
  } catch (error) {
    if (PipelineError.is(error)) throw error;
    throw (error as NodeJS.ErrnoException).code === "ELOCKED"
      ? busy(`Another process is starting to serve pipeline "${pipeline}".`)
      : unusable(note, error);
  }
}

const noteIn = (folder: string): string => join(folder, "server.json");

export function liveServerOf(folder: string): { host: string; pid: number; since: string } | undefined {
  try {
    const heardAt = statSync(`${noteIn(folder)}.lock`).mtimeMs;
    const holder = JSON.parse(readFileSync(noteIn(folder), "utf8"));
    return isAlive({ ...holder, heardAt }) ? holder : undefined;
  } catch {
    // There is none, or it has only just taken the lock.
    return undefined;
  }
}
