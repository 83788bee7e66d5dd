import { oauth2 } from "../../define/builder.js";
import type { OAuth2Connection } from "../../define/builder-types.js";
import type { OutgoingRequest, Verdict } from "../../define/definition.js";
import type { HttpResponse } from "../../http/client-types.js";
import type { Paging } from "../../paging/strategies.js";
import { listAt, numberAt, QUOTA_SPENT, textAt } from "../common/answers.js";
import { LOCALHOST_REDIRECT, OUTLAST_A_MINUTE } from "../common/base.js";

export interface LinkedinOptions {
  /** A month, which LinkedIn retires after about a year. Default: `"202611"`. */
  readonly version?: string;
}

const LONGEST_QUERY = 4000;

/** What all of LinkedIn's versioned APIs share. */
export const linkedinApi = <Key extends string>(
  key: Key,
  provider: string,
  { version = "202611" }: LinkedinOptions,
): OAuth2Connection<Key> =>
  oauth2(key)
    .provider(provider)
    .api("https://api.linkedin.com/rest/")
    .apiVersion({ name: String(version), ends: yearAfter(String(version)) })
    .authorizeUrl("https://www.linkedin.com/oauth/v2/authorization")
    .tokenUrl("https://www.linkedin.com/oauth/v2/accessToken")
    .clientAuth("body")
    .withoutPkce()
    .redirectUri(LOCALHOST_REDIRECT)
    .header("LinkedIn-Version", version)
    .header("X-Restli-Protocol-Version", "2.0.0")
    .readOnly()
    .retry(OUTLAST_A_MINUTE)
    .rewrite(tunnelLongQuery)
    .interpret(interpret);

/** LinkedIn retires a version in the middle of the same month of the next year. */
function yearAfter(version: string): string | undefined {
  const [, year, month] = /^(\d{4})(0[1-9]|1[0-2])/.exec(version) ?? [];
  return year && `${Number(year) + 1}-${month}`;
}

function tunnelLongQuery(request: OutgoingRequest): OutgoingRequest {
  const query = request.url.search.slice(1);
  if (request.method !== "GET" || query.length <= LONGEST_QUERY) return request;
  const url = new URL(request.url);
  url.search = "";
  const headers = { "x-http-method-override": "GET", "content-type": "application/x-www-form-urlencoded" };
  return { method: "POST", url, headers: { ...request.headers, ...headers }, body: query };
}

function interpret({ status, body }: HttpResponse<unknown>): Verdict | undefined {
  if (status === 426) return { kind: "refused", remedy: 'Give the preset a current month, as { version: "YYYYMM" }.' };
  return status === 429 && /\bDAY\b/.test(textAt(body, "message") ?? "") ? QUOTA_SPENT : undefined;
}

/** A short page is the last, unless it says otherwise: LinkedIn may hide records after it has cut the page. */
export const byStartAndCount: Paging = {
  first: { start: 0, count: 100 },
  in: "query",
  next({ params, body, records }) {
    const [asked, given] = [Number(params.count), numberAt(body, "paging.count") ?? 0];
    // More than were asked for come from a finder that does not page.
    if (records.length > asked) return undefined;
    const count = given > 0 && given >= records.length ? Math.min(asked, given) : asked;
    const start = Number(params.start) + count;
    const isLinked = listAt(body, "paging.links").some((link) => textAt(link, "rel") === "next");
    const hasMore = records.length === count || isLinked || start < (numberAt(body, "paging.total") ?? 0);
    return hasMore ? { params: { start } } : undefined;
  },
};
