import { expect, test } from "vitest";
import { tiktokAds } from "../../src/index.js";
import { all } from "../support.js";
import { against, failureOf, interrupted, type Provider, queryOf, rows, TOKEN } from "./provider.js";

const records = rows(2100);
const failed = (code: number) => ({ json: { code, message: "Not now", data: {} } });
const api: Provider = (request) => {
  if (request.headers["access-token"] !== TOKEN) return failed(40_105);
  if (request.url.pathname === "/open_api/v1.3/advertiser/info/") return { json: { code: 0, data: { list: rows(2) } } };
  if (request.url.pathname !== "/open_api/v1.3/campaign/get/") return { status: 404 };
  const query = queryOf(request);
  const [page, size] = [Number(query.page ?? 1), Number(query.page_size ?? 10)];
  if (!query.advertiser_id || size > 1000) return failed(40_002);
  const page_info = {
    page,
    page_size: size,
    total_number: records.length,
    total_page: Math.ceil(records.length / size),
  };
  return { json: { code: 0, message: "OK", data: { list: records.slice((page - 1) * size, page * size), page_info } } };
};

test.each([40_100, 50_002])("it pages to the end through code %i, which comes with HTTP 200", async (code) => {
  const { client, received } = await against(tiktokAds("tiktok"), interrupted(api, failed(code)));
  expect(await all(client.pages("campaign/get/", { query: { advertiser_id: "1" } }))).toEqual(records);
  expect(received).toHaveLength(4);
});

test("a list with no page_info is one page", async () => {
  const { client } = await against(tiktokAds("tiktok"), api);
  expect(await all(client.pages("advertiser/info/"))).toEqual(rows(2));
});

test("any other code is a failure that names it", async () => {
  const { client } = await against(tiktokAds("tiktok"), api);
  expect((await failureOf(client.pages("campaign/get/"))).message).toContain("Not now (code 40002)");
  const { manage } = await against(tiktokAds("tiktok"), api, { token: "wrong" });
  expect((await failureOf(manage.test())).code).toBe("http_unauthorized");
});

const REPORT = "report/integrated/get/";
const [live, deleted] = rows(2);

/** Leaves the deleted out unless it is asked, and refuses the status filter of another level. */
const withStatuses: Provider = (request) => {
  const { filtering, data_level } = queryOf(request);
  const filters = JSON.parse(filtering ?? (data_level ? "[]" : "{}"));
  const level = data_level?.replace("AUCTION_", "") ?? request.url.pathname.split("/").at(-3)?.toUpperCase();
  const byStatus = data_level && filters.filter((each: { field_name: string }) => each.field_name.endsWith("_status"));
  if (byStatus?.length > 1 || (byStatus?.[0] && byStatus[0].field_name !== `${level?.toLowerCase()}_status`))
    return failed(40_002);
  const hasAll = byStatus
    ? byStatus[0]?.filter_value === '["STATUS_ALL"]'
    : filters.secondary_status === `${level}_STATUS_ALL`;
  return { json: { code: 0, data: { list: hasAll ? [live, deleted] : [live] } } };
};

test.each([
  "campaign/get/",
  "adgroup/get/",
  'ad/get/?filtering={"campaign_ids":["7"]}',
  `${REPORT}?report_type=BASIC&data_level=AUCTION_CAMPAIGN`,
  `${REPORT}?report_type=AUDIENCE&data_level=AUCTION_ADGROUP`,
  `${REPORT}?report_type=BASIC&data_level=AUCTION_AD&filtering=[{"field_name":"campaign_ids"}]`,
])("%s has the deleted too, and keeps its own filter", async (path) => {
  const { client, received } = await against(tiktokAds("tiktok"), withStatuses);
  expect(await all(client.pages(path))).toEqual([live, deleted]);
  expect(received[0]?.target.includes("campaign_ids")).toBe(path.includes("campaign_ids"));
});

test.each([
  'ad/get/?filtering={"primary_status":"STATUS_NOT_DELETE"}',
  `${REPORT}?report_type=BASIC&data_level=AUCTION_ADVERTISER`,
  `${REPORT}?report_type=BASIC&data_level=AUCTION_AD&filtering=[{"field_name":"ad_status"}]`,
])("%s gets no filter of ours", async (path) => {
  const { client } = await against(tiktokAds("tiktok"), withStatuses);
  expect(await all(client.pages(path))).toEqual([live]);
});

test("a report that is cut at 20,000 ads fails at once, though its code is 0", async () => {
  const headers = { "X-Tt-Ads-Throttle": "Number of ad ids is equal or more than 20k" };
  const { client, received } = await against(tiktokAds("tiktok"), () => ({
    headers,
    json: { code: 0, data: { list: rows(2) } },
  }));
  expect(await failureOf(client.pages(REPORT))).toMatchObject({
    message: expect.stringContaining("cut the report short"),
    remedy: expect.stringContaining("campaign_ids"),
  });
  expect(received).toHaveLength(1);
});
