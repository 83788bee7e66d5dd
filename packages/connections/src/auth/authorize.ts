import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { messageOf, PipelineError, preview } from "@segmentstream/errors";
import { DEFAULTS, type Definition } from "../define/definition.js";
import type { Secrets } from "../secrets/secrets.js";
import { type Grant, requestTokens } from "./token-endpoint.js";

const PATIENCE_MS = 10 * 60_000;

/** The authorization-code flow. `show` gets the address for the person to open; the provider sends them back to loopback. */
export async function authorize(
  definition: Definition,
  secrets: Secrets,
  show: (url: string) => unknown,
  signal: AbortSignal | undefined,
): Promise<Grant> {
  const {
    key,
    scopes,
    authorizeUrl = "",
    authorizeParams,
    redirectUri = DEFAULTS.redirectUri,
    pkce = true,
    clientAuth,
  } = definition;
  const application = definition.client as NonNullable<Definition["client"]>;
  const clientId = await secrets.require(application.id, "public");
  // Before the person goes to any trouble.
  if (clientAuth !== "none") await secrets.require(application.secret);

  const oauth = await import("oauth4webapi");
  const state = oauth.generateRandomState();
  const verifier = pkce ? oauth.generateRandomCodeVerifier() : undefined;
  const page = new URL(authorizeUrl);
  const params = {
    ...authorizeParams,
    ...{ response_type: "code", client_id: clientId, redirect_uri: redirectUri, state },
    ...(scopes.length > 0 && { scope: scopes.join(" ") }),
    ...(verifier && {
      code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
    }),
  };
  for (const [name, value] of Object.entries(params)) page.searchParams.set(name, value);

  const failed = (why: string, remedy: string) =>
    new PipelineError({
      code: "authorization_failed",
      subject: { connection: key },
      message: `Connection "${key}" was not authorized: ${why}.`,
      remedy,
    });
  const server = createServer();
  const { hostname, port, pathname } = new URL(redirectUri);
  const patience = setTimeout(
    () =>
      server.emit(
        "error",
        failed(
          "nobody came back within 10 minutes",
          `Try again. The application must list ${redirectUri} as a redirect address.`,
        ),
      ),
    PATIENCE_MS,
  );
  try {
    await once(
      server.listen(Number(port), hostname === "localhost" ? "127.0.0.1" : hostname.replace(/[[\]]/g, "")),
      "listening",
    ).catch((error: unknown) => {
      throw failed(
        `it cannot listen at ${redirectUri}: ${messageOf(error)}`,
        "Stop what is using the port, or choose another with redirectUri().",
      );
    });
    const [answer] = await Promise.all([callback(server, pathname, state, signal), (async () => show(page.href))()]);
    const [code, error] = [answer.get("code"), answer.get("error_description") ?? answer.get("error")];
    if (!code)
      throw failed(
        `the provider said ${preview(error ?? "nothing")}`,
        "Try again and accept, or ask only for scopes that the application has.",
      );
    secrets.learn(code, "authorization code", "token");
    return await requestTokens(definition, secrets, { grant: "authorization_code", code, redirectUri, verifier });
  } catch (error) {
    throw signal?.aborted ? signal.reason : error;
  } finally {
    clearTimeout(patience);
    server.close().closeAllConnections();
  }
}

/** Waits for the provider's redirect. A request without this flow's state is turned away, and the wait goes on. */
async function callback(
  server: Server,
  pathname: string,
  state: string,
  signal: AbortSignal | undefined,
): Promise<URLSearchParams> {
  server.on("request", (request, response) => {
    const url = URL.parse(request.url ?? "", "http://localhost");
    const isOurs = url?.pathname === pathname && url.searchParams.get("state") === state;
    response.writeHead(isOurs ? 200 : 400, {
      "content-type": "text/plain; charset=utf-8",
      "cache-control": "no-store",
    });
    const text = isOurs
      ? "You can close this page. The terminal says how it went."
      : "This is not the answer that the terminal is waiting for.";
    response.end(text, () => isOurs && server.emit("answer", url.searchParams));
  });
  const [answer] = await once(server, "answer", { signal });
  return answer;
}
