import { messageOf, PipelineError } from "@segmentstream/errors";
import { toMilliseconds } from "@segmentstream/runtime";
import { isRecord } from "@segmentstream/schema/internal";
import type * as OAuth from "oauth4webapi";
import { DEFAULTS, type Definition } from "../define/definition.js";
import { jsonIn, NOT_JSON, verdictOn } from "../http/classify-answer.js";
import { errorOf, mayPass, summaryOf } from "../http/failure.js";
import { exchange, Fault } from "../http/transport.js";
import type { Secrets } from "../secrets/secrets.js";

export interface Grant {
  readonly accessToken: string;
  readonly refreshToken?: string | undefined;
  /** Epoch milliseconds: a little before it expires. Absent if it names no lifetime. */
  readonly renewAt?: number | undefined;
  /** The scopes that the provider says it gave. */
  readonly granted?: readonly string[] | undefined;
}

export type Ask =
  | { readonly grant: "client_credentials" }
  | { readonly grant: "refresh_token"; readonly refreshToken: string }
  | {
      readonly grant: "authorization_code";
      readonly code: string;
      readonly redirectUri: string;
      readonly verifier: string | undefined;
    };

const MAX_TOKEN_BYTES = 2 ** 20;
const RENEW_EARLY_MS = 60_000;

/** Asks for tokens. It takes no signal: a refresh token that has been sent is spent, so the answer must be heard. */
export async function requestTokens(definition: Definition, secrets: Secrets, ask: Ask): Promise<Grant> {
  const { key, tokenUrl = "", tokenParams, scopes, clientAuth = "basic" } = definition;
  const application = definition.client as NonNullable<Definition["client"]>;
  const oauth = await import("oauth4webapi");
  const server = { issuer: new URL(tokenUrl).origin, token_endpoint: tokenUrl };
  const client = { client_id: await secrets.require(application.id, "public") };
  const password = clientAuth === "none" ? "" : await secrets.require(application.secret, "token");
  const proof =
    clientAuth === "none"
      ? oauth.None()
      : (clientAuth === "body" ? oauth.ClientSecretPost : oauth.ClientSecretBasic)(password);
  const params: Record<string, string> =
    ask.grant === "refresh_token"
      ? { refresh_token: ask.refreshToken }
      : ask.grant === "authorization_code"
        ? { code: ask.code, redirect_uri: ask.redirectUri, ...(ask.verifier && { code_verifier: ask.verifier }) }
        : { ...(scopes.length > 0 && { scope: scopes.join(" ") }) };

  const askedAt = Date.now();
  // Validation has allowed plain HTTP for loopback only.
  const options = { [oauth.allowInsecureRequests]: true, [oauth.customFetch]: fetcher(definition, secrets, ask) };
  const response = await oauth.genericTokenEndpointRequest(
    server,
    client,
    proof,
    ask.grant,
    { ...tokenParams, ...params },
    options,
  );
  const tokens = await oauth.processGenericTokenEndpointResponse(server, client, response).catch((error: unknown) => {
    throw refused(
      key,
      `its answer is not a token: ${secrets.redactor.message(messageOf(error))}`,
      "Check the connection's tokenUrl().",
    );
  });
  for (const value of [tokens.access_token, tokens.refresh_token])
    if (value) secrets.learn(value, "OAuth token", "token");
  const lifeMs = tokens.expires_in ? tokens.expires_in * 1000 : undefined;
  return {
    accessToken: tokens.access_token,
    refreshToken: tokens.refresh_token,
    renewAt: lifeMs && askedAt + lifeMs - Math.min(RENEW_EARLY_MS, lifeMs / 2),
    granted: tokens.scope?.split(/[\s,]+/),
  };
}

/** Sends the library's request by our transport, and explains a failure before the library can quote it. */
function fetcher(definition: Definition, secrets: Secrets, ask: Ask) {
  const { redactor } = secrets;
  const { key, timeout = DEFAULTS.timeout } = definition;
  return async (
    address: string,
    { headers, body }: OAuth.CustomFetchOptions<"POST", URLSearchParams>,
  ): Promise<Response> => {
    const url = new URL(address);
    const what = `the token request to ${url.origin}${url.pathname}`;
    if (headers.authorization)
      secrets.learn(headers.authorization.replace(/^Basic /, ""), "client credentials", "token");
    const limits = { timeoutMs: toMilliseconds(timeout), maxBytes: MAX_TOKEN_BYTES };
    const unavailable = (summary: string) =>
      new PipelineError({
        code: "token_unavailable",
        subject: { connection: key },
        message: `${what} failed: ${summary}.`,
        remedy: "Try again later.",
        transient: true,
      });
    const { status, bytes, ...answer } = await exchange(
      { method: "POST", url, headers, body: String(body) },
      limits,
    ).catch((fault: unknown) => {
      if (!(fault instanceof Fault)) throw fault;
      throw mayPass(fault) ? unavailable(summaryOf(fault, redactor)) : errorOf(definition, what, fault, redactor);
    });

    const text = bytes.toString();
    const json = jsonIn(text);
    const fields = isRecord(json) ? json : {};
    if (status < 300 && typeof fields.access_token === "string") {
      // Providers leave out the type, send scopes as a list, and add an identity that we neither need nor can verify.
      const { scope, token_type = "bearer", refresh_token, expires_in } = fields;
      return Response.json({
        access_token: fields.access_token,
        token_type,
        refresh_token: refresh_token || undefined,
        expires_in: expires_in ?? undefined,
        scope: [scope ?? []].flat().join(" ") || undefined,
      });
    }
    // A success that is no token may hold one under another name, so it is not quoted.
    const response = {
      status,
      headers: answer.headers,
      body: status < 400 && !fields.error ? "no access_token" : json === NOT_JSON ? text : json,
      text,
    };
    const failure = {
      ...(verdictOn({}, response) ?? verdictOn({}, { ...response, status: 400 })),
      response,
    } as Parameters<typeof summaryOf>[0];
    const summary =
      summaryOf(failure, redactor) +
      (typeof fields.error === "string" ? ` (${redactor.message(fields.error).slice(0, 60)})` : "");
    if (mayPass(failure)) throw unavailable(summary);
    const isSpent = fields.error === "invalid_grant";
    if (ask.grant === "refresh_token" && isSpent)
      throw authorizationRequired(key, `its refresh token is no longer valid: ${summary}`);
    throw refused(
      key,
      `${what} was refused: ${summary}`,
      "Check the application's id, secret, scopes and clientAuth().",
    );
  };
}

const refused = (key: string, why: string, remedy: string) =>
  new PipelineError({
    code: "token_refused",
    subject: { connection: key },
    message: `Connection "${key}": ${why}.`,
    remedy,
  });

export const authorizationRequired = (key: string, why: string): PipelineError =>
  new PipelineError({
    code: "authorization_required",
    subject: { connection: key },
    message: `Connection "${key}" needs authorizing: ${why}.`,
    remedy: `Run: segmentstream connections authorize ${key}`,
  });
