import type { Terminal } from "./output/terminal.js";

/** What a command is given beside its arguments. */
export interface Context {
  readonly terminal: Terminal;
  /** Aborts on Ctrl-C, and when the process cannot go on. Its reason is the error to report. */
  readonly signal: AbortSignal;
  /** From now on an error that nothing catches is a warning, and does not abort the signal. */
  outliveUncaught(): void;
}

/** What a command comes to. Commands never write to stdout, so that it holds one result and nothing else. */
export interface Outcome {
  /** The result for `--json`. */
  readonly json: unknown;
  /** The result for people, as lines. */
  text(): Iterable<string> | Promise<Iterable<string>>;
  /** Reported on stderr, after the result. */
  readonly errors?: readonly unknown[];
  /** Default: 0. */
  readonly exitCode?: number;
}
