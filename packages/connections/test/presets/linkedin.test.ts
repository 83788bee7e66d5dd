import { expect, test } from "vitest";
import { linkedinAds, linkedinCommunity, verbatim } from "../../src/index.js";
import { all } from "../support.js";
import { against, byToken, failureOf, interrupted, type Provider, queryOf, rows, withBearer } from "./provider.js";

const records = rows(1100);
const BUSY = { status: 429, json: { status: 429, message: "Too many requests" } };
const isShown = ({ id }: { id: string }) => !id.endsWith("7");

const api: Provider = withBearer((request) => {
  const { headers, url } = request;
  if (!/^20\d{4}$/.test(String(headers["linkedin-version"])) || headers["x-restli-protocol-version"] !== "2.0.0")
    return { status: 400 };
  if (String(headers["linkedin-version"]) < "202601") return { status: 426, json: { code: "NONEXISTENT_VERSION" } };
  const query = queryOf(request);
  const [start, count] = [Number(query.start ?? 0), Number(query.count ?? 10)];
  const window = records.slice(start, start + count);
  const tokened = (most: number) => {
    const { page, next } = byToken(records, query.pageToken, Number(query.pageSize ?? 100));
    return Number(query.pageSize) > most ? undefined : { elements: page, metadata: { nextPageToken: next } };
  };
  const links = start + count < records.length ? [{ rel: "next" }] : [];
  const json = {
    adAccounts: tokened(1000),
    "adAccounts/1/creatives": tokened(100),
    adAccountUsers: { elements: window, paging: { start, count, links: [], total: records.length } },
    organizationAcls: { elements: window, paging: { start, count, links: [] } },
    posts: { elements: window.filter(isShown), paging: { start, count, links } },
    adAnalytics: { elements: records, paging: { start: 0, count: 10, links: [] } },
    memberFollowersCount: { elements: records, paging: { start: 0, count: 10, links: [] } },
  }[url.pathname.replace("/rest/", "")];
  return json ? { json } : { status: 400 };
});

test.each(["adAccounts?q=search", "adAccounts/1/creatives?q=criteria", "adAccountUsers", "adAnalytics"])(
  "Ads pages %s to the end through throttling",
  async (path) => {
    const { client } = await against(linkedinAds("ads"), interrupted(api, BUSY, 1));
    expect(await all(client.pages(path))).toEqual(records);
  },
);

test.each([
  ["organizationAcls?q=roleAssignee", records],
  ["posts?q=author", records.filter(isShown)],
  ["memberFollowersCount?q=dateRange", records],
])("Community pages %s to the end through throttling", async (path, expected) => {
  const { client } = await against(linkedinCommunity("page"), interrupted(api, BUSY, 1));
  expect(await all(client.pages(path))).toEqual(expected);
});

test("a report that reaches LinkedIn's cap fails", async () => {
  const { client } = await against(linkedinAds("ads"), () => ({ json: { elements: rows(15_000) } }));
  expect((await failureOf(client.pages("adAnalytics"))).message).toContain("15,000 rows");
});

test("a long query becomes a POST that is still a read, with its Rest.li syntax", async () => {
  const campaigns = `List(${rows(200).map(({ id }) => `urn%3Ali%3AsponsoredCampaign%3A${id}`)})`;
  const { client, received } = await against(linkedinAds("ads"), interrupted(api, { status: 503 }, 1));
  await client.get("adAnalytics", { query: { q: "analytics", campaigns: verbatim(campaigns) } });
  expect(received[1]).toMatchObject({
    method: "POST",
    target: "/rest/adAnalytics",
    headers: { "x-http-method-override": "GET", "content-type": "application/x-www-form-urlencoded" },
    body: `q=analytics&campaigns=${campaigns}`,
  });
});

test("a retired version and a spent daily quota each say what to do", async () => {
  const old = await against(linkedinAds("ads", { version: "202401" }), api);
  expect((await failureOf(old.manage.test())).remedy).toContain("version");
  const message = "Resource level throttle APPLICATION DAY limit for calls to this resource is reached.";
  const spent = await against(linkedinAds("ads"), () => ({ status: 429, json: { message } }));
  expect((await failureOf(spent.manage.test())).remedy).toContain("quota");
  expect(spent.received).toHaveLength(1);
});

test("a list that exactly fills its only page is whole", async () => {
  const { client } = await against(linkedinAds("ads"), () => ({ json: { elements: rows(100), metadata: {} } }));
  expect(await all(client.pages("adAccounts/1/creatives"))).toEqual(rows(100));
});
