import type { Problem } from "@segmentstream/errors";
import type { Duration } from "@segmentstream/runtime";
import type { Secret } from "@segmentstream/schema";
import type { HttpClient, HttpResponse } from "../http/client-types.js";
import type { SecretStore } from "../secrets/store.js";
import type { Credential } from "./credentials.js";
import type {
  ApiVersion,
  OutgoingRequest,
  PagingDefaults,
  RateLimit,
  Reads,
  RequestRetry,
  Verdict,
} from "./definition.js";
import type { ConnectionDetails } from "./describe.js";

export interface ConnectOptions {
  /** Used instead of the connection's own. Default: the file `secrets.json` in `stateDir`. */
  readonly store?: SecretStore;
  /**
   * Default: that of the run which makes the request. Outside a run, `SEGMENTSTREAM_STATE_DIR`, else `.segmentstream`;
   * and in it the folder of `SEGMENTSTREAM_TARGET`.
   */
  readonly stateDir?: string;
  /** Aborts every request of the client. */
  readonly signal?: AbortSignal;
  /** Told about retries, waits and, by its `warn` if it has one, a version's end. Default: the log of the calling step. */
  readonly log?: ((message: string) => void) & { readonly warn?: (message: string) => void };
}

/** An API and how to authenticate to it. Making one does no I/O, and it holds no secret. */
export interface Connection<Key extends string = string, Client = HttpClient> {
  readonly key: Key;
  /** Its APIs, scopes and the names of its secrets. */
  describe(): ConnectionDetails;
  problems(): readonly Problem[];
  /** A client, which reads its secrets at its first request. Pipelines and `connect` call this. */
  open(options?: ConnectOptions): Client;
}

/** Each method returns a new connection. A later call replaces what an earlier one said, so a preset can be adjusted. */
export interface CommonMethods {
  /** The base URL of the main API. Credentials go to what is below it, and nowhere else. */
  api(baseUrl: string): this;
  /** Another API that takes the same credentials, reached with the client's `api(name)`. */
  api(name: string, baseUrl: string): this;
  /** Sent with every request. */
  header(name: string, value: Credential): this;
  /** Added to every request's query. */
  query(name: string, value: Credential): this;
  /** What an OAuth connection asks for. For a key, what it should be created with. */
  scopes(...scopes: string[]): this;
  /** Shared by everything in the process that uses the connection. */
  rateLimit(limit: RateLimit): this;
  retry(options: RequestRetry): this;
  /** For one try of a request, its body included. Default: `"60s"`. */
  timeout(duration: Duration): this;
  /** Of one answer, after decompression. Default: 64 MiB. */
  maxResponseBytes(bytes: number): this;
  /** Refuses to send anything but reads. */
  readOnly(): this;
  /** Undoes `readOnly`, which presets have. */
  allowWrites(): this;
  /** Says which requests are reads, and so are allowed under `readOnly` and safe to repeat. */
  reads(reads: Reads): this;
  /** The header with which the API carries out a repeated write only once. Each write then gets one, and may be retried. */
  idempotencyHeader(name: string): this;
  /**
   * What `pages` uses for the options that a call leaves out. The function gets the path, without its query, and the
   * API's name, which is empty for the main one.
   */
  paging(defaults: PagingDefaults | ((path: string, api: string) => PagingDefaults | undefined)): this;
  /** Sees every answer, to find errors that come with HTTP 200 and waits that are not in `Retry-After`. */
  interpret(interpret: (response: HttpResponse<unknown>) => Verdict | undefined): this;
  /** Changes each request just before it gets its credentials. It must stay within the API. A preset's own runs after it. */
  rewrite(rewrite: (request: OutgoingRequest) => OutgoingRequest): this;
  /** The path that `connections test` gets, or a function that tries the client. */
  testWith(test: string | ((client: HttpClient) => Promise<unknown>)): this;
  /** Who runs the API, for `describe`. */
  provider(name: string): this;
  /**
   * Says which version of the API it uses, so that requests warn from 90 days before that ends. It changes no request.
   * The function is for an API whose paths carry their version.
   */
  apiVersion(version: ApiVersion | ((path: string) => ApiVersion | undefined)): this;
  /** Where its secrets and tokens are kept, in place of the default file. */
  store(store: SecretStore): this;
}

export interface ApiKeyMethods {
  /** Puts a prefix and a secret straight after the base path, as in `/bot<token>/getMe`. */
  path(prefix: string, secret: Secret): this;
}

export interface ClientCredentialsMethods {
  /** `params` go with each request for a token, such as an `audience`. */
  tokenUrl(url: string, params?: Readonly<Record<string, string>>): this;
  /** Your application. Default: the secrets `client_id` and `client_secret`. */
  client(id: string | Secret, secret?: Secret): this;
  /** How the application proves itself: HTTP basic (the default), in the form, or not at all. */
  clientAuth(method: "basic" | "body" | "none"): this;
}

export interface OAuth2Methods extends ClientCredentialsMethods {
  /** `params` are added to the page's address, such as `access_type`. */
  authorizeUrl(url: string, params?: Readonly<Record<string, string>>): this;
  /** A loopback address, as registered with the provider. Default: `http://127.0.0.1:8765/callback`. */
  redirectUri(uri: string): this;
  /** For a provider that refuses PKCE. */
  withoutPkce(): this;
}

export interface OAuth1Methods {
  /** Your application. Default: the secrets `api_key` and `api_secret`. */
  client(key: string | Secret, secret: Secret): this;
}

export type ConnectionBuilder<Key extends string, Methods, Client = HttpClient> = Connection<Key, Client> &
  CommonMethods &
  Methods & {
    /** Gives its client more methods, made from those that it has. */
    extend<More extends object>(extend: (client: Client) => More): ConnectionBuilder<Key, Methods, Client & More>;
  };

export type ApiKeyConnection<Key extends string = string, Client = HttpClient> = ConnectionBuilder<
  Key,
  ApiKeyMethods,
  Client
>;
export type ClientCredentialsConnection<Key extends string = string, Client = HttpClient> = ConnectionBuilder<
  Key,
  ClientCredentialsMethods,
  Client
>;
export type OAuth2Connection<Key extends string = string, Client = HttpClient> = ConnectionBuilder<
  Key,
  OAuth2Methods,
  Client
>;
export type OAuth1Connection<Key extends string = string, Client = HttpClient> = ConnectionBuilder<
  Key,
  OAuth1Methods,
  Client
>;
