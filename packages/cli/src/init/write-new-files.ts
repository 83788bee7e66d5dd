import { closeSync, lstatSync, mkdirSync, openSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { listNames, messageOf, PipelineError } from "@segmentstream/errors";
import { UsageError } from "../errors.js";

/** Writes all the files or none, and changes nothing that was there. */
export function writeNewFiles(directory: string, files: ReadonlyMap<string, Uint8Array | string>): void {
  const made: string[] = [];
  try {
    // lstat, because a link to nowhere is in the way too.
    const taken = [...files.keys()].filter((name) => lstatSync(join(directory, name), { throwIfNoEntry: false }));
    if (taken.length > 0) throw wouldOverwrite(directory, taken);
    for (const [name, content] of files) {
      const path = join(directory, name);
      const folder = mkdirSync(dirname(path), { recursive: true });
      if (folder) made.push(folder);
      closeSync(openSync(path, "wx"));
      made.push(path);
      writeFileSync(path, content);
    }
  } catch (cause) {
    for (const path of made.reverse()) rmSync(path, { recursive: true, force: true });
    if (PipelineError.is(cause)) throw cause;
    throw new PipelineError({
      code: "init_failed",
      subject: { file: directory },
      message: `The starter could not be written to ${directory}: ${messageOf(cause)}`,
      remedy: "Name a folder that you can write to.",
      cause,
    });
  }
}

function wouldOverwrite(directory: string, names: string[]): UsageError {
  return new UsageError({
    code: "would_overwrite",
    subject: { file: directory },
    message: `${directory} already has ${listNames(names.sort(), 5)}. Nothing was written.`,
    remedy: "Name a new folder, or move those files away.",
  });
}
