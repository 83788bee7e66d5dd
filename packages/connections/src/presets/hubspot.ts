import { oauth2 } from "../define/builder.js";
import type { OAuth2Connection } from "../define/builder-types.js";
import type { ApiVersion, PagingDefaults, Verdict } from "../define/definition.js";
import type { HttpResponse } from "../http/client-types.js";
import { byCursor, singlePage } from "../paging/strategies.js";
import { QUOTA_SPENT, textAt, throttledFor } from "./common/answers.js";
import { LOCALHOST_REDIRECT } from "./common/base.js";

const SEARCH = /^crm\/.+\/search\/?$/;
const BATCH_READ = /^crm\/.+\/batch\/read\/?$/;

/** HubSpot, by OAuth, or with a service key as the secret `access_token`. Paths carry their version. */
export const hubspot = <const Key extends string>(key: Key): OAuth2Connection<Key> =>
  oauth2(key)
    .provider("HubSpot")
    .api("https://api.hubapi.com/")
    .apiVersion(versionOf)
    .authorizeUrl("https://app.hubspot.com/oauth/authorize")
    .tokenUrl("https://api.hubapi.com/oauth/2026-03/token")
    .clientAuth("body")
    .redirectUri(LOCALHOST_REDIRECT)
    .scopes("oauth", "crm.objects.contacts.read", "crm.objects.companies.read", "crm.objects.deals.read")
    .readOnly()
    .reads({ post: [SEARCH, BATCH_READ] })
    .rateLimit({ requests: 100, per: "10s" })
    .paging(pagingOf)
    .interpret(interpret)
    .testWith("account-info/2026-09/details");

/** A dated version is supported for 18 months. */
function versionOf(path: string): ApiVersion | undefined {
  const [, name, year, month] = /(?:^|\/)(v[1-4]|(20\d\d)-(0[39]))(?:\/|$)/.exec(path) ?? [];
  if (name === undefined) return undefined;
  if (year === undefined) return { name, ends: name === "v4" ? "2027-03-30" : "2027-09" };
  return { name, ends: month === "03" ? `${Number(year) + 1}-09` : `${Number(year) + 2}-03` };
}

function pagingOf(path: string): PagingDefaults {
  const records = "results";
  const cursor = { param: "after", next: "paging.next.after", absentOnLastPage: true };
  if (BATCH_READ.test(path)) return { records, paginate: singlePage() };
  if (!SEARCH.test(path)) return { records, paginate: byCursor({ ...cursor, size: { param: "limit", value: 100 } }) };
  // A search stops at 10,000 results, which its total gives away. Its cursor is an offset.
  const paginate = { ...byCursor({ ...cursor, total: "total", in: "body" }), first: { limit: 200, after: "0" } };
  return { records, method: "POST", paginate };
}

function interpret({ status, body }: HttpResponse<unknown>): Verdict | undefined {
  if (status !== 429) return undefined;
  const policy = textAt(body, "policyName");
  if (policy === "DAILY") return QUOTA_SPENT;
  return throttledFor(policy === "TEN_SECONDLY_ROLLING" ? 10 : policy === "SECONDLY" ? 1 : undefined);
}
