import { didYouMean, listNames, preview } from "@segmentstream/errors";
import { secretRef } from "@segmentstream/schema";
import { authorize } from "./auth/authorize.js";
import type { ConnectOptions } from "./define/builder-types.js";
import type { Definition } from "./define/definition.js";
import { type NeededSecret, secretsOf } from "./define/describe.js";
import { createClient } from "./http/client.js";
import { misuse } from "./http/errors.js";
import { sessionOf } from "./session.js";

export interface SecretStatus extends NeededSecret {
  /** Where its value comes from. Null if it has none. */
  readonly from: "environment" | "store" | null;
}

export interface ConnectionStatus {
  readonly key: string;
  readonly state: "ready" | "unconfigured" | "unauthorized";
  /** Why it is not ready. */
  readonly reason: string | null;
  readonly secrets: readonly SecretStatus[];
}

/** What the connections of this package have beside their public methods, for the command and the page. */
export interface Manageable {
  manage(options?: ConnectOptions): Management;
}

/** Sets a connection up. No method gives a secret's value. */
export interface Management {
  /** It asks nobody but the store. */
  status(): Promise<ConnectionStatus>;
  /** Stores one of its secrets. */
  configure(name: string, value: string): Promise<void>;
  /** Has a person authorize it, and stores the tokens. `show` gets the address that they are to open. */
  authorize(
    show: (url: string) => unknown,
  ): Promise<{ readonly notGranted: readonly string[]; readonly renewable: boolean }>;
  /** Makes the request of `testWith`. With none it can only find the secrets and get a token, and `requested` is false. */
  test(): Promise<{ readonly requested: boolean }>;
}

export function manage(definition: Definition, options: ConnectOptions): Management {
  const { key, kind, scopes, test } = definition;
  const { secrets, tokens } = sessionOf(definition, options);
  const needed = secretsOf(definition);

  return {
    async status() {
      const found = await Promise.all(
        needed.map(async (each) => ({
          ...each,
          from: (await secrets.locate(secretRef(each.owner, each.name)))?.from ?? null,
        })),
      );
      const authorization = kind === "oauth2" ? await tokens?.read() : undefined;
      // A token that is never renewed needs no application.
      const isStatic = authorization?.accessToken !== undefined && authorization.refreshToken === undefined;
      const missing = isStatic ? [] : found.filter(({ from, optional }) => !from && !optional).map(({ name }) => name);
      const reason =
        missing.length > 0
          ? `it has no value for ${listNames(missing)}`
          : ((authorization && tokens?.obstacleIn(authorization)) ?? null);
      return {
        key,
        state: missing.length > 0 ? "unconfigured" : reason ? "unauthorized" : "ready",
        reason,
        secrets: found,
      };
    },

    async configure(name, value) {
      const names = needed.map((each) => each.name);
      const secret = needed.find((each) => each.name === name);
      // What was given in its place may be the secret itself.
      if (!secret)
        throw misuse(
          key,
          `It has no secret of that name.${didYouMean(name, names)}`,
          `Its secrets are ${listNames(names)}.`,
          "unknown_secret",
        );
      if (typeof value !== "string" || value.trim() === "")
        throw misuse(key, `The value for ${preview(name)} is empty.`, "Give the secret.", "invalid_secret");
      await secrets.store.set(`${secret.owner}/${name}`, value.trim());
    },

    async authorize(show) {
      if (kind !== "oauth2" || !tokens)
        throw misuse(
          key,
          "It needs nobody's authorization.",
          `Set its secrets: segmentstream connections configure ${key}`,
          "not_authorizable",
        );
      const grant = await authorize(definition, secrets, show, options.signal);
      await tokens.keep(grant);
      const notGranted = scopes.filter((scope) => grant.granted && !grant.granted.includes(scope));
      return { notGranted, renewable: grant.refreshToken !== undefined || grant.renewAt === undefined };
    },

    async test() {
      const client = createClient(definition, options);
      if (test !== undefined) await (typeof test === "string" ? client.get(test) : test(client));
      else if (tokens) await tokens.current(options.signal);
      else for (const { owner, name } of needed) await secrets.require(secretRef(owner, name));
      return { requested: test !== undefined };
    },
  };
}
