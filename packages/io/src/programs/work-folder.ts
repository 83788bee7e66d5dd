import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Outgoing } from "@segmentstream/core";
import { messageOf, PipelineError } from "@segmentstream/errors";
import type { Schema } from "@segmentstream/schema";
import { identifier, literal, openLocalEngine } from "@segmentstream/warehouse/local";
import { readParquet } from "../to-files/saved-rows.js";
import { guard } from "./watchdog.js";

/** A temporary folder that only its owner can read, and that does not outlast this process. */
export class WorkFolder {
  readonly #path = writing(() => mkdtempSync(join(tmpdir(), "segmentstream-work-")));
  readonly #unguard = guard(this.#path);

  path(name: string): string {
    return join(this.#path, name);
  }

  /** Gives the file's path. */
  write(name: string, text: string): string {
    writing(() => writeFileSync(this.path(name), text, { mode: 0o600 }));
    return this.path(name);
  }

  /** Saves an export's rows, and gives SQL that stands for them after `from`. */
  async keep(data: Outgoing, schema: Schema): Promise<string> {
    const path = this.path("rows.parquet");
    await data.saveAsParquet(path).catch(this.#explain);
    return `${readParquet(path)} as _ss_new(${Object.keys(schema).map(identifier)})`;
  }

  /** Writes the result of a `SELECT` with the options of a `COPY`, and gives the file's path. */
  async copy(select: string, name: string, options: string, signal: AbortSignal): Promise<string> {
    const engine = await openLocalEngine(signal);
    await engine
      .run(`copy (${select}) to ${literal(this.path(name))} (${options})`)
      .catch(this.#explain)
      .finally(() => engine.close());
    return this.path(name);
  }

  remove(): void {
    rmSync(this.#path, { recursive: true, force: true, maxRetries: 3 });
    this.#unguard();
  }

  /** The warehouse takes any file that it cannot write for one of its own, but names it. */
  readonly #explain = (error: unknown): never => {
    const isOurs = PipelineError.is(error) && error.code === "warehouse_failed" && error.message.includes(this.#path);
    throw isOurs ? unwritable(error) : error;
  };
}

function writing<Result>(write: () => Result): Result {
  try {
    return write();
  } catch (cause) {
    throw unwritable(cause);
  }
}

const unwritable = (cause: unknown): PipelineError =>
  new PipelineError({
    code: "unwritable_file",
    subject: { file: tmpdir() },
    message: `The temporary folder ${tmpdir()} cannot be written (${messageOf(cause)}).`,
    remedy: "Check its permissions and free some of that disk, or set TMPDIR to a folder with more room.",
    cause,
  });
