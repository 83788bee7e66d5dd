import { isSecret, variableOf } from "@segmentstream/runtime/internal";
import { type Json, type Secret, secret } from "@segmentstream/schema";
import { baseOf } from "../http/address.js";
import { partsOf } from "./credentials.js";
import type { Definition, Kind } from "./definition.js";

export type NeededSecret = {
  readonly owner: string;
  readonly name: string;
  readonly variable: string;
  /** Whether it only stands in for authorizing, as a token that was got elsewhere does. */
  readonly optional: boolean;
};

/** What a connection says of itself. It has the names of its secrets, never their values. */
export type ConnectionDetails = {
  readonly key: string;
  readonly kind: Kind;
  readonly provider: string | null;
  /** Null if it names none, or if each path has its own. */
  readonly apiVersion: { readonly name: string; readonly ends: string | null } | null;
  /** The main API has no name. */
  readonly apis: { readonly name: string | null; readonly url: string }[];
  readonly tokenUrl: string | null;
  readonly scopes: string[];
  readonly secrets: NeededSecret[];
  readonly readOnly: boolean;
  readonly rateLimit: Json;
};

export const ACCESS_TOKEN: Secret = secret("access_token");
export const ACCESS_TOKEN_SECRET: Secret = secret("access_token_secret");
export const REFRESH_TOKEN: Secret = secret("refresh_token");

export function secretsOf({ kind, key, headers, query, path, client, clientAuth }: Definition): NeededSecret[] {
  const required = [
    ...[...Object.values(headers), ...Object.values(query)].flatMap(partsOf),
    path?.secret,
    client?.id,
    clientAuth === "none" ? undefined : client?.secret,
    ...(kind === "oauth1" ? [ACCESS_TOKEN, ACCESS_TOKEN_SECRET] : []),
  ].filter(isSecret);
  const optional = kind === "oauth2" ? [REFRESH_TOKEN, ACCESS_TOKEN] : [];
  const all = [...required, ...optional].map(({ name, owner = key }, index) => ({
    owner,
    name,
    variable: variableOf(owner, name),
    optional: index >= required.length,
  }));
  return all.filter(({ variable }, index) => all.findIndex((other) => other.variable === variable) === index);
}

export function describe(definition: Definition): ConnectionDetails {
  const { key, kind, provider = null, apiVersion, apis, scopes, readOnly, rateLimit, tokenUrl = null } = definition;
  return {
    key,
    kind,
    provider,
    apiVersion: typeof apiVersion === "object" ? { name: apiVersion.name, ends: apiVersion.ends ?? null } : null,
    apis: Object.entries(apis).map(([name, url]) => ({ name: name || null, url: baseOf(url).href })),
    tokenUrl,
    scopes: [...scopes],
    secrets: secretsOf(definition),
    readOnly,
    rateLimit: rateLimit ? JSON.parse(JSON.stringify(rateLimit)) : null,
  };
}
