import { PipelineError, type Secret } from "@segmentstream/schema";
import { isSecret, type Redactor, variableOf } from "@segmentstream/schema/internal";
import type { Credential } from "../define/credentials.js";
import type { SecretStore } from "./store.js";

/** Finds a connection's secrets: in the environment, or else in the store. */
export class Secrets {
  constructor(
    private readonly key: string,
    readonly store: SecretStore,
    readonly redactor: Redactor,
  ) {}

  async locate({
    name,
    owner = this.key,
  }: Secret): Promise<{ value: string; from: "environment" | "store" } | undefined> {
    // A pasted value often ends in a line break.
    const ofEnvironment = process.env[variableOf(owner, name)]?.trim();
    if (ofEnvironment) return { value: ofEnvironment, from: "environment" };
    const stored = (await this.store.get(`${owner}/${name}`))?.trim();
    return stored ? { value: stored, from: "store" } : undefined;
  }

  async find(secret: Secret): Promise<string | undefined> {
    const value = (await this.locate(secret))?.value;
    if (value !== undefined) this.redactor.learn(value);
    return value;
  }

  /** `isPublic` is for a name, such as a user's or an application's, that answers may rightly hold. */
  async require(secret: string | Secret, { isPublic = false } = {}): Promise<string> {
    if (!isSecret(secret)) return secret;
    const value = isPublic ? (await this.locate(secret))?.value : await this.find(secret);
    if (value !== undefined) return value;
    const { name, owner = this.key } = secret;
    throw new PipelineError({
      code: "missing_secret",
      subject: { connection: this.key, secret: name },
      message: `Connection "${this.key}" has no value for the secret "${name}".`,
      remedy: `Set ${variableOf(owner, name)}, or run: segmentstream connections configure ${this.key} ${name}`,
    });
  }

  async spell(credential: Credential): Promise<string> {
    if (typeof credential === "string" || isSecret(credential)) return this.require(credential);
    if (credential.kind === "prefixed") return credential.prefix + (await this.require(credential.secret));
    // With no secret for a password, the user's name is the key.
    const user = await this.require(credential.user, { isPublic: isSecret(credential.password) });
    const pair = Buffer.from(`${user}:${await this.require(credential.password)}`).toString("base64");
    this.redactor.learn(pair);
    return `Basic ${pair}`;
  }
}
