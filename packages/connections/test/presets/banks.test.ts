import { expect, test } from "vitest";
import { mercury, starling, wise } from "../../src/index.js";
import { all } from "../support.js";
import { after, against, byToken, failureOf, interrupted, queryOf, rows, withBearer } from "./provider.js";

const BUSY = { status: 429, headers: { "retry-after": "0" } };
const many = rows(2100);
const few = rows(250);

const keyedBy = (name: string, records: { id: string }[]) => records.map(({ id }) => ({ [name]: id }));

const mercuryApi = withBearer((request) => {
  const { limit = "1000", start_after, offset = "0", cursor = "0", start } = queryOf(request);
  if (Number(limit) > 1000) return { status: 400 };
  const from = (start: string) => many.slice(Number(start), Number(start) + Number(limit));
  // The account opened in 2019, and 30 of its transactions are from the last 30 days, which is the default.
  const sinceStart = start !== undefined && start < "2019" ? many : many.slice(0, 30);
  const next = Number(cursor) + Number(limit);
  const json = {
    transactions: { transactions: after(many, start_after, Number(limit)).page },
    accounts: { accounts: after(many, start_after, Number(limit)).page },
    "account/a1/transactions": { transactions: sinceStart.slice(Number(offset), Number(offset) + Number(limit)) },
    "request-send-money": { requests: keyedBy("requestId", after(many, start_after, Number(limit)).page) },
    users: { users: keyedBy("userId", after(many, start_after, Number(limit)).page) },
    credit: { accounts: many },
    safes: many,
    "ar/invoices/i1/attachments": { attachments: many },
    "treasury/t1/transactions": { transactions: from(cursor), cursor: next < many.length ? next : null },
  }[request.url.pathname.replace("/api/v1/", "")];
  return json ? { json } : { status: 404 };
});

test.each([
  "transactions",
  "accounts",
  "account/a1/transactions",
  "treasury/t1/transactions",
  "credit",
  "safes",
  "ar/invoices/i1/attachments",
])("Mercury pages %s to the end through throttling", async (path) => {
  const { client } = await against(mercury("bank"), interrupted(mercuryApi, BUSY));
  expect(await all(client.pages(path))).toEqual(many);
});

test.each([
  ["request-send-money", "requestId"],
  ["users", "userId"],
])("Mercury pages %s by %s", async (path, id) => {
  const { client } = await against(mercury("bank"), mercuryApi);
  expect(await all(client.pages(path))).toEqual(keyedBy(id, many));
});

test("Mercury is given the call's own start", async () => {
  const { client } = await against(mercury("bank"), mercuryApi);
  expect(await all(client.pages("account/a1/transactions", { query: { start: "2026-12-01" } }))).toHaveLength(30);
});

const FEED = "feed/account/a1/category/c1";
const starlingApi = withBearer(
  (request) => {
    const { page, next } = byToken(few, queryOf(request).cursor, 100);
    const link = next ? `${request.url.origin}${request.url.pathname}?cursor=${encodeURIComponent(next)}` : null;
    const json = {
      accounts: { accounts: few },
      [FEED]: { feedItems: few },
      [`${FEED}/paginated-transactions`]: { feedItems: page, links: { next: link } },
    }[request.url.pathname.replace("/api/v2/", "")];
    return json ? { json } : { status: 404 };
  },
  { status: 403, json: { error: "invalid_token", error_description: "Could not validate provided access token" } },
);

test.each(["accounts", FEED, `${FEED}/paginated-transactions`])(
  "Starling pages %s to the end through throttling",
  async (path) => {
    const { client } = await against(starling("bank"), interrupted(starlingApi, BUSY, 1));
    expect(await all(client.pages(path))).toEqual(few);
  },
);

test("Starling's 403 for an unknown token is named as that", async () => {
  const { manage } = await against(starling("bank"), starlingApi, { token: "wrong" });
  expect((await failureOf(manage.test())).code).toBe("http_unauthorized");
});

const STATEMENT = "2026Q4/profiles/1/balance-statements/2/statement.json";
const wiseApi = withBearer((request) => {
  const { size = "10", nextCursor, offset = "0", limit = "20" } = queryOf(request);
  if (Number(size) > 100) return { status: 400 };
  const { page, next = null } = byToken(few, nextCursor, Number(size));
  const json = {
    "/v1/profiles/1/activities": { activities: page, cursor: next },
    "/v1/transfers": few.slice(Number(offset), Number(offset) + Number(limit)),
    "/v2/profiles": few,
    [`/${STATEMENT}`]: { transactions: few },
  }[request.url.pathname];
  return json ? { json } : { status: 404 };
});

test.each(["v1/profiles/1/activities", "v1/transfers", "v2/profiles", STATEMENT])(
  "Wise pages %s to the end through throttling",
  async (path) => {
    const { client } = await against(wise("bank"), interrupted(wiseApi, BUSY, 1));
    expect(await all(client.pages(path))).toEqual(few);
  },
);

test("Wise's demand for strong authentication is explained", async () => {
  const { client } = await against(wise("bank"), () => ({
    status: 403,
    headers: { "x-2fa-approval": "a1" },
    text: "",
  }));
  expect((await failureOf(client.get(STATEMENT))).message).toContain("strong customer authentication");
});
