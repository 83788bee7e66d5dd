import { expect, test } from "vitest";
import { hubspot } from "../../src/index.js";
import { all } from "../support.js";
import { against, failureOf, interrupted, type Provider, queryOf, rows, withBearer } from "./provider.js";

const CONTACTS = "crm/objects/2026-09/contacts";

const crm = (records: unknown[]): Provider =>
  withBearer((request) => {
    const isSearch = request.url.pathname === `/${CONTACTS}/search` && request.method === "POST";
    if (!isSearch && request.url.pathname !== `/${CONTACTS}`) return { status: 404 };
    const { limit = 10, after = 0 } = isSearch ? JSON.parse(request.body) : queryOf(request);
    const end = Number(after) + Number(limit);
    if (limit > (isSearch ? 200 : 100) || (isSearch && end > 10_000)) return { status: 400 };
    const paging = end < records.length ? { next: { after: String(end) } } : undefined;
    return { json: { total: isSearch ? records.length : undefined, results: records.slice(after, end), paging } };
  });

const limit = (policyName: string) => ({ status: 429, json: { errorType: "RATE_LIMIT", policyName } });

test("a list and a search page to their ends through throttling", async () => {
  const { client, received } = await against(hubspot("crm"), interrupted(crm(rows(450)), limit("SECONDLY")));
  const json = { properties: ["email"] };
  expect(await all(client.pages(`${CONTACTS}/search`, { json }))).toEqual(rows(450));
  expect(JSON.parse(received.at(-1)?.body ?? "")).toMatchObject(json);
  expect(await all(client.pages(CONTACTS))).toEqual(rows(450));
});

test("a search with more than 10,000 results fails", async () => {
  const { client } = await against(hubspot("crm"), crm(rows(10_001)));
  expect((await failureOf(client.pages(`${CONTACTS}/search`))).status).toBe(400);
});

test("the rolling limit asks for ten seconds, and the daily one is not waited for", async () => {
  const rolling = await against(hubspot("crm"), () => limit("TEN_SECONDLY_ROLLING"));
  expect((await failureOf(rolling.client.get(CONTACTS))).message).toContain("wait of 10 s");
  const daily = await against(hubspot("crm"), () => limit("DAILY"));
  expect((await failureOf(daily.client.get(CONTACTS))).remedy).toContain("quota");
  expect(daily.received).toHaveLength(1);
});

test("a list that exactly fills its only page is whole", async () => {
  const { client } = await against(hubspot("crm"), crm(rows(100)));
  expect(await all(client.pages(CONTACTS))).toEqual(rows(100));
});

test("testing uses a dated version", async () => {
  const { manage, received } = await against(hubspot("crm"), () => ({}));
  await manage.test();
  expect(received[0]?.target).toBe("/account-info/2026-09/details");
});
