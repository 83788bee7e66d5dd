import { oauth1 } from "../define/builder.js";
import type { OAuth1Connection } from "../define/builder-types.js";
import type { Verdict } from "../define/definition.js";
import { escaped } from "../http/address.js";
import type { HttpResponse } from "../http/client-types.js";
import { byCursor, singlePage } from "../paging/strategies.js";
import { numberAt, throttledFor } from "./common/answers.js";
import { withDefaults } from "./common/default-params.js";

export interface XAdsOptions {
  /** Default: `"12"`. */
  readonly version?: string;
}

/** The lists of an account that take `with_deleted`. A deleted campaign keeps its spend. */
const HIDING_DELETED = [
  "account_(apps|media)",
  "app_event_tags",
  "campaigns",
  "cards(/(image_conversation|poll|video_conversation))?",
  "custom_audiences",
  "do_not_reach_lists",
  "funding_instruments",
  "line_item(s|_curated_categories)",
  "media_creatives",
  "preroll_call_to_actions",
  "promotable_users",
  "promoted_accounts",
  "(scheduled_)?promoted_tweets",
  "targeting_criteria",
  "tracking_tags",
];

/** X's Ads API, signed with the secrets `api_key`, `api_secret`, `access_token` and `access_token_secret`. */
export function xAds<const Key extends string>(key: Key, { version = "12" }: XAdsOptions = {}): OAuth1Connection<Key> {
  const cursor = byCursor({ param: "cursor", next: "next_cursor", size: { param: "count", value: 1000 } });
  return (
    oauth1(key)
      .provider("X Ads")
      .api(`https://ads-api.x.com/${escaped(String(version))}/`)
      .apiVersion({ name: String(version) })
      .readOnly()
      // It only starts a report.
      .reads({ post: ["stats/jobs/accounts/*"] })
      // Its windows last 15 minutes.
      .retry({ maxWait: "16m" })
      .rewrite(withDefaults(new RegExp(`/accounts(/[^/]+/(${HIDING_DELETED.join("|")}))?/?$`), { with_deleted: true }))
      .paging((path) => ({ records: "data", paginate: path.startsWith("stats/accounts/") ? singlePage() : cursor }))
      .interpret(interpret)
      .testWith("accounts?count=1")
  );
}

function interpret({ status, headers }: HttpResponse<unknown>): Verdict | undefined {
  if (status !== 429) return undefined;
  const reset = numberAt(headers, "x-account-rate-limit-reset") ?? numberAt(headers, "x-rate-limit-reset");
  // By the server's own clock, which may differ from ours.
  const now = (Date.parse(headers.date ?? "") || Date.now()) / 1000;
  return throttledFor(reset !== undefined && reset > now ? reset - now : undefined);
}
