import { expect, test } from "vitest";
import { metaAds } from "../../src/index.js";
import { all, type Received } from "../support.js";
import {
  against,
  byToken,
  failureOf,
  interrupted,
  type Provider,
  queryOf,
  rows,
  TOKEN,
  withBearer,
} from "./provider.js";

const records = rows(230);
const graph = (mostRows = 500, linkVersion = "v27.0"): Provider =>
  withBearer((request) => {
    if (request.url.pathname !== "/v27.0/act_1/campaigns") return { status: 404 };
    const { limit = "25", after } = queryOf(request);
    const message = "Please reduce the amount of data you're asking for, then retry your request";
    if (Number(limit) > mostRows) return { status: 500, json: { error: { code: 1, message } } };
    const { page, next } = byToken(records, after, Number(limit));
    const query = new URLSearchParams({ access_token: TOKEN, limit, after: next ?? "" });
    const link = next && `${request.url.origin}/${linkVersion}/act_1/campaigns?${query}`;
    // The last page has cursors too.
    return { json: { data: page, paging: { cursors: { before: "b", after: next ?? "end" }, next: link } } };
  });

test.each([4, 17, 32, 613, 80_000, 80_004, 80_008])("it pages to the end through error %i", async (code) => {
  const reply = { status: 400, json: { error: { code, message: "Too many calls" } } };
  const { client, received } = await against(metaAds("meta"), interrupted(graph(), reply));
  expect(await all(client.pages("act_1/campaigns"))).toEqual(records);
  expect(received.map(({ target }) => target).join()).not.toContain("access_token");
});

test("a link to a later version does not end paging", async () => {
  const { client } = await against(metaAds("meta"), graph(500, "v28.0"));
  expect(await all(client.pages("act_1/campaigns"))).toEqual(records);
});

test("a page that is too large is halved until it fits, and stays so", async () => {
  const { client, received } = await against(metaAds("meta"), graph(120));
  expect(await all(client.pages("act_1/campaigns", { query: { limit: 400 } }))).toEqual(records);
  expect(received.map((request) => queryOf(request).limit)).toEqual(["400", "200", "100", "100", "100"]);
});

test("halving gives up at one row", async () => {
  const { client, received } = await against(metaAds("meta"), graph(0));
  expect((await failureOf(client.pages("act_1/campaigns?limit=4"))).remedy).toContain("fewer fields");
  expect(received.map((request) => queryOf(request).limit)).toEqual(["4", "2", "1"]);
});

test("the time to regain access is read in minutes", async () => {
  const usage = { 1: [{ estimated_time_to_regain_access: 0 }, { estimated_time_to_regain_access: 19 }] };
  const { client } = await against(metaAds("meta"), () => ({
    status: 400,
    headers: { "x-business-use-case-usage": JSON.stringify(usage) },
    json: { error: { code: 80_004 } },
  }));
  expect((await failureOf(client.get("me"))).message).toContain("wait of 1140 s");
});

test.each([
  [400, 190, "http_unauthorized"],
  [400, 2, "http_failed"],
  [200, 100, "http_refused"],
])("HTTP %i with error %i is %s", async (status, code, expected) => {
  const { client } = await against(metaAds("meta"), () => ({ status, json: { error: { code, message: "No" } } }));
  expect((await failureOf(client.get("me"))).code).toBe(expected);
});

const ads = ["ACTIVE", "ADSET_PAUSED", "ARCHIVED", "DELETED"].map((status) => ({ id: status }));
const idsOf = (found: unknown[]) => (found as typeof ads).map(({ id }) => id);
const paramsOf = (request: Received): Record<string, string> => ({
  ...queryOf(request),
  ...(request.body.startsWith("{") ? JSON.parse(request.body) : Object.fromEntries(new URLSearchParams(request.body))),
});

/** Gives only live ads unless it is asked for others, and lists no deleted one. */
const account: Provider = (request) => {
  const { effective_status, filtering = "[]", level } = paramsOf(request);
  const filters: { field: string; value: string[] }[] =
    typeof filtering === "string" ? JSON.parse(filtering) : filtering;
  const listed: string[] | undefined = effective_status && JSON.parse(effective_status);
  if (listed?.includes("DELETED")) return { status: 400, json: { error: { code: 100, error_subcode: 1_815_001 } } };
  if (request.url.pathname.endsWith("campaigns") && listed?.includes("ADSET_PAUSED"))
    return { status: 400, json: { error: { code: 100, error_subcode: 1_487_561 } } };
  const statuses = listed ?? filters.find(({ field }) => field === `${level ?? "ad"}.effective_status`)?.value;
  return { json: { data: ads.filter(({ id }) => (statuses ?? ["ACTIVE", "ADSET_PAUSED"]).includes(id)) } };
};

test.each([
  ["act_1/ads", ["ACTIVE", "ADSET_PAUSED", "ARCHIVED"]],
  ["act_1/campaigns", ["ACTIVE", "ARCHIVED"]],
  ["act_1/insights?level=ad", ["ACTIVE", "ADSET_PAUSED", "ARCHIVED", "DELETED"]],
  ["act_1/insights?level=adset", ["ACTIVE", "ARCHIVED", "DELETED"]],
  ['act_1/ads?effective_status=["ACTIVE"]', ["ACTIVE"]],
  ['act_1/insights?level=ad&filtering=[{"field":"ad.effective_status","value":["ACTIVE"]}]', ["ACTIVE"]],
])("%s gives %j", async (path, expected) => {
  const { client } = await against(metaAds("meta"), account);
  expect(idsOf(await all(client.pages(path)))).toEqual(expected);
});

const SPENT = { field: "spend", operator: "GREATER_THAN", value: 0 };

test.each([
  { query: { level: "ad", filtering: JSON.stringify([SPENT]) } },
  { form: { level: "ad", filtering: JSON.stringify([SPENT]) } },
  { json: { level: "ad", filtering: [SPENT] } },
])("a report that is started with %j has deleted ads, and keeps its own filter", async (options) => {
  const { client, received } = await against(metaAds("meta"), account);
  expect((await client.post<{ data: unknown[] }>("act_1/insights", options)).data).toEqual(ads);
  const { filtering } = paramsOf(received[0] as Received);
  expect(typeof filtering === "string" ? JSON.parse(filtering) : filtering).toEqual([expect.anything(), SPENT]);
});

test.each([
  ["act_1/insights", "maximum"],
  ["77/insights?fields=spend", "maximum"],
  ["act_1/insights?date_preset=yesterday", "yesterday"],
  ['act_1/insights?time_range={"since":"2026-01-01","until":"2026-01-02"}', undefined],
  ["99/insights", undefined],
])("%s is sent with the date_preset %s", async (path, expected) => {
  const { client, received } = await against(metaAds("meta"), account);
  await all(client.pages(path));
  expect(paramsOf(received[0] as Received).date_preset).toBe(expected);
});

test("an expired version says what to do", async () => {
  const { client } = await against(metaAds("meta"), () => ({ status: 400, json: { error: { code: 2635 } } }));
  expect((await failureOf(client.get("me"))).remedy).toContain("current version");
});
