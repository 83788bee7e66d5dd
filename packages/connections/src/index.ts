export { type Secret, secret, secretRef } from "@segmentstream/schema";
export { apiKey, clientCredentials, connect, oauth1, oauth2 } from "./define/builder.js";
export type * from "./define/builder-types.js";
export { basic, bearer, type Credential, prefixed } from "./define/credentials.js";
export type {
  ApiVersion,
  OutgoingRequest,
  PagingDefaults,
  RateLimit,
  Reads,
  RequestRetry,
  Verdict,
} from "./define/definition.js";
export type { ConnectionDetails } from "./define/describe.js";
export * from "./endpoints/index.js";
export { verbatim } from "./http/address.js";
export type {
  GetOptions,
  HttpClient,
  HttpResponse,
  PageOptions,
  Query,
  RequestOptions,
  Verbatim,
} from "./http/client-types.js";
export { HttpError } from "./http/errors.js";
export {
  byCursor,
  byLastId,
  byLinkHeader,
  byNextUrl,
  byOffset,
  byPage,
  type Page,
  type Paging,
  singlePage,
} from "./paging/strategies.js";
export * from "./presets/index.js";
export { fileStore } from "./secrets/file-store.js";
export type { SecretStore } from "./secrets/store.js";
export { toApi } from "./to-api/to-api.js";
export type * from "./to-api/to-api-types.js";
export { type Webhook, webhook } from "./webhook.js";
