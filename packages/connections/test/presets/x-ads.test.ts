import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { xAds } from "../../src/index.js";
import { all, type Received } from "../support.js";
import { against, byToken, failureOf, interrupted, type Provider, queryOf, rows } from "./provider.js";

const secrets = { api_key: "key-1", api_secret: "key-2", access_token: "key-3", access_token_secret: "key-4" };

/** RFC 5849, section 3.4. */
function isSigned({ method, url, headers }: Received): boolean {
  const pairs = [...(headers.authorization ?? "").matchAll(/(oauth_\w+)="([^"]*)"/g)];
  const { oauth_signature, ...oauth } = Object.fromEntries(
    pairs.map(([, name, v]) => [name, decodeURIComponent(v ?? "")]),
  );
  const params = Object.entries({ ...Object.fromEntries(url.searchParams), ...oauth })
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`)
    .sort();
  const base = [method, url.origin + url.pathname, params.join("&")].map(encodeURIComponent).join("&");
  const isOurs = oauth.oauth_consumer_key === "key-1" && oauth.oauth_token === "key-3";
  return isOurs && oauth_signature === createHmac("sha1", "key-2&key-4").update(base).digest("base64");
}

const records = rows(2100);
const api: Provider = (request) => {
  if (!isSigned(request)) return { status: 401 };
  const { count = "200", cursor, with_deleted } = queryOf(request);
  if (request.url.pathname === "/12/stats/accounts/a1")
    return "count" in queryOf(request) || with_deleted ? { status: 400 } : { json: { data: rows(3) } };
  if (request.url.pathname !== "/12/accounts/a1/campaigns" || Number(count) > 1000) return { status: 400 };
  const { page, next = null } = byToken(with_deleted === "true" ? records : records.slice(100), cursor, Number(count));
  return { json: { data: page, next_cursor: next } };
};

// The server's clock is years from ours.
const resets = (headers: Record<string, string>) => ({
  status: 429,
  headers: { date: new Date(1_600_000_000_000).toUTCString(), ...headers },
});

test("it signs each request, and pages to the end through throttling", async () => {
  const { client } = await against(
    xAds("x"),
    interrupted(api, resets({ "x-rate-limit-reset": "1600000000" })),
    secrets,
  );
  expect(await all(client.pages("accounts/a1/campaigns"))).toEqual(records);
  expect(await all(client.pages("stats/accounts/a1"))).toEqual(rows(3));
});

test.each([
  [{ "x-rate-limit-reset": "1600000060" }, 60],
  [{ "x-rate-limit-reset": "1600000060", "x-account-rate-limit-reset": "1600000900" }, 900],
])("%o asks for %i seconds", async (headers, seconds) => {
  const { client } = await against(xAds("x"), () => resets(headers), secrets);
  expect((await failureOf(client.get("accounts"))).message).toContain(`wait of ${seconds} s`);
});

test("deleted campaigns are left out only if the call says so", async () => {
  const { client } = await against(xAds("x"), api, secrets);
  expect(await all(client.pages("accounts/a1/campaigns?with_deleted=false"))).toEqual(records.slice(100));
});
