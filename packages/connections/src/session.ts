import { resolve } from "node:path";
import { Redactor } from "@segmentstream/errors/internal";
import { SECRETS_FILE } from "@segmentstream/runtime/internal";
import { Tokens } from "./auth/tokens.js";
import { defaultStateDir } from "./caller.js";
import type { ConnectOptions } from "./define/builder-types.js";
import type { Definition } from "./define/definition.js";
import { Limiter } from "./http/limiter.js";
import { fileStoreIn } from "./secrets/file-store.js";
import { Secrets } from "./secrets/secrets.js";
import type { SecretStore } from "./secrets/store.js";

/** What every client of one connection in this process shares. */
export interface Session {
  readonly secrets: Secrets;
  readonly limiter: Limiter;
  /** For the two kinds of OAuth 2. */
  readonly tokens: Tokens | undefined;
  /** The warnings that have been given. */
  readonly warned: Set<string>;
}

const fileStores = new Map<string, SecretStore>();
const sessions = new WeakMap<SecretStore, Map<string, Session>>();
const limiters = new Map<string, Limiter>();

function memo<Key, Value>(
  map: { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown },
  key: Key,
  make: () => Value,
): Value {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

/** Two definitions that are written alike are one connection, however many times it was built. */
export function sessionOf(definition: Definition, options: ConnectOptions): Session {
  const { kind, key, apis, rateLimit, tokenUrl, tokenParams, client, clientAuth, scopes } = definition;
  const store = options.store ?? definition.store ?? defaultStore(options);
  const place = JSON.stringify([key, apis, rateLimit]);
  return memo(
    memo(sessions, store, () => new Map()),
    JSON.stringify([place, kind, tokenUrl, tokenParams, client, clientAuth, scopes]),
    () => {
      const secrets = new Secrets(key, store, new Redactor());
      return {
        secrets,
        limiter: memo(limiters, place, () => new Limiter(rateLimit)),
        tokens: kind === "oauth2" || kind === "clientCredentials" ? new Tokens(definition, secrets) : undefined,
        warned: new Set<string>(),
      };
    },
  );
}

export function defaultStore({ stateDir }: ConnectOptions): SecretStore {
  const folder = stateDir ?? defaultStateDir();
  const path = resolve(folder, SECRETS_FILE);
  return memo(fileStores, path, () => fileStoreIn(resolve(folder), path));
}
