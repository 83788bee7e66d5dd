import type { ApiKeyConnection } from "../define/builder-types.js";
import type { PagingDefaults, Verdict } from "../define/definition.js";
import type { HttpClient, HttpResponse } from "../http/client-types.js";
import { HttpError } from "../http/errors.js";
import { byCursor, byLastId, byNextUrl, type Paging } from "../paging/strategies.js";
import { textAt } from "./common/answers.js";
import { bearerApi } from "./common/base.js";
import { withDefaults } from "./common/default-params.js";
import { segmentsOf } from "./common/paging.js";

export interface StripeOptions {
  /** Default: `"2026-12-16.endive"`. */
  readonly version?: string;
  /** A connected account to act for, such as `"acct_123"`. */
  readonly account?: string;
}

/** Stripe, with a restricted key as the secret `token`. Paths are below `/v1/`; `api("v2")` has the rest. */
export function stripe<const Key extends string>(key: Key, options: StripeOptions = {}): ApiKeyConnection<Key> {
  const { version = "2026-12-16.endive", account } = options;
  const connection = bearerApi(key, "Stripe", "https://api.stripe.com/v1/")
    .api("v2", "https://api.stripe.com/v2/")
    .header("Stripe-Version", version)
    .apiVersion({ name: String(version) })
    .rewrite((request) => withCancelled(activeFirst(request)))
    .idempotencyHeader("Idempotency-Key")
    .paging(pagingOf)
    .interpret(interpret)
    .testWith(tryKey);
  return account === undefined ? connection : connection.header("Stripe-Account", account);
}

/** Without a status, the list leaves out cancelled subscriptions. */
const withCancelled = withDefaults(/(?<!\/customers\/[^/]+)\/subscriptions\/?$/, { status: "all" });

const activeFirst = withDefaults(/\/prices\/?$/, { active: true });

/** No one request lists both active and archived prices, so the archived follow, unless the call chooses. */
const thenArchived = (list: Paging): Paging => ({
  ...list,
  async next(page) {
    const [next, { active }] = [await list.next(page), page.params];
    if (active === undefined) return next ?? { params: { active: "false" } };
    return next && "params" in next ? { params: { ...next.params, active: String(active) } } : next;
  },
});

function pagingOf(path: string, api: string): PagingDefaults {
  const size = { param: "limit", value: 100 };
  const paginate =
    api === "v2"
      ? byNextUrl({ next: "next_page_url" })
      : segmentsOf(path).at(-1) === "search"
        ? byCursor({ param: "page", next: "next_page", hasMore: "has_more", size })
        : byLastId({ param: "starting_after", hasMore: "has_more", size });
  return { records: "data", paginate: api === "" && /^prices\/?$/.test(path) ? thenArchived(paginate) : paginate };
}

function interpret({ status, headers, body }: HttpResponse<unknown>): Verdict | undefined {
  if (status < 400 || status === 401) return undefined;
  const shouldRetry = headers["stripe-should-retry"];
  if (shouldRetry === "false") {
    const remedy = "Stripe says that sending it again would not help. Look the request up in its dashboard.";
    return { kind: "refused", remedy: status >= 500 ? remedy : undefined };
  }
  if (status === 429 || textAt(body, "error.code") === "rate_limit") return { kind: "throttled" };
  return shouldRetry === "true" ? { kind: "failed" } : undefined;
}

/** A restricted key that may not read the balance is still a key that Stripe knows. */
const tryKey = (client: HttpClient) =>
  client.get("balance").catch((error: unknown) => {
    const isRestricted = error instanceof HttpError && error.status === 403 && textAt(error.body, "error.type");
    if (!isRestricted) throw error;
  });
