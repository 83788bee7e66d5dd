import { PipelineError } from "@segmentstream/errors";
import { type Redactor, roleOfName, type SecretRole } from "@segmentstream/errors/internal";
import { isSecret, variableOf } from "@segmentstream/runtime/internal";
import type { Secret } from "@segmentstream/schema";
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

  async find(secret: Secret, role: SecretRole | undefined = roleOfName(secret.name)): Promise<string | undefined> {
    const value = (await this.locate(secret))?.value;
    if (value !== undefined) this.learn(value, `secret "${secret.name}"`, role);
    return value;
  }

  learn(value: string, what: string, role: SecretRole | undefined): void {
    this.redactor.learn(value, `the ${what} of connection "${this.key}"`, role);
  }

  /** `"public"` is for a name, such as a user's or an application's, that even a log may show. */
  async require(secret: string | Secret, role?: SecretRole | "public"): Promise<string> {
    if (!isSecret(secret)) return secret;
    const value = role === "public" ? (await this.locate(secret))?.value : await this.find(secret, role);
    if (value !== undefined) return value;
    const { name, owner = this.key } = secret;
    throw new PipelineError({
      code: "missing_secret",
      subject: { connection: this.key, secret: name },
      message: `Connection "${this.key}" has no value for the secret "${name}".`,
      remedy: `Set ${variableOf(owner, name)}, or run: segmentstream connections configure ${this.key} ${name}`,
    });
  }

  /** `place` is the name of the header or parameter that it goes in. */
  async spell(credential: Credential, place: string): Promise<string> {
    if (typeof credential === "string") return credential;
    if (isSecret(credential)) return this.require(credential, roleOf(credential) ?? roleOfName(place));
    if (credential.kind === "prefixed") {
      const { prefix, secret } = credential;
      const role = /^bearer /i.test(prefix) ? "token" : (roleOf(secret) ?? roleOfName(place));
      return prefix + (await this.require(secret, role));
    }
    const { user, password } = credential;
    // With no secret for a password, the user's name is the key.
    const isPublic = isSecret(password) && roleOf(user) !== "token";
    const name = await this.require(user, isPublic ? "public" : (roleOf(user) ?? "token"));
    const pair = Buffer.from(`${name}:${await this.require(password, roleOf(password) ?? "password")}`).toString(
      "base64",
    );
    this.learn(pair, `basic credentials in "${place}"`, "token");
    return `Basic ${pair}`;
  }
}

const roleOf = (part: string | Secret): SecretRole | undefined => (isSecret(part) ? roleOfName(part.name) : undefined);
