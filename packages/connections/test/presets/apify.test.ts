import { expect, test } from "vitest";
import { apify } from "../../src/index.js";
import { all } from "../support.js";
import { after, against, interrupted, queryOf, rows, withBearer } from "./provider.js";

const records = rows(3200);
// Cleaning leaves the first page short and the second empty.
const isClean = ({ id }: { id: string }) => Number(id.slice(1)) < 400 || Number(id.slice(1)) > 2000;

const api = (countedSoFar = records.length) =>
  withBearer((request) => {
    const query = queryOf(request);
    const [offset, limit] = [Number(query.offset ?? 0), Math.min(Number(query.limit ?? 1000), 1000)];
    const items = records.slice(offset, offset + limit);
    const keys = after(records, query.exclusiveStartKey, limit);
    const nextExclusiveStartKey = keys.hasMore ? keys.page.at(-1)?.id : null;
    // A queue ignores `offset`, and gives a cursor even with its last page.
    const queue = after(records, query.cursor, limit).page;
    const replies = {
      "/v2/request-queues/q1/requests": {
        json: { data: { items: queue, limit, nextCursor: queue.at(-1)?.id ?? query.cursor } },
      },
      "/v2/datasets": {
        json: { data: query.unnamed === "true" ? { total: records.length, items } : { total: 1, items: rows(1) } },
      },
      "/v2/actor-runs": { json: { data: { total: records.length, offset, limit, items } } },
      "/v2/key-value-stores/k1/keys": {
        json: { data: { items: keys.page, isTruncated: keys.hasMore, nextExclusiveStartKey } },
      },
      "/v2/datasets/d1/items": {
        headers: { "X-Apify-Pagination-Total": String(countedSoFar), "X-Apify-Pagination-Limit": String(limit) },
        json: query.clean ? items.filter(isClean) : items,
      },
    };
    return replies[request.url.pathname as keyof typeof replies] ?? { status: 404 };
  });

test.each(["actor-runs", "datasets/d1/items", "key-value-stores/k1/keys", "request-queues/q1/requests", "datasets"])(
  "%s pages to its end through throttling",
  async (path) => {
    const { client } = await against(apify("scraper"), interrupted(api(), { status: 429 }));
    expect(await all(client.pages(path, { query: { limit: 5000 } }))).toEqual(records);
  },
);

test("a filter that shortens or empties a page neither repeats nor loses items", async () => {
  const { client } = await against(apify("scraper"), api());
  expect(await all(client.pages("datasets/d1/items", { query: { clean: true } }))).toEqual(records.filter(isClean));
});

test("a dataset's total that lags behind loses no items", async () => {
  const { client } = await against(apify("scraper"), api(900));
  expect(await all(client.pages("datasets/d1/items"))).toEqual(records);
});
