import { messageOf, PipelineError } from "@segmentstream/errors";
import { EXIT, exitCodeOf, interrupted } from "./errors.js";

// Under npm and npx one Ctrl-C arrives twice: from the terminal, and forwarded.
const ECHO_MS = 250;

/** Turns every way in which the process could end early into an aborted signal, and then into a reported error. */
export class Lifetime {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  onUncaught: (error: PipelineError) => void = (error) => this.#controller.abort(error);
  #interruptedAt: number | undefined;
  #forced = false;
  #settled = false;

  /** `lastWords` must be synchronous. It is called if the process exits before the command has an outcome. */
  constructor(lastWords: (error: PipelineError) => void) {
    for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => this.#interrupt());
    // A file over the size limit must stay an error to report. Node ignores this signal only until a library's listener for it is removed.
    process.on("SIGXFSZ", () => {});
    process.on("uncaughtException", (cause) => this.onUncaught(uncaught(cause)));
    process.on("unhandledRejection", (cause) => this.onUncaught(uncaught(cause)));
    process.on("exit", (code) => {
      if (this.#settled) return;
      const error = this.#forced ? interrupted() : exitedEarly(code);
      process.exitCode = exitCodeOf(error);
      lastWords(error);
    });
  }

  /** Settles as `work` does. If the signal has aborted, its reason stands in for whatever error that led to. */
  async watch<Result>(work: Promise<Result>): Promise<Result> {
    const stuck = new Promise<never>((_, reject) => {
      // The event loop is empty, so nothing is left that could settle the work. Aborting gives it one chance to tidy up.
      process.on("beforeExit", () => {
        if (this.#settled) return;
        if (this.signal.aborted) reject(this.signal.reason);
        this.#controller.abort(stalled());
        setImmediate(() => {});
      });
    });
    try {
      return await Promise.race([work, stuck]);
    } catch (error) {
      throw this.signal.aborted ? this.signal.reason : error;
    } finally {
      this.#settled = true;
    }
  }

  #interrupt(): void {
    const now = performance.now();
    this.#forced = this.#interruptedAt === undefined ? this.#settled : now - this.#interruptedAt > ECHO_MS;
    if (this.#forced) process.exit(EXIT.interrupted);
    this.#interruptedAt ??= now;
    this.#controller.abort(interrupted());
  }
}

const stalled = () =>
  new PipelineError({
    code: "stalled",
    message: "The pipeline's code awaits a promise that can never settle.",
    remedy: "Look for a promise that is neither resolved nor rejected, or a stream that never ends.",
  });

const uncaught = (cause: unknown) =>
  new PipelineError({
    code: "uncaught_error",
    message: `Nothing caught this error: ${messageOf(cause)}`,
    remedy: "Await every promise that the pipeline's code starts, and catch errors in its timers and listeners.",
    cause,
  });

const exitedEarly = (code: number) =>
  new PipelineError({
    code: "exited_early",
    message: `The pipeline's code called process.exit(${code}) before the command had finished.`,
    remedy: "Return or throw instead.",
  });
