import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { PassThrough, type Readable, type Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "@segmentstream/core";
import { messageOf, PipelineError, preview } from "@segmentstream/errors";
import type { Redactor } from "@segmentstream/errors/internal";
import { MISSING, NOT_EXECUTABLE, whyNotStartable } from "./find-program.js";
import { Stderr } from "./stderr.js";
import { guard } from "./watchdog.js";

/** Less than a cancelled step waits for its code. */
const GRACE_MS = 500;
const HAS_GROUPS = process.platform !== "win32";

export interface Launch {
  /** What the log calls it. */
  readonly name: string;
  readonly env: NodeJS.ProcessEnv;
  readonly redactor: Redactor;
  readonly log: Log;
  readonly signal: AbortSignal;
  /** The error for a program that cannot be started. */
  readonly missing: { readonly code: string; readonly remedy: string };
}

/** A child process, and all that it starts. The signal stops it; so must whoever starts it, in the end. */
export class Program {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly #stderr: Stderr;
  readonly #exited: Promise<unknown>;
  readonly #closed: Promise<unknown>;
  readonly #target: number;
  readonly #unguard: () => void;
  readonly #onAbort = () => void this.stop();
  #stopping: Promise<void> | undefined;

  private constructor(
    private readonly child: ChildProcessWithoutNullStreams,
    private readonly launch: Launch,
  ) {
    this.#target = (HAS_GROUPS ? -1 : 1) * (child.pid as number);
    this.#unguard = guard(this.#target);
    this.#stderr = new Stderr(launch.name, launch.redactor, launch.log);
    child.stderr.setEncoding("utf8").on("data", (text: string) => this.#stderr.add(text));
    // Whoever writes hears of a broken pipe from the write itself.
    this.stdin = child.stdin.on("error", () => {});
    // Node discards the output of a child that exits before anybody reads it.
    this.stdout = child.stdout.pipe(new PassThrough());
    this.#exited = new Promise((resolve) => child.once("exit", resolve));
    this.#closed = new Promise((resolve) => child.stderr.once("close", resolve));
    // What it has left running would keep its output open.
    child.once("exit", (code) => code === 0 || this.#kill("SIGKILL"));
    launch.signal.addEventListener("abort", this.#onAbort);
  }

  static async start([program = "", ...args]: readonly string[], launch: Launch): Promise<Program> {
    launch.signal.throwIfAborted();
    try {
      const child = spawn(program, args, { env: launch.env, detached: HAS_GROUPS, windowsHide: true });
      if (child.pid === undefined) await once(child, "spawn");
      return new Program(child, launch);
    } catch (error) {
      const { code = messageOf(error) } = error as NodeJS.ErrnoException;
      const why = whyNotStartable(program, launch.env) ?? { ENOENT: MISSING, EACCES: NOT_EXECUTABLE }[code] ?? code;
      throw notStarted(program, why, launch);
    }
  }

  /** Throws what `start` would for a program that is not there, and starts nothing. */
  static require([program = ""]: readonly string[], launch: Launch): void {
    const why = whyNotStartable(program, launch.env);
    if (why) throw notStarted(program, why, launch);
  }

  /** Waits for its end, and gives its exit code, or null if a signal ended it. Throws if the step was cancelled. */
  async ended(): Promise<number | null> {
    await this.#exited;
    await within(GRACE_MS, this.#closed);
    this.launch.signal.throwIfAborted();
    this.#stderr.end();
    return this.child.exitCode;
  }

  /** The end of its stderr. */
  get lastWords(): string {
    return this.#stderr.tail;
  }

  /** For a program that has ended: how it did, and the last that it said. */
  failure(code: string, remedy: string, what?: string): PipelineError {
    const { exitCode, signalCode } = this.child;
    const tail = this.lastWords;
    const { name } = this.launch;
    const how = what ?? (exitCode === null ? `was ended by ${signalCode}` : `exited with code ${exitCode}`);
    return new PipelineError({
      code,
      subject: { program: name, ...(exitCode !== null && { exitCode }) },
      message: `${name} ${how}${tail ? `. The end of its stderr:\n${tail}` : ", and wrote nothing to stderr."}`,
      remedy,
      transient: true,
    });
  }

  stop(): Promise<void> {
    this.#stopping ??= this.#stop();
    return this.#stopping;
  }

  async #stop(): Promise<void> {
    const { child, launch } = this;
    launch.signal.removeEventListener("abort", this.#onAbort);
    this.#kill("SIGTERM");
    await within(GRACE_MS, this.#exited);
    this.#kill("SIGKILL");
    await this.#exited;
    this.#unguard();
    // Only now, or it could take the end of its input for the end of the rows.
    for (const stream of [child.stdin, child.stdout, child.stderr, this.stdout]) stream.destroy();
  }

  #kill(signal: NodeJS.Signals): void {
    try {
      process.kill(this.#target, signal);
    } catch {
      // Nothing of it is left.
    }
  }
}

function notStarted(program: string, why: string, { missing }: Launch): PipelineError {
  const hint = /\s/.test(program) ? " No shell reads the command: give a program and its arguments as an array." : "";
  return new PipelineError({
    code: missing.code,
    subject: { program },
    message: `${preview(program)} cannot be started: ${why}.`,
    remedy: missing.remedy + hint,
  });
}

async function within(ms: number, work: Promise<unknown>): Promise<void> {
  const done = new AbortController();
  await Promise.race([work, sleep(ms, undefined, { signal: done.signal })]);
  done.abort();
}
