import type { Json, Problem } from "@segmentstream/schema";
import { didYouMean, isRecord, isSecret, listNames, preview } from "@segmentstream/schema/internal";
import { invalidOption } from "../files/check-options.js";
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

const CHECKS: Record<keyof S3Options, readonly [fits: (value: unknown) => boolean, expected: string]> = {
  endpoint: [isEndpoint, 'an address such as "https://storage.googleapis.com", with no user, password or query'],
  region: [(value) => typeof value === "string" && /^[\w-]+$/.test(value), 'a name such as "eu-central-1"'],
  credentials: [
    isCredentials,
    '{ accessKeyId, secretAccessKey } and perhaps a sessionToken, each a secret() or text that is not empty; or "anonymous"',
  ],
  forcePathStyle: [(value) => typeof value === "boolean", "true or false"],
};

export const ACCESS_OPTIONS: readonly string[] = Object.keys(CHECKS);

/** Checks the options that say how to reach the store. `access` is a private copy of the valid ones. */
export function checkAccess(options: unknown): { access: S3Options; problems: Problem[] } {
  const access: Record<string, unknown> = {};
  const problems: Problem[] = [];
  for (const [name, [fits, expected]] of Object.entries(CHECKS)) {
    const value = isRecord(options) ? options[name] : undefined;
    if (value === undefined) continue;
    if (fits(value)) access[name] = isRecord(value) ? { ...value } : value;
    // The value is not shown, since it may hold a secret.
    else problems.push(invalidOption(name, `The option ${name} is not valid.`, `Give ${expected}.`));
  }
  return { access, problems };
}

/** For a caller that has no other options. */
export function unknownOptions(options: unknown, caller: string): Problem[] {
  const remedy = `The options are ${listNames(ACCESS_OPTIONS)}.`;
  if (!isRecord(options)) return [invalidOption("options", `${caller}() takes its options as an object.`, remedy)];
  return Object.keys(options)
    .filter((name) => !ACCESS_OPTIONS.includes(name))
    .map((name) =>
      invalidOption(name, `${caller}() has no option ${preview(name)}.${didYouMean(name, ACCESS_OPTIONS)}`, remedy),
    );
}

/** For the manifest. */
export const describeAccess = ({ endpoint }: S3Options): Record<string, Json> => ({
  kind: "s3",
  ...(endpoint && { endpoint }),
});
