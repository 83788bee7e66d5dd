import { hash } from "node:crypto";
import { listNames } from "@segmentstream/errors";
import type { Definition } from "../define/definition.js";
import { ACCESS_TOKEN, REFRESH_TOKEN } from "../define/describe.js";
import type { Secrets } from "../secrets/secrets.js";
import { authorizationRequired, type Grant, requestTokens } from "./token-endpoint.js";

/** A person's authorization, as the store keeps it. */
export interface Authorization extends Partial<Omit<Grant, "granted">> {
  /** The scopes that were asked for. Absent for tokens that were got elsewhere. */
  readonly scopes?: readonly string[] | undefined;
  /** A digest of the tokens that were given as secrets at the time. Giving others starts afresh from those. */
  readonly seed: string;
}

/** A connection's OAuth 2 access token, renewed before it expires. */
export class Tokens {
  #grant: Pick<Grant, "accessToken" | "renewAt"> | undefined;
  #renewing: Promise<string> | undefined;
  #refused: string | undefined;

  constructor(
    private readonly definition: Definition,
    private readonly secrets: Secrets,
  ) {}

  /** A caller that aborts stops waiting, but the renewal goes on. */
  current(signal: AbortSignal | undefined): Promise<string> {
    if (this.#isUsable(this.#grant)) return Promise.resolve(this.#grant.accessToken);
    this.#renewing ??= this.#renew().finally(() => {
      this.#renewing = undefined;
    });
    const renewing = this.#renewing;
    return new Promise((resolve, reject) => {
      const abort = () => reject(signal?.reason);
      signal?.addEventListener("abort", abort, { once: true });
      renewing.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
    });
  }

  /** Says that the API refused a token, and gives whether another can be had. */
  async discard(token: string): Promise<boolean> {
    if (this.#grant?.accessToken === token) [this.#refused, this.#grant] = [token, undefined];
    if (this.definition.kind === "clientCredentials") return true;
    const { accessToken, refreshToken } = await this.read();
    const canRenew = refreshToken !== undefined || accessToken !== token;
    // It is all there is, and the refusal may have been about that one request.
    if (!canRenew) this.#refused = undefined;
    return canRenew;
  }

  /** What is stored, unless other tokens have been given as secrets since. */
  async read(): Promise<Authorization> {
    const { secrets } = this;
    const [refreshToken, accessToken] = [await secrets.find(REFRESH_TOKEN), await secrets.find(ACCESS_TOKEN)];
    const seed = refreshToken || accessToken ? hash("sha256", `${refreshToken} ${accessToken}`) : "";
    const stored = parsed(await secrets.store.get(this.#name));
    if (!stored || (seed !== "" && stored.seed !== seed)) return { accessToken, refreshToken, seed };
    for (const value of [stored.accessToken, stored.refreshToken])
      if (value) secrets.learn(value, "OAuth token", "token");
    return stored;
  }

  /** Keeps what a person has just granted. */
  keep({ accessToken, refreshToken, renewAt }: Grant): Promise<void> {
    return this.secrets.store.withLock(this.#name, async () => {
      const { seed } = await this.read();
      await this.#write({ accessToken, refreshToken, renewAt, scopes: this.definition.scopes, seed });
      this.#grant = undefined;
    });
  }

  /** Why it cannot be used, if so. */
  obstacleIn(authorization: Authorization): string | undefined {
    const { scopes, refreshToken, accessToken } = authorization;
    const added = this.definition.scopes.filter((scope) => scopes && !scopes.includes(scope));
    if (added.length > 0) return `it has been given the new scopes ${listNames(added)}`;
    if (refreshToken !== undefined || this.#isUsable(authorization)) return undefined;
    return accessToken === undefined
      ? "nobody has authorized it yet"
      : "its token has expired, and the provider gave none to renew it with";
  }

  get #name(): string {
    // No secret's name has a dot.
    return `${this.definition.key}/oauth.tokens`;
  }

  #isUsable(grant: Partial<Grant> | undefined): grant is Grant {
    return (
      grant?.accessToken !== undefined &&
      grant.accessToken !== this.#refused &&
      Date.now() < (grant.renewAt ?? Number.POSITIVE_INFINITY)
    );
  }

  async #renew(): Promise<string> {
    const { definition, secrets } = this;
    const grant =
      definition.kind === "clientCredentials"
        ? await requestTokens(definition, secrets, { grant: "client_credentials" })
        : await this.#authorized();
    // A provider may hand out the same token again.
    [this.#grant, this.#refused] = [grant, undefined];
    return grant.accessToken;
  }

  /** Lock, read again, refresh, store, and only then use: another process may be about to spend the same token. */
  async #authorized(): Promise<Grant> {
    const { definition, secrets } = this;
    const checked = async () => {
      const authorization = await this.read();
      const obstacle = this.obstacleIn(authorization);
      if (obstacle) throw authorizationRequired(definition.key, obstacle);
      return authorization;
    };
    const known = await checked();
    if (this.#isUsable(known)) return known;
    return secrets.store.withLock(this.#name, async () => {
      const latest = await checked();
      if (this.#isUsable(latest)) return latest;
      const { refreshToken: spent, scopes, seed } = latest as Authorization & { refreshToken: string };
      const {
        accessToken,
        refreshToken = spent,
        renewAt,
      } = await requestTokens(definition, secrets, { grant: "refresh_token", refreshToken: spent });
      await this.#write({ accessToken, refreshToken, renewAt, scopes, seed });
      return { accessToken, renewAt };
    });
  }

  #write(authorization: Authorization): Promise<void> {
    return this.secrets.store.set(this.#name, JSON.stringify(authorization));
  }
}

// The parser's own message would quote the tokens. Authorizing again replaces a damaged entry.
function parsed(text: string | undefined): Authorization | undefined {
  try {
    return text === undefined ? undefined : (JSON.parse(text) ?? undefined);
  } catch {
    return undefined;
  }
}
