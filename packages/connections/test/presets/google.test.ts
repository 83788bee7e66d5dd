import { expect, test } from "vitest";
import { googleAds, googleSheets } from "../../src/index.js";
import { all } from "../support.js";
import { against, byToken, failureOf, interrupted, pauseAfter, rows, withBearer } from "./provider.js";

const exhausted = (retryDelay?: string) => ({
  error: {
    code: 429,
    status: "RESOURCE_EXHAUSTED",
    details: [
      { errors: [{ errorCode: { quotaError: "RESOURCE_EXHAUSTED" }, details: { quotaErrorDetails: { retryDelay } } }] },
    ],
  },
});

test("Sheets gives a range's stored values through throttling, and none for an empty range", async () => {
  const values = [["a", "b"], [0.3333]];
  const api = withBearer(({ url }) => {
    const [, range] = /^\/v4\/spreadsheets\/s1\/values\/(.+)$/.exec(decodeURIComponent(url.pathname)) ?? [];
    if (!range) return { status: 400 };
    const isStored = url.searchParams.get("valueRenderOption") === "UNFORMATTED_VALUE";
    const cells = isStored ? values : [values[0], ["0.33"]];
    return { json: { range, majorDimension: "ROWS", values: range === "Q 1!A:B" ? cells : undefined } };
  });
  const { client } = await against(googleSheets("sheet"), interrupted(api, { status: 429, json: exhausted() }, 1));
  expect(await all(client.pages("spreadsheets/s1/values/Q 1!A:B"))).toEqual(values);
  expect(await all(client.pages("spreadsheets/s1/values/Empty"))).toEqual([]);
});

const SEARCH = "customers/123/googleAds:search";
const records = rows(10_001);
const ads = withBearer(({ method, url, body }) => {
  if (method !== "POST" || url.pathname !== `/v26/${SEARCH}`) return { status: 404 };
  const { query, pageToken, pageSize } = JSON.parse(body);
  if (!query || pageSize) return { status: 400 };
  const { page, next } = byToken(records, pageToken, 10_000);
  return { json: query === "none" ? { fieldMask: "campaign.id" } : { results: page, nextPageToken: next } };
});

test("Ads pages a search to its end, and waits for the retryDelay", async () => {
  const { client, received } = await against(
    googleAds("ads", { loginCustomerId: "123-456-7890" }),
    interrupted(ads, { status: 429, json: exhausted("0.1s") }),
  );
  expect(await all(client.pages(SEARCH, { json: { query: "all" } }))).toEqual(records);
  expect(pauseAfter(received, 2)).toBeGreaterThan(95);
  expect(received[0]?.headers["login-customer-id"]).toBe("1234567890");
  expect(await all(client.pages(SEARCH, { json: { query: "none" } }))).toEqual([]);
});

test("an Ads stream that fails after its first batch is not taken for whole", async () => {
  const error = { code: 400, message: "Invalid argument.", details: [{ errors: [{ message: "Unknown field x" }] }] };
  const { client } = await against(googleAds("ads"), () => ({ json: [{ results: rows(1) }, { error }] }));
  const failure = await failureOf(client.post(`${SEARCH}Stream`, { json: { query: "all" } }));
  expect(failure).toMatchObject({ code: "http_refused", message: expect.stringContaining("Unknown field x") });
});

test("an Ads search whose second page is an empty object is not taken for whole", async () => {
  const { client } = await against(googleAds("ads"), interrupted(ads, { json: {} }));
  expect((await failureOf(client.pages(SEARCH, { json: { query: "all" } }))).code).toBe("paging_failed");
});
