import { PipelineError, redact } from "@segmentstream/errors";
import { oneLine, printable } from "@segmentstream/errors/internal";
import type { StdoutKeeper } from "@segmentstream/runtime/internal";
import { jsonLogLine, type LogFields } from "./json-log.js";

const ERASE_LINE = "\r\x1b[2K";
const CHUNK_LENGTH = 1 << 16;

type Write = (chunk: string | Uint8Array, ...rest: unknown[]) => boolean;

/** Bytes that hold no secret stay as they are, since they need not be text. */
function redacted(chunk: string | Uint8Array): string | Uint8Array {
  const text = typeof chunk === "string" ? chunk : Buffer.from(chunk).toString();
  const shown = redact(text);
  return shown === text ? chunk : shown;
}

/**
 * The only writer to stdout. Once it exists, whatever other code prints goes to stderr, above the status line. Control
 * characters in all that is given to it are escaped, and all that goes to stderr is redacted.
 */
export class Terminal implements StdoutKeeper {
  /** Whether stderr can show a status line. */
  readonly isLive: boolean;
  readonly #out = process.stdout.write.bind(process.stdout) as Write;
  readonly #err = process.stderr.write.bind(process.stderr) as Write;
  #isReserved = false;
  #statusShown = false;
  #midLine = false;

  /** With `logsJson`, each line of stderr is a JSON object. */
  constructor(
    private readonly json: boolean,
    readonly logsJson = false,
  ) {
    this.isLive = !logsJson && Boolean(process.stderr.isTTY) && process.env.TERM !== "dumb";
    const divertAsJson: Write = (chunk, ...rest) => {
      const text = Buffer.from(chunk).toString().trimEnd();
      this.#err(
        text && jsonLogLine(text, { event: "output" }),
        rest.find((each) => typeof each === "function"),
      );
      return true;
    };
    const divert: Write = (chunk, ...rest) => {
      this.#eraseStatus();
      if (chunk.length > 0) this.#midLine = chunk.at(-1) !== "\n" && chunk.at(-1) !== 0x0a;
      this.#err(redacted(chunk), ...rest);
      // A writer told to wait would listen for "drain" on the wrong stream.
      return true;
    };
    for (const stream of [process.stdout, process.stderr]) {
      stream.write = logsJson ? divertAsJson : divert;
      // `print` hears of its own failures, and a run goes on when nobody reads its progress.
      stream.on("error", () => {});
    }
  }

  /** Whether the pipeline has an export to stdout. */
  get isReserved(): boolean {
    return this.#isReserved;
  }

  reserve(): void {
    this.#isReserved = true;
  }

  lend(): ReturnType<StdoutKeeper["lend"]> {
    if (this.json) {
      throw new PipelineError({
        code: "stdout_taken",
        message: "It writes to stdout, where --json prints one JSON value and nothing else.",
        remedy: "Run it without --json, or send the rows to a program instead. Nothing was exported.",
      });
    }
    return (chunk, done) => {
      this.#eraseStatus();
      return this.#out(chunk, done);
    };
  }

  /** Writes a line to stderr. Only a log in JSON shows the fields. */
  say(text: string, fields?: LogFields): void {
    if (this.logsJson) this.#err(jsonLogLine(text, fields));
    else process.stderr.write(`${this.#midLine ? "\n" : ""}${printable(text)}\n`);
  }

  /** Replaces the last line of a live terminal. An empty text removes it. */
  setStatus(text: string): void {
    if (text === "") this.#eraseStatus();
    if (text === "" || !this.isLive || this.#midLine) return;
    // A line that wrapped could not be erased.
    this.#err(ERASE_LINE + oneLine(text).slice(0, (process.stderr.columns || 80) - 1));
    this.#statusShown = true;
  }

  /** Writes the result to stdout, and resolves when all of it has left the process or its reader has gone. */
  async print(lines: Iterable<string>): Promise<void> {
    let chunk = "";
    for (const line of lines) {
      chunk += `${printable(line)}\n`;
      if (chunk.length < CHUNK_LENGTH) continue;
      if (!(await this.#send(chunk))) return;
      chunk = "";
    }
    if (chunk !== "") await this.#send(chunk);
  }

  /** Resolves when stderr has left the process. */
  flush(): Promise<unknown> {
    return new Promise((resolve) => this.#err("", resolve));
  }

  /** False if the reader has gone, as `head` does. */
  async #send(chunk: string): Promise<boolean> {
    const cause = await new Promise<NodeJS.ErrnoException | null | undefined>((resolve) => this.#out(chunk, resolve));
    if (!cause || cause.code === "EPIPE" || cause.code === "ECONNRESET") return !cause;
    throw new PipelineError({
      code: "output_failed",
      message: `The result could not be written: ${cause.message}`,
      remedy: "Check where stdout leads, and the free disk space.",
      cause,
    });
  }

  #eraseStatus(): void {
    if (this.#statusShown) this.#err(ERASE_LINE);
    this.#statusShown = false;
  }
}
