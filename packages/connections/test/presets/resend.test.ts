import { expect, test } from "vitest";
import { resend } from "../../src/index.js";
import { all } from "../support.js";
import { after, against, failureOf, interrupted, queryOf, rows, withBearer } from "./provider.js";

const records = rows(150);
const api = withBearer((request) => {
  if (!request.headers["user-agent"]) return { status: 403 };
  const { limit = "20", after: id } = queryOf(request);
  if (request.url.pathname !== "/emails" || Number(limit) > 100) return { status: 422 };
  const { page, hasMore } = after(records, id, Number(limit));
  return { json: { object: "list", data: page, has_more: hasMore } };
});

test("it pages to the end through throttling, at two requests a second", async () => {
  const limit = { status: 429, headers: { "retry-after": "0" }, json: { name: "rate_limit_exceeded" } };
  const { client, received } = await against(resend("mail"), interrupted(api, limit));
  expect(await all(client.pages("emails"))).toEqual(records);
  expect((received[2]?.at ?? 0) - (received[0]?.at ?? 0)).toBeGreaterThan(995);
});

test("without Retry-After, ratelimit-reset says how long to wait", async () => {
  const { client } = await against(resend("mail"), () => ({ status: 429, headers: { "ratelimit-reset": "7" } }));
  expect((await failureOf(client.get("emails"))).message).toContain("wait of 7 s");
});

test.each(["daily_quota_exceeded", "monthly_quota_exceeded"])("%s is not retried", async (name) => {
  const { client, received } = await against(resend("mail"), () => ({ status: 429, json: { name } }));
  expect(await failureOf(client.get("emails"))).toMatchObject({
    transient: false,
    remedy: expect.stringContaining("quota"),
  });
  expect(received).toHaveLength(1);
});

test("audiences come whole, with no has_more", async () => {
  const { client } = await against(resend("mail"), () => ({ json: { object: "list", data: records } }));
  expect(await all(client.pages("audiences"))).toEqual(records);
});

test.each([true, false])("contacts page to their end, where has_more is given: %s", async (hasFlag) => {
  const { client } = await against(resend("mail"), (request) => {
    const { page, hasMore } = after(records, queryOf(request).after, 100);
    return { json: { data: page, has_more: hasFlag ? hasMore : undefined } };
  });
  expect(await all(client.pages("contacts"))).toEqual(records);
});
