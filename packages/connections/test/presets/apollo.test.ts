import { expect, test } from "vitest";
import { apollo } from "../../src/index.js";
import { all } from "../support.js";
import { against, failureOf, interrupted, type Provider, rows, TOKEN } from "./provider.js";

const records = rows(250);
const api =
  (mostPages = 500): Provider =>
  ({ method, url, headers, body }) => {
    const isKnown = headers["x-api-key"] === TOKEN;
    if (url.pathname === "/api/v1/auth/health") return { json: { healthy: true, is_logged_in: isKnown } };
    if (!isKnown || method !== "POST") return { status: isKnown ? 404 : 401 };
    const params = url.pathname.endsWith("/api_search")
      ? Object.fromEntries(url.searchParams)
      : JSON.parse(body || "{}");
    const { page = 1, per_page = 25 } = params;
    if (per_page > 100) return { status: 422 };
    const [found, total_entries] = [records.slice((page - 1) * per_page, page * per_page), records.length];
    const pagination = { page, total_entries, total_pages: Math.min(mostPages, Math.ceil(total_entries / per_page)) };
    const json = {
      "/api/v1/contacts/search": { contacts: found, pagination },
      "/api/v1/accounts/search": { accounts: found, pagination },
      "/api/v1/mixed_companies/search": { organizations: found, pagination },
      "/api/v1/mixed_people/api_search": { people: found, total_entries },
    }[url.pathname];
    return json ? { json } : { status: 404 };
  };

test.each(["contacts/search", "accounts/search", "mixed_people/api_search"])(
  "%s pages to its end through throttling",
  async (path) => {
    const { client } = await against(
      apollo("leads"),
      interrupted(api(), { status: 429, headers: { "retry-after": "0" } }),
    );
    expect(await all(client.pages(path))).toEqual(records);
  },
);

test("a search that the page ceiling cuts short fails", async () => {
  const { client } = await against(apollo("leads"), api(2));
  expect((await failureOf(client.pages("contacts/search"))).message).toContain("200 records, but the API counts 250");
});

test("testing fails for an unknown key, though the answer is HTTP 200", async () => {
  expect(await (await against(apollo("leads"), api())).manage.test()).toEqual({ requested: true });
  const { manage } = await against(apollo("leads"), api(), { token: "wrong" });
  expect((await failureOf(manage.test())).code).toBe("http_unauthorized");
});

test("a search of companies fails only if the ceiling cuts it short", async () => {
  const search = async (mostPages: number) => {
    const { client } = await against(apollo("leads", { spendCredits: true }), api(mostPages));
    return all(client.pages("mixed_companies/search", { records: "organizations", json: {} }));
  };
  expect(await search(3)).toEqual(records);
  await expect(search(2)).rejects.toThrow("stops at page 2");
});
