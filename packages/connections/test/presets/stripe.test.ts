import { expect, test } from "vitest";
import { stripe } from "../../src/index.js";
import { all } from "../support.js";
import { after, against, byToken, failureOf, interrupted, queryOf, rows, withBearer } from "./provider.js";

const records = rows(250);
const api = withBearer((request) => {
  const { limit = "10", starting_after, page: token } = queryOf(request);
  if (Number(limit) > 100) return { status: 400 };
  const { page, next = null } = byToken(records, token, Number(limit));
  switch (request.url.pathname) {
    case "/v1/charges": {
      const { page: data, hasMore } = after(records, starting_after, Number(limit));
      return { json: { object: "list", data, has_more: hasMore } };
    }
    case "/v1/charges/search":
      return { json: { object: "search_result", data: page, has_more: next !== null, next_page: next } };
    case "/v2/core/events":
      return { json: { data: page, next_page_url: next && `/v2/core/events?page=${encodeURIComponent(next)}` } };
    default:
      return { status: 404 };
  }
});

test.each([
  { status: 429, headers: { "stripe-rate-limited-reason": "global-rate" } },
  { status: 400, json: { error: { code: "rate_limit" } } },
  { status: 409, headers: { "stripe-should-retry": "true" } },
])("a list pages to its end through HTTP $status", async (reply) => {
  const { client, received } = await against(stripe("billing"), interrupted(api, reply));
  expect(await all(client.pages("charges", { query: { "created[gte]": 5 } }))).toEqual(records);
  expect(received.map((request) => queryOf(request)["created[gte]"])).toEqual(["5", "5", "5", "5"]);
});

test("a search and a v2 list page in their own ways", async () => {
  const { client } = await against(stripe("billing"), api);
  expect(await all(client.pages("charges/search", { query: { query: "amount>1" } }))).toEqual(records);
  expect(await all(client.api("v2").pages("core/events"))).toEqual(records);
});

test("the version is pinned, and it and the account can be chosen", async () => {
  const usual = await against(stripe("billing"), api);
  const chosen = await against(stripe("billing", { version: "2024-06-20", account: "acct_1" }), api);
  await Promise.all([usual.client.get("charges"), chosen.client.get("charges")]);
  expect(usual.received[0]?.headers["stripe-version"]).toMatch(/^\d{4}-\d\d-\d\d\.[a-z]+$/);
  expect(usual.received[0]?.headers).not.toHaveProperty("stripe-account");
  expect(chosen.received[0]?.headers).toMatchObject({ "stripe-version": "2024-06-20", "stripe-account": "acct_1" });
});

test("a 500 that Stripe says not to retry is not retried", async () => {
  const { client, received } = await against(stripe("billing"), () => ({
    status: 500,
    headers: { "stripe-should-retry": "false", "request-id": "req_1" },
  }));
  const error = await failureOf(client.get("charges"));
  expect(error).toMatchObject({ transient: false, requestId: "req_1", remedy: expect.stringContaining("dashboard") });
  expect(received).toHaveLength(1);
});

test("a write is repeated under one idempotency key", async () => {
  const { client, received } = await against(
    stripe("billing").allowWrites(),
    interrupted(() => ({}), { status: 503 }, 1),
  );
  await client.post("customers", { form: { name: "A" } });
  const [first, second] = received.map(({ headers }) => headers["idempotency-key"]);
  expect(first).toBeTruthy();
  expect(second).toBe(first);
});

test("testing passes a key that may not read the balance, and fails an unknown one", async () => {
  const restricted = withBearer(() => ({ status: 403, json: { error: { type: "invalid_request_error" } } }));
  expect(await (await against(stripe("billing"), restricted)).manage.test()).toEqual({ requested: true });
  const { manage } = await against(stripe("billing"), restricted, { token: "wrong" });
  expect((await failureOf(manage.test())).code).toBe("http_unauthorized");
});

test("subscriptions include the cancelled, unless the call chooses", async () => {
  const subscriptions = records.map((row, index) => ({ ...row, status: index % 2 ? "canceled" : "active" }));
  const { client } = await against(stripe("billing"), (request) => {
    const { status = "active", starting_after, limit } = queryOf(request);
    if (request.url.pathname.endsWith("search") && "status" in queryOf(request)) return { status: 400 };
    const listed = subscriptions.filter((row) => status === "all" || row.status === status);
    const { page: data, hasMore } = after(listed, starting_after, Number(limit));
    return { json: { data, has_more: hasMore } };
  });
  expect(await all(client.pages("subscriptions"))).toEqual(subscriptions);
  expect(await all(client.pages("subscriptions?status=canceled"))).toHaveLength(125);
  await client.get("subscriptions/search");
});

test("a rewrite of the user's keeps the preset's, and can choose for it", async () => {
  const adding = (query: string) =>
    stripe("billing").rewrite((request) => ({ ...request, url: new URL(`${request.url}?${query}`) }));
  const echo = (request: Parameters<typeof queryOf>[0]) => ({ json: queryOf(request) });
  const asked = async (query: string) => (await against(adding(query), echo)).client.get("subscriptions");
  expect([await asked("mine=1"), await asked("status=active")]).toEqual([
    { mine: "1", status: "all" },
    { status: "active" },
  ]);
});

test("prices include the archived, unless the call chooses", async () => {
  const prices = records.map((row, index) => ({ ...row, active: index < 120 }));
  const { client } = await against(stripe("billing"), (request) => {
    const { active = "true", starting_after, limit } = queryOf(request);
    const { page: data, hasMore } = after(
      prices.filter((row) => String(row.active) === active),
      starting_after,
      Number(limit),
    );
    return { json: { data, has_more: hasMore } };
  });
  expect(await all(client.pages("prices"))).toEqual(prices);
  expect(await all(client.pages("prices", { query: { active: true } }))).toEqual(prices.slice(0, 120));
  expect(await all(client.pages("prices?active=false"))).toEqual(prices.slice(120));
});
