import { isRecord } from "@segmentstream/schema/internal";
import type { ApiKeyConnection } from "../define/builder-types.js";
import type { OutgoingRequest, Verdict } from "../define/definition.js";
import { escaped } from "../http/address.js";
import { jsonIn } from "../http/classify-answer.js";
import type { HttpResponse } from "../http/client-types.js";
import type { Paging } from "../paging/strategies.js";
import { valueAt } from "../paging/value-at.js";
import { numberAt, textAt, throttledFor } from "./common/answers.js";
import { bearerApi, OUTLAST_A_MINUTE } from "./common/base.js";
import { type Params, paramsOf, textOf, withFilter, withParams } from "./common/default-params.js";

export interface MetaAdsOptions {
  /** Default: `"v27.0"`. */
  readonly version?: string;
}

/** Meta has announced no end for the later ones. */
const ENDS: Readonly<Record<string, string>> = { "v23.0": "2026-06-09", "v24.0": "2026-11-10", "v25.0": "2027-02-23" };

/** Meta's Marketing API, with a system user's token as the secret `token`. */
export function metaAds<const Key extends string>(key: Key, options: MetaAdsOptions = {}): ApiKeyConnection<Key> {
  const { version = "v27.0" } = options;
  return (
    bearerApi(key, "Meta Ads", `https://graph.facebook.com/${escaped(String(version))}/`)
      .apiVersion({ name: String(version), ends: ENDS[version] })
      .scopes("ads_read")
      // It only starts a report.
      .reads({ post: ["*/insights"] })
      .retry({ ...OUTLAST_A_MINUTE, maxWait: "15m" })
      .rewrite(askForAll)
      .paging({ records: "data", paginate: byNextLink })
      .interpret(interpret)
      .testWith("me")
  );
}

const CAMPAIGN_STATUSES = ["ACTIVE", "PAUSED", "ARCHIVED", "IN_PROCESS", "WITH_ISSUES"];
const AD_SET_STATUSES = [...CAMPAIGN_STATUSES, "CAMPAIGN_PAUSED"];
const AD_REVIEW_STATUSES = ["PENDING_REVIEW", "PREAPPROVED", "DISAPPROVED", "PENDING_BILLING_INFO"];

/** Every `effective_status` but `DELETED`, by level. Meta refuses a status that the level does not have. */
const STATUSES = new Map([
  ["campaign", CAMPAIGN_STATUSES],
  ["adset", AD_SET_STATUSES],
  ["ad", [...AD_SET_STATUSES, "ADSET_PAUSED", ...AD_REVIEW_STATUSES]],
]);

/** Unless it is asked, Meta leaves out archived and deleted objects and their figures. */
function askForAll(request: OutgoingRequest): OutgoingRequest {
  const [, edge] = /\/(campaigns|adsets|ads|insights)\/?$/.exec(request.url.pathname) ?? [];
  // A POST to insights starts a report. Any other creates an object.
  if (edge === undefined || (edge !== "insights" && request.method !== "GET")) return request;
  const own = paramsOf(request);
  if (edge === "insights") return withParams(request, { ...allDates(request, own), ...allFigures(own) });
  const level = edge.slice(0, -1);
  // A list refuses to be asked for deleted objects.
  return choosesStatus(own, level) ? request : withParams(request, { effective_status: STATUSES.get(level) });
}

/** Without dates, figures are those of the last 30 days. */
function allDates({ method, url }: OutgoingRequest, own: Params): Params {
  const isGiven = (name: string) => own[name] !== undefined;
  // The rows of a report that has been started are at a path of the same form, and are read with none of these.
  const isQuery = method === "POST" || url.pathname.includes("/act_") || ["level", "fields"].some(isGiven);
  const hasDates = ["date_preset", "time_range", "time_ranges", "since"].some(isGiven);
  return isQuery && !hasDates ? { date_preset: "maximum" } : {};
}

function allFigures(own: Params): Params {
  const level = String(own.level);
  const statuses = STATUSES.get(level);
  if (!statuses || choosesStatus(own, level)) return {};
  const filter = { field: `${level}.effective_status`, operator: "IN", value: [...statuses, "DELETED"] };
  return { filtering: withFilter(own.filtering, filter) };
}

const choosesStatus = (own: Params, level: string): boolean =>
  own.effective_status !== undefined ||
  new RegExp(`["'](${level}\\.)?(effective_status|delivery_info)["']`).test(textOf(own.filtering));

const asksForLess = (body: unknown): boolean => /reduce the amount of data/i.test(textAt(body, "error.message") ?? "");

const byNextLink: Paging = {
  first: { limit: 100 },
  in: "query",
  next({ body, params }) {
    const url = textAt(body, "paging.next");
    if (!url) return undefined;
    // The link may name a later version than ours, which is outside the API. Its cursor works here too.
    const after = URL.parse(url)?.searchParams.get("after");
    return after ? { params: { after, limit: numberAt(params, "limit") ?? 100 } } : { url };
  },
  shrink({ body }, params) {
    const limit = numberAt(params, "limit") ?? 0;
    return asksForLess(body) && limit > 1 ? { limit: Math.floor(limit / 2) } : undefined;
  },
};

const isThrottling = (code: number): boolean => [4, 17, 32, 613].includes(code) || (code >= 80_000 && code <= 80_014);

function interpret({ status, headers, body }: HttpResponse<unknown>): Verdict | undefined {
  const code = numberAt(body, "error.code");
  if (code === undefined) return undefined;
  if (isThrottling(code) || status === 429) return throttledFor(secondsToRegainAccess(headers));
  if (asksForLess(body)) return { kind: "refused", remedy: "Ask for fewer fields or days, or start a report." };
  if (code === 2635) return { kind: "refused", remedy: 'Give the preset a current version, as { version: "vNN.0" }.' };
  if (code === 190) return { kind: "unauthorized" };
  if (code === 1 || code === 2 || valueAt(body, "error.is_transient") === true) return { kind: "failed" };
  return status < 400 ? { kind: "refused" } : undefined;
}

function secondsToRegainAccess(headers: HttpResponse<unknown>["headers"]): number | undefined {
  const byBusiness = jsonIn(headers["x-business-use-case-usage"] ?? "");
  const uses = isRecord(byBusiness) ? Object.values(byBusiness).flat() : [];
  const minutes = Math.max(0, ...uses.map((use) => numberAt(use, "estimated_time_to_regain_access") ?? 0));
  return minutes > 0 ? minutes * 60 : undefined;
}
