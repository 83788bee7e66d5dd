import type { Duration } from "@segmentstream/runtime";
import type { Paging } from "../paging/strategies.js";

/** Text for a query that is sent as it is. Make one with `verbatim`. */
export interface Verbatim {
  readonly verbatim: string;
}

/** A `Date` is sent as ISO 8601. An array repeats the name. Null and undefined are left out. */
export type QueryValue = string | number | bigint | boolean | Date | Verbatim | null | undefined;
export type Query = Readonly<Record<string, QueryValue | readonly QueryValue[]>>;

export interface GetOptions {
  readonly query?: Query;
  readonly headers?: Readonly<Record<string, string>>;
  /** Default: `"json"`, which gives null for an empty body. */
  readonly as?: "json" | "text" | "bytes";
  readonly timeout?: Duration;
  readonly signal?: AbortSignal;
}

/** It takes one of `json`, `form` and `body`. */
export interface RequestOptions extends GetOptions {
  /** A `bigint` is written with every digit. */
  readonly json?: unknown;
  readonly form?: Query;
  readonly body?: string | Uint8Array;
  /** Your word that sending this write twice does no harm, so that it may be retried. */
  readonly idempotent?: boolean;
}

export interface PageOptions extends Omit<RequestOptions, "as" | "body"> {
  /** Default: `"POST"` with `json` or `form`, else `"GET"`. */
  readonly method?: string;
  /** Where an answer has its array, as a dotted path. `""` is the answer itself, and the default. */
  readonly records?: string;
  /** Whether the API leaves `records` out when there are none, even on a page that the one before it promised. */
  readonly absentWhenEmpty?: boolean;
  readonly paginate?: Paging;
}

export interface HttpResponse<Body> {
  readonly status: number;
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Body;
}

/**
 * A path is relative to the API's base. In JSON answers an integer past 2^53 is a `bigint`, and a decimal that a float
 * cannot hold is a string. The type that you name for an answer is not checked.
 */
export interface HttpClient {
  get<Body = unknown>(path: string, options?: GetOptions): Promise<Body>;
  post<Body = unknown>(path: string, options?: RequestOptions): Promise<Body>;
  /** Any method, and the answer with its status and headers. */
  request<Body = unknown>(method: string, path: string, options?: RequestOptions): Promise<HttpResponse<Body>>;
  /** Every page that has records, each fetched when it is asked for. */
  pages<Record = unknown>(path: string, options?: PageOptions): AsyncIterable<Record[]>;
  /** The client for one of the connection's other APIs. */
  api(name: string): HttpClient;
}
