import type { ApiKeyConnection } from "../define/builder-types.js";
import type { Verdict } from "../define/definition.js";
import type { HttpResponse } from "../http/client-types.js";
import { byLastId, type Paging, singlePage } from "../paging/strategies.js";
import { valueAt } from "../paging/value-at.js";
import { numberAt, QUOTA_SPENT, textAt, throttledFor } from "./common/answers.js";
import { bearerApi } from "./common/base.js";
import { segmentsOf } from "./common/paging.js";

/** Resend, with a full-access API key as the secret `token`. */
export const resend = <const Key extends string>(key: Key): ApiKeyConnection<Key> =>
  bearerApi(key, "Resend", "https://api.resend.com/")
    .rateLimit({ requests: 2, per: "1s" })
    .paging((path) => ({ records: "data", paginate: strategyOf(segmentsOf(path).at(-1)) }))
    .interpret(interpret)
    .testWith("domains");

function strategyOf(name: string | undefined): Paging {
  if (name === "audiences" || name === "metrics") return singlePage();
  const options = { param: "after", size: { param: "limit", value: 100 } };
  const [flagged, unflagged] = [byLastId({ ...options, hasMore: "has_more" }), byLastId(options)];
  if (name !== "contacts") return flagged;
  // Resend's specification pages contacts, but promises no `has_more` for them.
  return {
    ...flagged,
    next: (page) => (valueAt(page.body, "has_more") === undefined ? unflagged : flagged).next(page),
  };
}

function interpret({ status, headers, body }: HttpResponse<unknown>): Verdict | undefined {
  if (status !== 429) return undefined;
  if (textAt(body, "name")?.endsWith("_quota_exceeded")) return QUOTA_SPENT;
  return "retry-after" in headers ? undefined : throttledFor(numberAt(headers, "ratelimit-reset"));
}
