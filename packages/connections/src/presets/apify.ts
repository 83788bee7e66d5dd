import type { ApiKeyConnection } from "../define/builder-types.js";
import type { PagingDefaults } from "../define/definition.js";
import { byCursor, byOffset, type Paging } from "../paging/strategies.js";
import { numberAt } from "./common/answers.js";
import { bearerApi } from "./common/base.js";
import { withDefaults } from "./common/default-params.js";

/** Apify, with an API token as the secret `token`. */
export const apify = <const Key extends string>(key: Key): ApiKeyConnection<Key> =>
  bearerApi(key, "Apify", "https://api.apify.com/v2/")
    // Even by GET, these run an Actor, which costs money.
    .reads({ get: [/^(?!.*\/run-sync(-get-dataset-items)?\/*$)/i] })
    .rateLimit({ requests: 60, per: "1s" })
    .rewrite(withDefaults(/\/(datasets|key-value-stores|request-queues)\/?$/, { unnamed: true }))
    .paging(pagingOf)
    .testWith("users/me");

/** The offset counts items before they are filtered, so a page may be short or empty. The total may lag behind. */
const byWindow: Paging = {
  first: { offset: 0, limit: 1000 },
  next({ params, headers, records }) {
    const limit = Math.min(
      Number(params.limit),
      numberAt(headers, "x-apify-pagination-limit") ?? Number.POSITIVE_INFINITY,
    );
    const offset = Number(params.offset) + limit;
    const isLast = records.length === 0 && offset >= (numberAt(headers, "x-apify-pagination-total") ?? 0);
    return isLast ? undefined : { params: { offset } };
  },
};

function pagingOf(path: string): PagingDefaults {
  if (/(^datasets\/[^/]+|\/dataset)\/items\/?$/.test(path)) return { paginate: byWindow };
  const size = { param: "limit", value: 1000 };
  if (/(^request-queues\/[^/]+|\/request-queue)\/requests\/?$/.test(path)) {
    const cursor = byCursor({ param: "cursor", next: "data.nextCursor", size, absentOnLastPage: true });
    // A queue cannot tell that it has ended, so an empty page may still have a cursor.
    return {
      records: "data.items",
      paginate: { ...cursor, next: (page) => (page.records.length > 0 ? cursor.next(page) : undefined) },
    };
  }
  const paginate = /\/keys\/?$/.test(path)
    ? byCursor({ param: "exclusiveStartKey", next: "data.nextExclusiveStartKey", hasMore: "data.isTruncated", size })
    : byOffset({ size, total: "data.total" });
  return { records: "data.items", paginate };
}
