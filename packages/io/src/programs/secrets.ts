import { Redactor, roleOfName } from "@segmentstream/errors/internal";
import type { Secret } from "@segmentstream/schema";
import { revealSecret, variableOfSecret } from "../options/reveal-secret.js";
import { type Environment, withSecrets } from "./options.js";

/** A shorter text may occur by chance. */
const SHORTEST = 8;

/** The secrets that one run of a program is given, and must not give back. */
export class Secrets {
  readonly redactor: Redactor = new Redactor();
  readonly #values = new Map<string, string>();

  constructor(
    private readonly key: string,
    private readonly stateDir: string,
  ) {}

  reveal(settings: unknown): unknown {
    return withSecrets(settings, (secret) => this.#read(secret));
  }

  /** Ours and `more`, but not the variables that hold the secrets of others. */
  environment(more: Environment = {}): NodeJS.ProcessEnv {
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("SEGMENTSTREAM_"));
    return { ...Object.fromEntries(inherited), ...(this.reveal(more) as object) };
  }

  /** JSON text with the names of the secrets in their places, to be stored. */
  conceal(json: string): string {
    return this.#spellings().reduce((text, [name, value]) => text.replaceAll(value, () => name), json);
  }

  restore(json: string): string {
    return this.#spellings().reduce((text, [name, value]) => text.replaceAll(name, () => value), json);
  }

  #spellings(): (readonly [name: string, value: string])[] {
    return [...this.#values]
      .filter(([, value]) => value.length >= SHORTEST)
      .sort(([, a], [, b]) => b.length - a.length)
      .map(([variable, value]) => [`{{${variable}}}`, JSON.stringify(value).slice(1, -1)]);
  }

  #read(secret: Secret): string {
    const value = revealSecret(secret, this.key, this.stateDir);
    const variable = variableOfSecret(secret, this.key);
    this.#values.set(variable, value);
    // Output is redacted a line at a time, and a private key has many.
    for (const [index, line] of value.split(/\r?\n/).entries())
      if (line !== value && line.length >= SHORTEST)
        this.redactor.learn(line, `line ${index + 1} of the secret ${variable}`, undefined);
    this.redactor.learn(value, `the secret ${variable}`, roleOfName(secret.name));
    return value;
  }
}
