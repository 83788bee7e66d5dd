import type { ReaderContext, Rejection } from "@segmentstream/core";
import { listNames, PipelineError, plural, preview } from "@segmentstream/errors";
import type { Redactor } from "@segmentstream/errors/internal";
import { isRecord } from "@segmentstream/schema/internal";
import { DeletedRecords, type RecordContext } from "./deleted-records.js";
import { jsonIn } from "./json-in.js";
import { severalStreams, unknownStream } from "./streams.js";
import type { Versions } from "./versions.js";

/** What a line of a tap's output means to one source. */
export type Message =
  { readonly row: unknown; readonly line: number } | { readonly stateLine: string } | { readonly rejection: Rejection };

const MOST_NAMES = 1000;
const ONE_A_LINE = "A tap must write one JSON message a line to stdout, and its logs to stderr.";

export const originOf = (line: number): string => `line ${line} of the tap's output`;

/** Reads a tap's lines, and picks out the records of one stream. */
export class Messages {
  #names: readonly string[];
  readonly #isChosen: boolean;
  readonly #records: DeletedRecords;
  readonly #streams = new Set<string>();
  readonly #warned = new Set<string>();
  #line = 0;
  #passedOver = 0;

  /** `names` are those of the wanted stream. With none, the tap must have only one. */
  constructor(
    names: readonly string[],
    private readonly versions: Versions,
    private readonly redactor: Redactor,
    private readonly context: RecordContext & Pick<ReaderContext, "reject" | "log">,
  ) {
    this.#names = names;
    this.#isChosen = names.length > 0;
    this.#records = new DeletedRecords(context);
  }

  get stream(): string | undefined {
    return this.#names[0];
  }

  read(line: string | Buffer): Message | undefined {
    this.#line++;
    this.redactor.watch(line.toString());
    if (typeof line !== "string") return this.#refuse(line.toString(), "it is not UTF-8");
    if (line.trim() === "") return undefined;
    const message = jsonIn(line);
    if (message === undefined && line.trimStart().startsWith("{")) return this.#refuse(line, ...whyNotJson(line));
    if (!isRecord(message) || typeof message.type !== "string") return this.#refuse(line, "it is not a Singer message");
    const type = message.type.toUpperCase();
    if (type === "STATE")
      return "value" in message ? { stateLine: line } : this.#refuse(line, "the STATE has no value");
    if (!["RECORD", "SCHEMA", "BATCH", "ACTIVATE_VERSION"].includes(type))
      return this.#warn(`Ignored the tap's messages of type ${preview(type)}.`);
    if (typeof message.stream !== "string") return this.#refuse(line, `the ${type} names no stream`);
    if (!this.#isWanted(message.stream)) {
      if (type === "RECORD") this.#passedOver++;
      return undefined;
    }
    if (type === "RECORD") {
      if (!isRecord(message.record)) return this.#refuse(line, "the record is not an object");
      this.versions.add(message.version);
      const doubt = this.#records.doubtAbout(message.record);
      if (doubt) return this.#refuse(line, ...doubt);
      const row = this.#records.rowOf(message.record, this.#line);
      return row === undefined ? undefined : { row, line: this.#line };
    }
    if (type === "BATCH") {
      throw new PipelineError({
        code: "unsupported",
        message: "The tap sends its records in BATCH files, which fromSinger() does not read.",
        remedy: "Drop batch_config from its config.",
      });
    }
    if (type === "SCHEMA") this.#records.keyOn(message.key_properties);
    if (type === "ACTIVATE_VERSION") this.versions.activate(message.version);
    return undefined;
  }

  /** Throws if the stream never appeared: a misspelt name must not empty the table. A tap that `resumed` may be silent. */
  finish(resumed: boolean): void {
    const others = [...this.#streams].filter((name) => !this.#names.includes(name));
    if (others.length === this.#streams.size && !resumed) throw unknownStream(this.stream, others);
    if (this.#passedOver > 0)
      this.context.log(`Passed over ${plural(this.#passedOver, "record")} of other streams: ${listNames(others)}.`);
  }

  #isWanted(stream: string): boolean {
    if (this.#names.length === 0) this.#names = [stream];
    const isWanted = this.#names.includes(stream);
    if (isWanted || this.#streams.size < MOST_NAMES) this.#streams.add(stream);
    if (!isWanted && !this.#isChosen) throw severalStreams([...this.#streams]);
    return isWanted;
  }

  #warn(text: string): undefined {
    if (this.#warned.has(text) || this.#warned.size >= MOST_NAMES) return;
    this.#warned.add(text);
    this.context.log.warn(text);
  }

  #refuse(line: string, reason: string, remedy = ONE_A_LINE): Message {
    // A broken record is data, and is kept as it came. Any other line is a stray line of the tap's log.
    const raw = /"type"\s*:\s*"RECORD"/i.test(line) ? line : this.redactor.message(line);
    if (this.context.reject) return { rejection: { raw, origin: originOf(this.#line), reason } };
    throw new PipelineError({
      code: "invalid_message",
      subject: { line: this.#line },
      message: `Line ${this.#line} of the tap's output is ${preview(raw)}: ${reason}.`,
      remedy: `${remedy} deadLetters() sets such lines aside.`,
    });
  }
}

/** Python's `json.dumps` writes a float that is not finite as a bare word. */
function whyNotJson(line: string): [reason: string, remedy?: string] {
  const outsideTexts = line.replace(/\\./g, "").replace(/"[^"]*"/g, '""');
  const word = /[:,[]\s*(NaN|-?Infinity)\s*[,\]}]/.exec(outsideTexts)?.[1];
  if (word === undefined) return ["it is not valid JSON"];
  return [`it has a bare ${word}, which JSON does not allow`, "Have the tap write null for such a number."];
}
