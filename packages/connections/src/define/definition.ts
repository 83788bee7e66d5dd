import type { Duration } from "@segmentstream/runtime";
import type { Secret } from "@segmentstream/schema";
import type { HttpClient, HttpResponse, PageOptions } from "../http/client-types.js";
import type { SecretStore } from "../secrets/store.js";
import type { Credential } from "./credentials.js";

export type Kind = "apiKey" | "clientCredentials" | "oauth2" | "oauth1";

export interface RateLimit {
  /** The most requests in any window of `per`. */
  readonly requests?: number;
  readonly per?: Duration;
  /** The most requests at once. */
  readonly concurrency?: number;
}

export interface RequestRetry {
  /** The most tries of one request, the first included. Default: 6. */
  readonly attempts?: number;
  /** The first wait, which doubles, where the API names none. Default: `"500ms"`. */
  readonly backoff?: Duration;
  /** The longest that it waits. A request that is told to wait longer fails instead. Default: `"5m"`. */
  readonly maxWait?: Duration;
}

/** What an answer means, where its status does not say. */
export type Verdict =
  /** It was not carried out, so even a write may be sent again. The whole connection waits. */
  | { readonly kind: "throttled"; readonly waitMs?: number | undefined; readonly message?: string | undefined }
  /** `"failed"` may pass, like a 500; `"refused"` will not, like a 400; `"unauthorized"` is like a 401. */
  | {
      readonly kind: "failed" | "refused" | "unauthorized";
      readonly message?: string | undefined;
      /** What to try, in place of the usual advice. */
      readonly remedy?: string | undefined;
    };

/** A path below an API's base, in which `*` stands for anything but a slash; or an expression to test it with. */
export type PathPattern = string | RegExp;

export interface Reads {
  /** The POSTs that change nothing, such as searches. */
  readonly post?: readonly PathPattern[];
  /** The only GETs that change nothing, for an API that writes by GET. Default: all. */
  readonly get?: readonly PathPattern[];
}

/** A request before it has its credentials. */
export interface OutgoingRequest {
  readonly method: string;
  readonly url: URL;
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array | undefined;
}

export type PagingDefaults = Pick<PageOptions, "records" | "paginate" | "absentWhenEmpty" | "method">;

/** The version of an API that requests use. */
export interface ApiVersion {
  readonly name: string;
  /** When its provider's support ends, if that is announced: `"2027-02-23"`, or `"2027-02"` where only the month is. */
  readonly ends?: string | undefined;
}

/** What the builder records. JavaScript callers can record anything, so only `problemsOf` may assume nothing. */
export interface Definition {
  readonly kind: Kind;
  readonly key: string;
  readonly provider?: string;
  readonly apiVersion?: ApiVersion | ((path: string) => ApiVersion | undefined);
  /** Base URLs by name. The main one is under `""`. */
  readonly apis: Readonly<Record<string, string>>;
  readonly headers: Readonly<Record<string, Credential>>;
  readonly query: Readonly<Record<string, Credential>>;
  readonly path?: { readonly prefix: string; readonly secret: Secret };
  readonly scopes: readonly string[];
  readonly rateLimit?: RateLimit;
  readonly retry?: RequestRetry;
  readonly timeout?: Duration;
  readonly maxResponseBytes?: number;
  readonly readOnly: boolean;
  readonly reads: Reads;
  readonly idempotencyHeader?: string;
  readonly paging?: PagingDefaults | ((path: string, api: string) => PagingDefaults | undefined);
  readonly interpret?: (response: HttpResponse<unknown>) => Verdict | undefined;
  readonly rewrite?: (request: OutgoingRequest) => OutgoingRequest;
  readonly test?: string | ((client: HttpClient) => Promise<unknown>);
  readonly extensions: readonly ((client: never) => object)[];
  readonly store?: SecretStore;

  readonly client?: { readonly id: string | Secret; readonly secret: Secret };
  readonly clientAuth?: "basic" | "body" | "none";
  readonly tokenUrl?: string;
  readonly tokenParams?: Readonly<Record<string, string>>;
  readonly authorizeUrl?: string;
  readonly authorizeParams?: Readonly<Record<string, string>>;
  readonly redirectUri?: string;
  readonly pkce?: boolean;
}

export const DEFAULTS = {
  timeout: "60s",
  maxResponseBytes: 64 * 2 ** 20,
  attempts: 6,
  backoff: "500ms",
  maxWait: "5m",
  redirectUri: "http://127.0.0.1:8765/callback",
} as const;
