// Tells a token or key, which no row may hold, from a secret that data may rightly repeat.

/** What a secret is for. An `"identifier"` is a login name, an account id, a host or the like. */
export type SecretRole = "token" | "password" | "identifier";

const ROLES: readonly (readonly [SecretRole, RegExp])[] = [
  ["password", /^(.*password|passwd|passphrase|pass|pwd)$/],
  ["token", /^(.*(token|key|secret)s?|auth|authorization|bearer|credentials?|cookie|session|signature|jwt|pat)$/],
  [
    "identifier",
    /^(.*(name|email)|(user|account|client|app|customer|tenant|[us]|uu|gu)?ids?|user|login|account|customer|tenant|org|organi[sz]ation|company|workspace|team|project|shop|store|site|host|(sub)?domain|url|uri|endpoint|region|database|db|schema|dataset|bucket|number|version|date)$/,
  ],
];

/** What the name of a secret, a header or a parameter says. Its last known word decides, as in `access_key_id`. */
export function roleOfName(name: string): SecretRole | undefined {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^a-z]+/);
  if (words.includes("session")) return "token";
  if (words.includes("public") || words.includes("publishable")) return "identifier";
  return words.reverse().flatMap((word) => ROLES.find(([, pattern]) => pattern.test(word))?.[0] ?? [])[0];
}

const SHORTEST = 8;
const WORD = /^(\p{Lu}?\p{Ll}{1,11}|\p{Lu}{1,11}|\d{1,11})$/u;
const PHRASE = /^(?=.{1,19}$)([\p{L} _-]+|\d+)$/u;
const EMAIL = /^[\w.+-]+@[\w.-]+\.[a-z]{2,}$/i;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Whether it switches between digits, small letters and capitals more often than names do. */
const looksRandom = (value: string): boolean =>
  (value.match(/\d(?=[a-zA-Z])|[a-zA-Z](?=\d)|[a-z](?=[A-Z])/g)?.length ?? 0) >= 4;

export function isToken(value: string, role: SecretRole | undefined): boolean {
  if (role === "identifier" || value.length < SHORTEST || EMAIL.test(value)) return false;
  if (role === "token") return value.length >= 12 || !WORD.test(value);
  if (role === "password") return looksRandom(value) || !PHRASE.test(value);
  return looksRandom(value) && !UUID.test(value) && !/\s|:\/\//.test(value);
}

/** Whether a secret whose name says that it identifies something has the form of a key, as many an `appid` has. */
export const isKeyShaped = (name: string, value: string): boolean =>
  !/publi(c|shable)/i.test(name) && /^[a-z\d]{20,}$/i.test(value) && looksRandom(value);

/** Whether a token is so unlike other text that it counts even in the middle of a word. */
export const isDistinctive = (token: string): boolean => token.length >= 16 || looksRandom(token);
