import type { Problem } from "@segmentstream/errors";
import { isSecret } from "@segmentstream/runtime/internal";
import type { Json } from "@segmentstream/schema";
import { isRecord } from "@segmentstream/schema/internal";
import { checkRules, FLAG, type Rule } from "../options/rules.js";
import type { S3Options } from "./options.js";

const isCredential = (value: unknown): boolean => (typeof value === "string" ? value !== "" : isSecret(value));

function isCredentials(value: unknown): boolean {
  if (!isRecord(value)) return value === "anonymous";
  const { accessKeyId, secretAccessKey, sessionToken = accessKeyId, ...others } = value;
  return [accessKeyId, secretAccessKey, sessionToken].every(isCredential) && Object.keys(others).length === 0;
}

function isEndpoint(value: unknown): boolean {
  if (typeof value !== "string" || !URL.canParse(value)) return false;
  const { protocol, username, password, search, hash } = new URL(value);
  return /^https?:$/.test(protocol) && username + password + search + hash === "";
}

const RULES: Record<keyof S3Options, Rule> = {
  endpoint: [
    isEndpoint,
    'an address such as "https://storage.googleapis.com", with no user, password or query',
    "private",
  ],
  region: [(value) => typeof value === "string" && /^[\w-]+$/.test(value), 'a name such as "eu-central-1"'],
  credentials: [
    isCredentials,
    '{ accessKeyId, secretAccessKey } and perhaps a sessionToken, each a secret() or text that is not empty; or "anonymous"',
    "private",
  ],
  forcePathStyle: FLAG,
};

export const ACCESS_OPTIONS: readonly string[] = Object.keys(RULES);

/** Checks options that may only say how to reach the store. `access` is a private copy of the valid ones. */
export function checkAccess(call: string, options: S3Options): { access: S3Options; problems: Problem[] } {
  const { settings, problems } = checkRules(call, options, RULES);
  const { credentials } = settings;
  return {
    access: typeof credentials === "object" ? { ...settings, credentials: { ...credentials } } : settings,
    problems,
  };
}

/** Those among the options of a caller that checks the others itself. */
export const accessIn = (options: unknown): S3Options =>
  Object.fromEntries(
    Object.entries(isRecord(options) ? options : {}).filter(([name]) => ACCESS_OPTIONS.includes(name)),
  );

/** For the manifest. */
export const describeAccess = ({ endpoint }: S3Options): Record<string, Json> => ({
  kind: "s3",
  ...(endpoint && { endpoint }),
});
