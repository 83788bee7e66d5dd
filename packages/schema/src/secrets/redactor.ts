export const REDACTED = "REDACTED";

/** A shorter value may occur in data by chance. */
const SHORTEST_IN_DATA = 12;
/** Rotated tokens would otherwise pile up in a process that runs for months. */
const MOST_SPELLINGS = 200;

/** Knows the secrets that a connection or a program has used, in the spellings in which they might come back. */
export class Redactor {
  readonly #spellings = new Set<string>();
  #longestFirst: string[] = [];

  learn(value: string): void {
    const json = JSON.stringify(value).slice(1, -1);
    const encoded = encodeURIComponent(value.toWellFormed());
    const inForm = new URLSearchParams({ value }).toString().slice("value=".length);
    const spellings = [
      value,
      json,
      json.replaceAll("/", "\\/"),
      encoded,
      encoded.replaceAll("%3A", ":"),
      encoded.replace(/%../g, (code) => code.toLowerCase()),
      inForm,
    ];
    for (const spelling of value === "" ? [] : spellings) {
      this.#spellings.delete(spelling);
      this.#spellings.add(spelling);
    }
    for (const oldest of this.#spellings) if (this.#spellings.size > MOST_SPELLINGS) this.#spellings.delete(oldest);
    this.#longestFirst = [...this.#spellings].sort((a, b) => b.length - a.length);
  }

  /** For errors and logs. */
  message(text: string): string {
    return this.#longestFirst.reduce((rest, spelling) => rest.replaceAll(spelling, REDACTED), text);
  }

  /** For what the caller's code gets. */
  data(text: string): string {
    return this.#longestFirst.reduce(
      (rest, spelling) => (spelling.length < SHORTEST_IN_DATA ? rest : rest.replaceAll(spelling, REDACTED)),
      text,
    );
  }
}
