import { readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseEnv } from "node:util";
import type { Pipeline } from "@segmentstream/core";
import { listNames, messageOf, PipelineError } from "@segmentstream/errors";
import { keepCommandPlace } from "@segmentstream/runtime/internal";
import { UsageError } from "../errors.js";
import type { StateFlags } from "../options.js";
import type { Context } from "../outcome.js";
import { shownPath } from "../output/place.js";
import { importFile } from "./import-file.js";

const EXTENSIONS = [".ts", ".mts", ".js", ".mjs"];

// Registered by core, whichever copy of it made the pipeline.
const PIPELINE = Symbol.for("segmentstream.pipeline");

export const pipelineFileOf = (flags: StateFlags): string => findFile(flags.file ?? process.cwd());

/** The file's default export. From here on the working directory is the file's folder, and its `.env` is loaded. */
export async function loadPipeline(flags: StateFlags, { signal }: Pick<Context, "signal">): Promise<Pipeline> {
  const file = pipelineFileOf(flags);
  try {
    process.chdir(dirname(file));
    loadEnv(".env");
  } catch (cause) {
    throw loadFailed(file, cause);
  }
  keepCommandPlace({ stateDir: flags.stateDir, target: flags.target });
  return importPipeline(file, signal);
}

/** The file's default export. The working directory and the environment stay as they are. */
export async function importPipeline(path: string, signal: AbortSignal): Promise<Pipeline> {
  const file = findFile(path);
  const exports = await loadModule(file, signal);
  if (isPipeline(exports.default)) return exports.default;
  const named = Object.keys(exports).filter((name) => isPipeline(exports[name]));
  throw new UsageError({
    code: "no_pipeline",
    subject: { file: shownPath(file) },
    message: `The default export of ${shownPath(file)} is not a pipeline.`,
    remedy: named[0] ? `Add: export default ${named[0]};` : 'Write: export default pipeline("name").source(…);',
  });
}

export async function loadModule(file: string, signal: AbortSignal): Promise<Record<string, unknown>> {
  // A listener that stayed would keep every version that a server has loaded.
  const loaded = new AbortController();
  try {
    return await Promise.race([importFile(file), rejectOnAbort(signal, loaded.signal)]);
  } catch (cause) {
    throw loadFailed(file, cause);
  } finally {
    loaded.abort();
  }
}

/** `name.ts` in a folder, or the same in another of the languages that can be loaded. */
export const moduleIn = (folder: string, name: string): string | undefined =>
  EXTENSIONS.map((extension) => join(folder, name + extension)).find((path) => kindOf(path) === "file");

const isPipeline = (value: unknown): value is Pipeline =>
  typeof value === "object" && value !== null && PIPELINE in value;

function kindOf(path: string): "file" | "folder" | undefined {
  try {
    return statSync(path).isDirectory() ? "folder" : "file";
  } catch {
    return undefined;
  }
}

function findFile(path: string): string {
  const isFolder = kindOf(path) === "folder";
  const file = isFolder ? moduleIn(path, "pipeline") : kindOf(path) && path;
  if (file) return file;
  throw new UsageError({
    code: "pipeline_not_found",
    subject: { file: path },
    message: isFolder
      ? `${path} has none of ${listNames(EXTENSIONS.map((extension) => `pipeline${extension}`))}.`
      : `There is no file ${path}.`,
    remedy: "Run the command in the pipeline's folder, or name its file with --file.",
  });
}

function loadEnv(path: string): void {
  // A folder of this name is usually Python's.
  if (kindOf(path) !== "file") return;
  const variables = parseEnv(new TextDecoder().decode(readFileSync(path)));
  for (const [name, value] of Object.entries(variables)) process.env[name] ??= value;
}

const rejectOnAbort = (signal: AbortSignal, until: AbortSignal): Promise<never> =>
  new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason), { signal: until }));

function loadFailed(file: string, cause: unknown): UsageError {
  const isMissing = /MODULE_NOT_FOUND$/.test(String((cause as { code?: unknown } | null)?.code));
  const remedy = isMissing ? "Correct the import, or install the package with npm install." : "Correct the file.";
  const reason = messageOf(cause)
    .replace(/\nRequire stack:[\s\S]*/, "")
    .replace(/^(ParseError: .*?) *\n (.+)$/, "$1 ($2)");
  return new UsageError({
    code: "load_failed",
    subject: { file: shownPath(file) },
    message: `${shownPath(file)} could not be loaded: ${reason}`,
    remedy: PipelineError.is(cause) ? cause.remedy : remedy,
    cause,
  });
}
