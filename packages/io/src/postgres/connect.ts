import { PipelineError } from "@segmentstream/errors";
import { isSecret } from "@segmentstream/runtime/internal";
import { linkToPostgres, type PostgresLink, postgresLocation } from "@segmentstream/warehouse/internal";
import { revealSecret, variableOfSecret } from "../options/reveal-secret.js";
import { failureOf } from "./errors.js";
import type { PostgresUrl } from "./options.js";

export const A_URL =
  "a URL such as postgres://user:password@host:5432/database, with special characters percent-encoded";

export type Connect = (signal: AbortSignal, options?: { readonly replicates?: boolean }) => Promise<PostgresLink>;

/** What `secret()` is filed under. */
const KEY = "postgres";

/** Which server, for a manifest: the variable of a secret, or else the URL without its user and password. */
export const serverOf = (url: PostgresUrl): string =>
  isSecret(url) ? variableOfSecret(url, KEY) : (typeof url === "string" && postgresLocation(url)) || "no URL";

/** The URL is never shown, since it may hold a password. */
function resolve(caller: string, given: PostgresUrl, stateDir: string): { url: string; location: string } {
  const url = isSecret(given) ? revealSecret(given, KEY, stateDir) : given;
  const location = postgresLocation(url);
  if (url && location) return { url, location };
  if (!isSecret(given)) {
    const remedy = `Give ${A_URL}. If it comes from a variable, set that.`;
    throw new PipelineError({ code: "invalid_option", message: `${caller} was given no URL.`, remedy });
  }
  throw new PipelineError({
    code: "invalid_secret",
    subject: { secret: given.name },
    message: `The secret "${given.name}" of ${caller} is not a URL of Postgres.`,
    remedy: `Set ${variableOfSecret(given, KEY)} to ${A_URL}.`,
  });
}

/** `owner` names the connections on the server. */
export const connector =
  (caller: string, given: PostgresUrl, { owner, stateDir }: { owner: string; stateDir: string }): Connect =>
  async (signal, { replicates } = {}) => {
    const { url, location } = resolve(caller, given, stateDir);
    const tooOld = (version: string) =>
      new PipelineError({
        code: "unsupported",
        message: `Postgres at ${location} is version ${version}.`,
        remedy: "Use version 14 or later.",
      });
    return linkToPostgres(
      url,
      {
        needer: caller,
        location,
        holder: `segmentstream ${owner}`,
        replicates,
        explain: (error) => failureOf(error, location),
        refuse: ({ version, isRecent }) => (isRecent ? undefined : tooOld(version)),
      },
      signal,
    );
  };
