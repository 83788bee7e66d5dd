import { accessSync, closeSync, constants, openSync, readSync, statSync } from "node:fs";
import { basename, delimiter, resolve } from "node:path";

export const MISSING = "there is no such program";
export const NOT_EXECUTABLE = "it is not executable";

const IS_WINDOWS = process.platform === "win32";
const ENDINGS = IS_WINDOWS ? ["", ".com", ".exe"] : [""];

/** Why a program could not be started, as far as can be told without starting it. */
export function whyNotStartable(program: string, env: NodeJS.ProcessEnv): string | undefined {
  const files = filesNamed(program, env);
  const runnable = files.filter(isExecutable);
  if (runnable.length === 0) return files.length > 0 ? NOT_EXECUTABLE : MISSING;
  // As in a Python environment that has been moved.
  const lacking = runnable.map((file) =>
    interpretersOf(file).find((name) => !filesNamed(name, env).some(isExecutable)),
  );
  return lacking.includes(undefined) ? undefined : `its interpreter ${JSON.stringify(lacking[0])} is missing`;
}

function filesNamed(program: string, env: NodeJS.ProcessEnv): string[] {
  const search = IS_WINDOWS ? `.;${env.PATH ?? process.env.PATH}` : (env.PATH ?? "/usr/bin:/bin");
  const folders = basename(program) === program ? search.split(delimiter) : ["."];
  return folders
    .flatMap((folder) => ENDINGS.map((ending) => resolve(folder, program + ending)))
    .filter((file) => attempt(() => statSync(file).isFile()));
}

const isExecutable = (file: string): boolean => attempt(() => accessSync(file, constants.X_OK) === undefined) ?? false;

/** What a script's first line needs: `#!/usr/bin/env python3` gives both. */
function interpretersOf(file: string): string[] {
  const head = Buffer.alloc(256);
  const descriptor = IS_WINDOWS ? undefined : attempt(() => openSync(file, "r"));
  if (descriptor === undefined) return [];
  const length = attempt(() => readSync(descriptor, head)) ?? 0;
  closeSync(descriptor);
  const [, first, second = ""] = /^#![ \t]*([^ \t\n]+)[ \t]*([^\n]*)\n/.exec(head.toString("utf8", 0, length)) ?? [];
  if (first === undefined) return [];
  return basename(first) === "env" && /^\w[\w.-]*$/.test(second) ? [first, second] : [first];
}

function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
