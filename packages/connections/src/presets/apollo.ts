import { secret } from "@segmentstream/schema";
import { apiKey } from "../define/builder.js";
import type { ApiKeyConnection } from "../define/builder-types.js";
import type { PagingDefaults } from "../define/definition.js";
import { PagingProblem } from "../paging/paging-problem.js";
import { byPage, type Page } from "../paging/strategies.js";
import { valueAt } from "../paging/value-at.js";
import { numberAt } from "./common/answers.js";
import { OUTLAST_A_MINUTE } from "./common/base.js";
import { checking, segmentsOf } from "./common/paging.js";

export interface ApolloOptions {
  /** Allows the reads that cost credits: `mixed_companies/search` and `people/match`. */
  readonly spendCredits?: boolean;
}

const FREE = ["contacts/search", "accounts/search", "mixed_people/api_search"];
const PAID = ["mixed_companies/search", "people/match"];

/** Apollo, with an API key as the secret `token`. */
export const apollo = <const Key extends string>(key: Key, options: ApolloOptions = {}): ApiKeyConnection<Key> =>
  apiKey(key)
    .provider("Apollo")
    .api("https://api.apollo.io/api/v1/")
    .header("x-api-key", secret("token"))
    .readOnly()
    .reads({ post: options.spendCredits === true ? [...FREE, ...PAID] : FREE })
    .retry(OUTLAST_A_MINUTE)
    .paging(pagingOf)
    // Its health check answers HTTP 200 to any key.
    .interpret(({ body }) =>
      valueAt(body, "is_logged_in") === false
        ? { kind: "unauthorized", message: "it does not know the key" }
        : undefined,
    )
    .testWith("auth/health");

// A search stops at 500 pages, which its total gives away.
function pagingOf(path: string): PagingDefaults {
  const size = { param: "per_page", value: 100 };
  const route = segmentsOf(path).join("/");
  if (route === "mixed_people/api_search")
    return { method: "POST", records: "people", paginate: byPage({ size, total: "total_entries" }) };
  const counted = { size, totalPages: "pagination.total_pages" };
  // Its results are split between `organizations` and `accounts`, so the caller must choose, and a page may have none of those.
  if (route === "mixed_companies/search")
    return { method: "POST", paginate: checking(byPage({ ...counted, allowEmptyPages: true }), isWithinCeiling) };
  const isSearch = FREE.includes(route);
  return {
    method: isSearch ? "POST" : undefined,
    records: segmentsOf(path)[0],
    paginate: byPage({ ...counted, total: "pagination.total_entries", in: isSearch ? "body" : undefined }),
  };
}

/** For results that are split between two arrays, so that the records of one cannot be held to the total. */
function isWithinCeiling({ body, params }: Page): void {
  const [total, pages] = [numberAt(body, "pagination.total_entries"), numberAt(body, "pagination.total_pages")];
  const size = numberAt(body, "pagination.per_page") ?? Number(params.per_page);
  if (total !== undefined && pages !== undefined && Number(params.page) >= pages && total > pages * size)
    throw new PagingProblem(`the search has ${total} results, and Apollo stops at page ${pages}`, "Narrow the search.");
}
