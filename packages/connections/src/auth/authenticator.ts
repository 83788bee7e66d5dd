import { REDACTED, roleOfName } from "@segmentstream/errors/internal";
import type { Credential } from "../define/credentials.js";
import type { Definition, OutgoingRequest } from "../define/definition.js";
import { withQuery } from "../http/address.js";
import { misuse } from "../http/errors.js";
import { isHeaderValue } from "../http/prepare.js";
import type { Session } from "../session.js";
import { learnKeysNamedAsIds } from "./keys-named-as-ids.js";
import { oauth1Signer } from "./oauth1.js";

interface Fixed {
  readonly headers: Record<string, string>;
  readonly query: Record<string, string>;
  /** What goes after the base path, with its closing slash. */
  readonly segment: string;
  readonly signer: ((request: OutgoingRequest) => string) | undefined;
}

/** Puts a connection's credentials on the requests of one client. */
export class Authenticator {
  #fixed: Promise<Fixed> | undefined;

  constructor(
    private readonly definition: Definition,
    private readonly session: Session,
  ) {}

  /** `request` must be below `base`. `token` is the OAuth 2 token that it got. */
  async sign(
    request: OutgoingRequest,
    base: URL,
    signal: AbortSignal | undefined,
  ): Promise<{ signed: OutgoingRequest; token: string | undefined }> {
    this.#fixed ??= this.#resolve();
    const { headers, query, segment, signer } = await this.#fixed.catch((error: unknown) => {
      this.#fixed = undefined;
      throw error;
    });
    const token = await this.session.tokens?.current(signal);
    // A call may change a plain header or parameter, such as a version, but no credential.
    const isPlain = (given: Readonly<Record<string, Credential>>, name: string) => typeof given[name] === "string";
    const own = Object.entries(headers).filter(
      ([name]) => !(isPlain(this.definition.headers, name) && name in request.headers),
    );
    const url = withQuery(
      request.url,
      Object.fromEntries(
        Object.entries(query).filter(
          ([name]) => !(isPlain(this.definition.query, name) && request.url.searchParams.has(name)),
        ),
      ),
    );
    if (segment) url.pathname = base.pathname + segment + url.pathname.slice(base.pathname.length);
    const all: Record<string, string> = {
      "user-agent": "segmentstream",
      ...request.headers,
      ...Object.fromEntries(own),
    };
    const authorization = token === undefined ? signer?.({ ...request, url, headers: all }) : `Bearer ${token}`;
    if (authorization !== undefined) all.authorization = authorization;

    const wrong = Object.keys(all).find((name) => !isHeaderValue(all[name] as string));
    if (wrong === undefined) return { signed: { ...request, url, headers: all }, token };
    throw misuse(
      this.definition.key,
      `The value for the header "${wrong}" has a line break or a character that a header cannot hold.`,
      "Set the secret again.",
      "invalid_secret",
    );
  }

  /** Says that the API refused a token, and gives whether another can be had. */
  discard(token: string): Promise<boolean> {
    return this.session.tokens?.discard(token) ?? Promise.resolve(false);
  }

  /** An API writes the credentials that it was sent into its links. They are put back when the link is followed. */
  withoutCredentials(link: URL, base: URL): URL {
    const { query, path } = this.definition;
    const { redactor } = this.session.secrets;
    const echoed = [...link.searchParams].filter(
      ([name, value]) => (query[name] && typeof query[name] !== "string") || redactor.isToken(value),
    );
    const url = withQuery(link, Object.fromEntries(echoed.map(([name]) => [name, null])));
    const rest = url.pathname.slice(base.pathname.length);
    const segment = path && rest.startsWith(path.prefix) ? rest.slice(path.prefix.length).split("/")[0] : undefined;
    if (path && segment && redactor.message(segment) === REDACTED)
      url.pathname = base.pathname + rest.slice(path.prefix.length + segment.length + 1);
    return url;
  }

  async #resolve(): Promise<Fixed> {
    const { kind, headers, query, path } = this.definition;
    const { secrets } = this.session;
    const spelt = async (credentials: Readonly<Record<string, Credential>>) => {
      const values: Record<string, string> = {};
      for (const [name, credential] of Object.entries(credentials))
        values[name] = await secrets.spell(credential, name);
      return values;
    };
    await learnKeysNamedAsIds(this.definition, secrets);
    return {
      headers: await spelt(headers),
      query: await spelt(query),
      segment: path ? await this.#segment(path) : "",
      signer: kind === "oauth1" ? await oauth1Signer(this.definition, secrets) : undefined,
    };
  }

  async #segment({ prefix, secret }: NonNullable<Definition["path"]>): Promise<string> {
    const { secrets } = this.session;
    const role = roleOfName(secret.name) ?? "token";
    const value = await secrets.require(secret, role);
    // A short value is found only as a word of its own, which the prefix would hide.
    if (secrets.redactor.message(prefix + value) === prefix + value)
      secrets.learn(prefix + value, `secret "${secret.name}"`, role);
    return `${prefix}${encodeURIComponent(value.toWellFormed()).replaceAll("%3A", ":")}/`;
  }
}
