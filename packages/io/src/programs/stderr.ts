import { stripVTControlCharacters } from "node:util";
import type { Log } from "@segmentstream/core";
import { plural } from "@segmentstream/errors";
import type { Redactor } from "@segmentstream/errors/internal";

const TAIL_LINES = 20;
const LOGGED_LINES = 1000;
const SHOWN_LENGTH = 1000;
/** Far more than is shown, so that a secret which the cut divides is not. */
const KEPT_LENGTH = 64_000;

/** Passes what a program says on to the run's log, without its secrets, and keeps the end for an error. */
export class Stderr {
  readonly #tail: string[] = [];
  #partial = "";
  #count = 0;

  constructor(
    private readonly name: string,
    private readonly redactor: Redactor,
    private readonly log: Log,
  ) {}

  get tail(): string {
    return this.#tail.join("\n");
  }

  add(text: string): void {
    const lines = (this.#partial + text).split(/[\r\n]/);
    this.#partial = (lines.pop() as string).slice(0, KEPT_LENGTH);
    for (const line of lines) this.#take(line);
  }

  end(): void {
    this.add("\n");
  }

  #take(raw: string): void {
    const text = this.redactor.message(stripVTControlCharacters(raw)).trimEnd();
    if (text === "") return;
    const line = text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH)}…` : text;
    if (this.#tail.push(line) > TAIL_LINES) this.#tail.shift();
    if (++this.#count <= LOGGED_LINES) this.log(`${this.name}: ${line}`);
    else if (this.#count === LOGGED_LINES + 1)
      this.log(`${this.name} has said more than ${plural(LOGGED_LINES, "line")}. The rest are not logged.`);
  }
}
