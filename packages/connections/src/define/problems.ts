import { didYouMean, listNames, type Problem, preview } from "@segmentstream/errors";
import { toMilliseconds } from "@segmentstream/runtime";
import { isSecret } from "@segmentstream/runtime/internal";
import { isRecord } from "@segmentstream/schema/internal";
import { isLoopback, isSafeToSend } from "../http/address.js";
import { isHeaderName } from "../http/prepare.js";
import { partsOf } from "./credentials.js";
import type { Definition } from "./definition.js";
import { secretsOf } from "./describe.js";

const NAME = /^[A-Za-z][\w-]{0,63}$/;
const NAME_RULE = "Use up to 64 ASCII letters, digits, underscores and hyphens, starting with a letter.";

/** What is wrong, and what to do. */
type Faults = Generator<readonly [predicate: string, remedy: string], void>;

/** No message shows a URL or a credential that was given: the mistake may be that it holds a secret. */
export function problemsOf(definition: Definition): Problem[] {
  const faults = [
    ...nameFaults(definition),
    ...urlFaults(definition),
    ...credentialFaults(definition),
    ...limitFaults(definition),
    ...versionFaults(definition),
  ];
  return faults.map(([predicate, remedy]) => ({
    code: "invalid_connection",
    subject: { connection: String(definition.key) },
    message: `Connection ${preview(definition.key)} ${predicate}${predicate.endsWith("?") ? "" : "."}`,
    remedy,
  }));
}

const isName = (name: unknown): boolean => typeof name === "string" && NAME.test(name);

function* nameFaults(definition: Definition): Faults {
  const { key, scopes } = definition;
  if (!isName(key)) return yield ["has an invalid key", NAME_RULE];
  for (const { owner, name, variable } of secretsOf(definition)) {
    if (!isName(owner) || !isName(name))
      yield ["has a secret with an invalid name", `secret() takes a name, not the value. ${NAME_RULE}`];
    else if (/^SEGMENTSTREAM_(PARAM_.*|STATE_DIR)$/.test(variable))
      yield [`would read ${variable}, which means something else`, "Choose another key."];
  }
  if (!scopes.every((scope) => typeof scope === "string" && /^\S+$/.test(scope)))
    yield ["has an invalid scope", "Give each scope as an argument of its own."];
}

function* urlFaults({ kind, apis, tokenUrl, authorizeUrl, redirectUri }: Definition): Faults {
  if (Object.keys(apis).length === 0)
    yield ["has no API", 'Give its base URL, as in .api("https://api.example.com/v2/").'];
  for (const [name, url] of Object.entries(apis))
    yield* faultsOfUrl(name ? `the API "${name}"` : "its API", url, false);
  if (kind === "oauth2" || kind === "clientCredentials") yield* faultsOfUrl("tokenUrl()", tokenUrl, true);
  if (kind === "oauth2") yield* faultsOfUrl("authorizeUrl()", authorizeUrl, true);
  const redirect = redirectUri === undefined ? undefined : URL.parse(redirectUri);
  if (
    redirect !== undefined &&
    !(redirect?.protocol === "http:" && isLoopback(redirect) && redirect.port && !redirect.search)
  ) {
    yield [
      "has a redirectUri() that is not a loopback address",
      'Give one with a port, such as "http://127.0.0.1:8765/callback".',
    ];
  }
}

function* faultsOfUrl(what: string, text: string | undefined, mayHaveQuery: boolean): Faults {
  const url = typeof text === "string" ? URL.parse(text) : null;
  if (!url) yield [`has no valid URL for ${what}`, 'Give one such as "https://api.example.com/".'];
  else if (!isSafeToSend(url))
    yield [`would reach ${what} without TLS`, "Use https. Plain http is accepted for loopback only."];
  else if (url.username || url.password || url.hash || (url.search && !mayHaveQuery)) {
    yield [
      `has a user, a query or a fragment in the URL of ${what}`,
      "Give credentials with header() or query(), as secrets.",
    ];
  }
}

function* credentialFaults({ headers, query, path, client, clientAuth }: Definition): Faults {
  for (const [name, value] of [...Object.entries(headers), ...Object.entries(query)]) {
    const isPrefixed = typeof value === "object" && value?.kind === "prefixed";
    if (!partsOf(value).every((part) => isSecret(part) || (typeof part === "string" && !isPrefixed))) {
      yield [
        `has an invalid value for ${preview(name)}`,
        'Give text, secret("name"), bearer(secret("name")) or basic(user, password).',
      ];
    }
  }
  for (const name of Object.keys(headers))
    if (!isHeaderName(name)) yield [`has the invalid header name ${preview(name)}`, "Correct it."];
  if (path && !(isSecret(path.secret) && /^[\w.~:=@/-]*$/.test(path.prefix) && !path.prefix.includes(".."))) {
    yield ["has an invalid path()", 'Give a prefix and a secret, as in path("bot", secret("token")).'];
  }
  if (client && !(isSecret(client.secret) && (isSecret(client.id) || typeof client.id === "string"))) {
    yield ["has an invalid client()", 'Name its secret, as in client(secret("id"), secret("key")).'];
  }
  if (![undefined, "basic", "body", "none"].includes(clientAuth))
    yield ["has an invalid clientAuth()", 'Give "basic", "body" or "none".'];
}

function* versionFaults({ apiVersion }: Definition): Faults {
  if (apiVersion === undefined || typeof apiVersion === "function") return;
  const { name, ends } = apiVersion ?? {};
  const isDate = ends === undefined || (/^\d{4}-\d\d(-\d\d)?$/.test(ends) && !Number.isNaN(Date.parse(ends)));
  if (typeof name !== "string" || !isDate)
    yield ["has an invalid apiVersion()", 'Give a name and perhaps a date, as in { name: "v2", ends: "2027-02-23" }.'];
}

const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) > 0;

function isDuration(value: unknown): boolean {
  try {
    return toMilliseconds(value as never) < 2 ** 31;
  } catch {
    return false;
  }
}

function* limitFaults({ rateLimit = {}, retry = {}, timeout, maxResponseBytes, store }: Definition): Faults {
  yield* optionFaults("rateLimit()", rateLimit, { requests: isCount, per: isDuration, concurrency: isCount });
  yield* optionFaults("retry()", retry, { attempts: isCount, backoff: isDuration, maxWait: isDuration });
  yield* optionFaults("its limits", { timeout, maxResponseBytes }, { timeout: isDuration, maxResponseBytes: isCount });
  if ((rateLimit?.requests === undefined) !== (rateLimit?.per === undefined))
    yield ["has half a rate", 'Give both, as in { requests: 10, per: "1s" }.'];
  if (
    store !== undefined &&
    !(["get", "set", "withLock"] as const).every((method) => typeof store?.[method] === "function")
  ) {
    yield ["has an invalid store()", "Give an object with get, set and withLock."];
  }
}

function* optionFaults(call: string, options: unknown, tests: Record<string, (value: unknown) => boolean>): Faults {
  const known = Object.keys(tests);
  if (!isRecord(options))
    return yield [`gives ${call} ${preview(options)}`, `Give an object with ${listNames(known)}.`];
  for (const [name, value] of Object.entries(options)) {
    if (!known.includes(name))
      yield [
        `gives ${call} the unknown option "${name}"${didYouMean(name, known).replace(/^ /, ". ")}`,
        `The options are ${listNames(known)}.`,
      ];
    else if (value !== undefined && !tests[name]?.(value)) {
      yield [
        `has ${preview(value)} for ${name}`,
        tests[name] === isCount
          ? "Give a whole number, 1 or more."
          : 'Give a duration of up to 24 days, such as "30s".',
      ];
    }
  }
}
