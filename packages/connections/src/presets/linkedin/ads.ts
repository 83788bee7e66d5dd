import type { OAuth2Connection } from "../../define/builder-types.js";
import type { HttpClient } from "../../http/client-types.js";
import { byCursor, type Page, type Paging, singlePage } from "../../paging/strategies.js";
import { checking, segmentsOf } from "../common/paging.js";
import type { LinkedinConversions } from "./conversion-types.js";
import { conversionsOf } from "./conversions.js";
import { byStartAndCount, type LinkedinOptions, linkedinApi } from "./rest-api.js";

export interface LinkedinAdsOptions extends LinkedinOptions {
  /** Adds the scope `rw_conversions` and allows writes, to make rules and send events. */
  readonly conversions?: boolean;
}

export interface LinkedinAdsClient extends HttpClient {
  readonly conversions: LinkedinConversions;
}

const MOST_ANALYTICS_ROWS = 15_000;

/** LinkedIn's Advertising and Conversions APIs, by OAuth. */
export function linkedinAds<const Key extends string>(
  key: Key,
  options: LinkedinAdsOptions = {},
): OAuth2Connection<Key, LinkedinAdsClient> {
  const scopes = ["r_ads", "r_ads_reporting"];
  const connection = linkedinApi(key, "LinkedIn Ads", options)
    .scopes(...scopes)
    .rateLimit({ requests: 600, per: "1m" })
    .paging((path) => ({ records: "elements", paginate: strategyOf(segmentsOf(path).at(-1) ?? "") }))
    .testWith("adAccounts?q=search&pageSize=1")
    .extend((client) => ({ conversions: conversionsOf(key, client) }));
  return options.conversions === true ? connection.scopes(...scopes, "rw_conversions").allowWrites() : connection;
}

function strategyOf(resource: string): Paging {
  if (resource === "adAnalytics") return checking(singlePage(), isWholeReport);
  if (!/^(adAccounts|adCampaignGroups|adCampaigns|creatives)$/.test(resource)) return byStartAndCount;
  const size = { param: "pageSize", value: resource === "creatives" ? 100 : 500 };
  return byCursor({ param: "pageToken", next: "metadata.nextPageToken", size, absentOnLastPage: true });
}

function isWholeReport({ records }: Page): void {
  if (records.length >= MOST_ANALYTICS_ROWS)
    throw new Error("LinkedIn cuts a report off at 15,000 rows, so ask for fewer days or campaigns at once");
}
