import { ftruncateSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { PipelineError } from "@segmentstream/errors";
import { type FileLock, isLocked, lockFile, makeStateFolder } from "@segmentstream/runtime/internal/state-files";
import { schedulesFolder, unusable } from "./tick-log.js";

const LOOK_MS = 1000;

const noteIn = (stateDir: string, pipeline: string): string => join(schedulesFolder(stateDir, pipeline), "server.json");

export const isServed = (stateDir: string, pipeline: string): boolean => isLocked(noteIn(stateDir, pipeline));

/** Becomes the pipeline's one server, or says who is. `onLost` is called if another could take over. */
export async function holdServing(
  stateDir: string,
  pipeline: string,
  onLost: (error: PipelineError) => void,
): Promise<() => Promise<void>> {
  const note = noteIn(stateDir, pipeline);
  const busy = (message: string) =>
    new PipelineError({
      code: "already_serving",
      subject: { pipeline },
      message,
      remedy: "Stop that one first, or give this one another target or state folder.",
    });
  let taken: FileLock | undefined;
  try {
    makeStateFolder(stateDir, schedulesFolder(stateDir, pipeline));
    taken = lockFile(note);
    if (taken) {
      const server = { host: hostname(), pid: process.pid, since: new Date().toISOString() };
      ftruncateSync(taken.descriptor);
      writeFileSync(taken.descriptor, JSON.stringify(server));
    }
  } catch (error) {
    taken?.release();
    throw unusable(note, error);
  }
  const lock = taken;
  if (!lock) throw busy(describeServer(note, pipeline));
  const looking = setInterval(() => {
    if (lock.isInPlace()) return;
    clearInterval(looking);
    onLost(busy(`Another process has begun to serve pipeline "${pipeline}", or its state folder is gone.`));
  }, LOOK_MS).unref();
  return async () => {
    clearInterval(looking);
    lock.release();
  };
}

function describeServer(note: string, pipeline: string): string {
  try {
    const { pid, host, since } = JSON.parse(readFileSync(note, "utf8"));
    return `Pipeline "${pipeline}" has been served by process ${pid} on ${host} since ${since}.`;
  } catch {
    return `Another process is starting to serve pipeline "${pipeline}".`;
  }
}
