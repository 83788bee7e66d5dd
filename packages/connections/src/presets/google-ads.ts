import type { OAuth2Connection } from "../define/builder-types.js";
import type { PagingDefaults, Verdict } from "../define/definition.js";
import { escaped } from "../http/address.js";
import type { HttpResponse } from "../http/client-types.js";
import { PagingProblem } from "../paging/paging-problem.js";
import { byCursor, type Page, singlePage } from "../paging/strategies.js";
import { valueAt } from "../paging/value-at.js";
import { listAt, numberAt, textAt, throttledFor } from "./common/answers.js";
import { googleApi } from "./common/base.js";
import { checking } from "./common/paging.js";

export interface GoogleAdsOptions {
  /** Default: `"v26"`. */
  readonly version?: string;
  /** The manager account through which the others are reached, with or without hyphens. */
  readonly loginCustomerId?: string;
}

/** As Google projects them. It names the day some weeks before. */
const ENDS: Readonly<Record<string, string>> = {
  v22: "2026-10-07",
  v23: "2027-02",
  v24: "2027-05",
  v25: "2027-08",
  v26: "2027-11",
};

const CUSTOMERS = "customers:listAccessibleCustomers";

/** Google Ads, by OAuth. `pages("customers/ID/googleAds:search", { json: { query } })` gives a query's rows. */
export function googleAds<const Key extends string>(key: Key, options: GoogleAdsOptions = {}): OAuth2Connection<Key> {
  const { version = "v26", loginCustomerId } = options;
  const connection = googleApi(key, "Google Ads", `https://googleads.googleapis.com/${escaped(String(version))}/`)
    .apiVersion({ name: String(version), ends: ENDS[version] })
    .scopes("https://www.googleapis.com/auth/adwords")
    .reads({ post: ["customers/*/googleAds:search", "customers/*/googleAds:searchStream", "googleAdsFields:search"] })
    .paging(pagingOf)
    .interpret(interpret)
    .testWith(CUSTOMERS);
  if (loginCustomerId === undefined) return connection;
  return connection.header("login-customer-id", String(loginCustomerId).replaceAll("-", ""));
}

function pagingOf(path: string): PagingDefaults | undefined {
  if (path === CUSTOMERS) return { records: "resourceNames", absentWhenEmpty: true, paginate: singlePage() };
  if (!path.endsWith(":search")) return undefined;
  // A page size is an error.
  return {
    records: "results",
    absentWhenEmpty: true,
    paginate: checking(byCursor({ param: "pageToken", next: "nextPageToken" }), isSearchResponse),
  };
}

/** A page with no `results` still says which fields it would have had. */
function isSearchResponse({ body, number, records }: Page): void {
  if (number > 1 && records.length === 0 && valueAt(body, "fieldMask") === undefined)
    throw new PagingProblem("the answer is empty, though the page before promised more", "Try again later.");
}

function interpret({ status, body }: HttpResponse<unknown>): Verdict | undefined {
  // A stream that fails after its first batch has already sent HTTP 200.
  const error = [body]
    .flat()
    .map((batch) => valueAt(batch, "error"))
    .find((found) => numberAt(found, "code") !== undefined);
  if (error === undefined) return undefined;
  const causes = listAt(error, "details").flatMap((detail) => listAt(detail, "errors"));
  const message = textAt(causes[0], "message") ?? textAt(error, "message");
  const code = status < 400 ? (numberAt(error, "code") as number) : status;
  if (code === 429) {
    const delay = causes.map((cause) => textAt(cause, "details.quotaErrorDetails.retryDelay")).find(Boolean);
    return throttledFor(delay === undefined ? undefined : Number.parseFloat(delay), message);
  }
  return { kind: code === 401 ? "unauthorized" : code >= 500 && code !== 501 ? "failed" : "refused", message };
}
