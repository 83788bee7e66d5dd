import { didYouMean, listNames, PipelineError, preview } from "@segmentstream/errors";
import { type Duration, toMilliseconds } from "@segmentstream/runtime";
import { isRecord } from "@segmentstream/schema/internal";
import { prefixOf, type WarehouseOptions } from "../../contract/prefix.js";

export interface BigQueryOptions extends WarehouseOptions {
  /** The project that holds the datasets and runs the jobs. */
  readonly project: string;
  /** Where the datasets are, such as `"EU"` or `"us-east1"`. */
  readonly location: string;
  /** A statement that would bill more bytes than this fails, and costs nothing. */
  readonly maximumBytesBilled?: number | bigint | undefined;
  /** How long a run that has died keeps others from its tables. Default: `"90s"`. */
  readonly leaseTimeout?: Duration | undefined;
  /** The path of a service account's key. Default: Application Default Credentials. */
  readonly keyFile?: string | undefined;
  /** A client from `google-auth-library`, for any other way to sign in. */
  readonly authClient?: object | undefined;
  /** Another address of the API, such as a regional one. Plain `http:` is for loopback only. */
  readonly endpoint?: string | undefined;
}

export interface Settings extends BigQueryOptions {
  readonly prefix: string;
  readonly leaseMs: number;
}

type Rule = [isValid: (value: never) => boolean, remedy: string];

const text = (pattern: RegExp) => (value: unknown) => typeof value === "string" && pattern.test(value);

const RULES: Record<keyof BigQueryOptions, Rule> = {
  project: [text(/^([a-z0-9.-]+:)?[a-z][a-z0-9-]*$/), 'Give the id of a Google Cloud project, such as "acme-data".'],
  location: [text(/^[A-Za-z][A-Za-z0-9-]*$/), 'Give a region or multi-region, such as "EU" or "us-east1".'],
  prefix: [text(/^\w*$/), "A dataset's name has only letters, digits and underscores."],
  maximumBytesBilled: [
    (bytes: number) => typeof bytes !== "string" && /^[1-9]\d{0,17}$/.test(String(bytes)),
    "Give a whole number of bytes, such as 100 * 2 ** 30.",
  ],
  leaseTimeout: [(duration: Duration) => toMilliseconds(duration) >= 1000, 'Give "1s" or more.'],
  keyFile: [text(/^[^{]+$/), "Give the path of the key, not its content."],
  authClient: [(client) => typeof client === "object" && client !== null, "Give a client from google-auth-library."],
  endpoint: [
    text(/^(https:\/\/[\w.-]+|http:\/\/(127\.0\.0\.1|localhost|\[::1\]))(:\d+)?\/?$/),
    'Give an origin, such as "https://bigquery.europe-west3.rep.googleapis.com".',
  ],
};

const MAY_HOLD_SECRETS = ["keyFile", "authClient", "endpoint"];

const invalid = (message: string, remedy: string) =>
  new PipelineError({ code: "invalid_warehouse", message: `bigquery() ${message}`, remedy });

export function settingsOf(options: BigQueryOptions): Settings {
  const given: Record<string, unknown> = isRecord(options) ? options : {};
  const known = Object.keys(RULES);
  const stranger = Object.keys(given).find((name) => !known.includes(name));
  if (stranger !== undefined)
    throw invalid(`has no option "${stranger}".${didYouMean(stranger, known)}`, `Its options are ${listNames(known)}.`);
  for (const [name, [isValid, remedy]] of Object.entries(RULES)) {
    const value = given[name];
    if (value === undefined && (name === "project" || name === "location")) throw invalid(`needs a ${name}.`, remedy);
    if (value !== undefined && !isValid(value as never))
      throw invalid(`cannot take ${MAY_HOLD_SECRETS.includes(name) ? "that" : preview(value)} as its ${name}.`, remedy);
  }
  return { ...options, prefix: prefixOf(options), leaseMs: toMilliseconds(options.leaseTimeout ?? "90s") };
}
