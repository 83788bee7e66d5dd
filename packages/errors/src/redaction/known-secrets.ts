// Every secret that this process has read, so that any log line or error can be redacted, whoever wrote it.
import { Spellings } from "./spellings.js";
import { isDistinctive } from "./token-rule.js";

export const REDACTED = "REDACTED";

/** Rotated tokens would otherwise pile up in a process that runs for months. */
const MOST_SECRETS = 500;
/** A shorter value, such as an account's number, would blot out the counts in every message. */
const SHORTEST_REDACTED = 4;

export interface KnownSecret {
  readonly value: string;
  /** Names it in a message, as in `the secret "token" of connection "crm"`. */
  readonly label: string;
  readonly isToken: boolean;
}

interface Shared {
  /** By value, the least recently used first. */
  readonly secrets: Map<string, KnownSecret>;
  /** The tokens that came back from where they were sent. Code may keep an answer, so they outlast their step. */
  readonly echoed: Map<string, KnownSecret>;
}

// The command, core, connections and io may each have their own copy of this package.
const SHARED = Symbol.for("segmentstream.knownSecrets");
const holder = globalThis as { [SHARED]?: Shared };
const compiled = new WeakMap<KnownSecret, Spellings>();

export function spellingsOf(secret: KnownSecret): Spellings {
  let spellings = compiled.get(secret);
  if (!spellings) {
    spellings = new Spellings(secret.value, !(secret.isToken && isDistinctive(secret.value)));
    compiled.set(secret, spellings);
  }
  return spellings;
}

/** `isEchoed`: an answer has held it, so from now on rows are searched for it. */
export function rememberSecret(secret: KnownSecret, isEchoed = false): void {
  const { value } = secret;
  if (value.length < SHORTEST_REDACTED) return;
  holder[SHARED] ??= { secrets: new Map(), echoed: new Map() };
  const { secrets, echoed } = holder[SHARED];
  const known = secrets.get(value);
  secrets.delete(value);
  secrets.set(value, known && (known.isToken || !secret.isToken) ? known : secret);
  if (isEchoed) echoed.set(value, secret);
  if (secrets.size <= MOST_SECRETS) return;
  const [oldest] = secrets.keys();
  for (const map of [secrets, echoed]) map.delete(oldest as string);
}

export const knowsSecrets = (): boolean => holder[SHARED] !== undefined;

export const hasEchoedTokens = (): boolean => (holder[SHARED]?.echoed.size ?? 0) > 0;

/** The first token in `text` of those that an answer has held. */
export function echoedTokenIn(text: string): KnownSecret | undefined {
  for (const token of holder[SHARED]?.echoed.values() ?? []) if (spellingsOf(token).isIn(text)) return token;
  return undefined;
}

/** For logs and errors, never for data. */
export const redact = (text: string): string =>
  holder[SHARED] ? withoutSecrets(text, holder[SHARED].secrets.values()) : text;

/** For a name, such as a column's, which a secret that is an ordinary word may equal by chance. */
export const redactTokens = (text: string): string =>
  withoutSecrets(
    text,
    [...(holder[SHARED]?.secrets.values() ?? [])].filter(({ isToken }) => isToken),
  );

export function withoutSecrets(text: string, secrets: Iterable<KnownSecret>): string {
  // All are found before any is replaced, so that one which overlaps another leaves nothing behind.
  const spans = [...secrets].flatMap((secret) => {
    const spellings = spellingsOf(secret);
    return [...spellings.spansIn(text), ...(secret.isToken ? spellings.cutSpansIn(text) : [])];
  });
  let [result, done] = ["", 0];
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    if (start >= done) result += text.slice(done, start) + REDACTED;
    done = Math.max(done, end);
  }
  return result + text.slice(done);
}
