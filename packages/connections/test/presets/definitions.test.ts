import { expect, test } from "vitest";
import * as presets from "../../src/presets/index.js";
import { against, failureOf, TOKEN } from "./provider.js";

const secrets = Object.fromEntries(
  ["token", "access_token", "access_token_secret", "api_key", "api_secret", "client_id", "client_secret"].map(
    (name) => [name, TOKEN],
  ),
);
const make = (name: string, options: object = {}) =>
  ({ ...presets })[name as "stripe"]("it", { url: "https://project.example", ...options } as object);

const BASES = {
  apify: "https://api.apify.com/v2/",
  apollo: "https://api.apollo.io/api/v1/",
  evaluation: "https://ai-gateway.vercel.sh/v1/",
  googleAds: "https://googleads.googleapis.com/v26/",
  googleSheets: "https://sheets.googleapis.com/v4/",
  hubspot: "https://api.hubapi.com/",
  linkedinAds: "https://api.linkedin.com/rest/",
  linkedinCommunity: "https://api.linkedin.com/rest/",
  mercury: "https://api.mercury.com/api/v1/",
  metaAds: "https://graph.facebook.com/v27.0/",
  resend: "https://api.resend.com/",
  starling: "https://api.starlingbank.com/api/v2/",
  stripe: "https://api.stripe.com/v1/",
  supabase: "https://project.example/rest/v1/",
  telegramBot: "https://api.telegram.org/",
  tiktokAds: "https://business-api.tiktok.com/open_api/v1.3/",
  wise: "https://api.wise.com/",
  xAds: "https://ads-api.x.com/12/",
  xero: "https://api.xero.com/api.xro/2.0/",
} satisfies Record<keyof typeof presets, string>;

test.each(Object.entries(BASES))("%s is valid, read-only, and at %s", (name, url) => {
  expect(make(name).describe()).toMatchObject({ readOnly: true, apis: expect.arrayContaining([{ name: null, url }]) });
});

test.each(["googleAds", "metaAds", "xAds"])("%s takes another version, which stays one segment", (name) => {
  expect(JSON.stringify(make(name, { version: "v99/x" }).describe())).toContain('.com/v99%2Fx/"');
});

test.each<[string, string, string, object?]>([
  ["hubspot", "POST crm/v3/objects/deals/batch/read", "POST crm/v3/objects/deals/batch/update"],
  ["googleSheets", "POST spreadsheets/1/values:batchGetByDataFilter", "POST spreadsheets/1/values:batchClear"],
  ["googleAds", "POST customers/1/googleAds:searchStream", "POST customers/1/googleAds:mutate"],
  ["metaAds", "POST act_1/insights", "POST act_1/campaigns"],
  ["metaAds", "GET 123", "GET 123?method=delete"],
  ["tiktokAds", "POST report/task/create/", "POST campaign/create/"],
  ["xAds", "POST stats/jobs/accounts/a1", "POST accounts/a1/campaigns"],
  ["apollo", "POST contacts/search", "POST people/match"],
  ["apollo", "POST people/match", "POST contacts", { spendCredits: true }],
  ["supabase", "GET orders", "POST rpc/refund"],
  ["apify", "GET acts/a1/runs", "GET acts/a1/run-sync"],
  ["apify", "GET datasets/d1/items", "GET actor-tasks/t1/run-sync-get-dataset-items"],
  ["telegramBot", "POST getChat", "GET sendMessage"],
  ["telegramBot", "GET getMe", "GET getupdates"],
  ["telegramBot", "GET getUpdates", "GET deleteWebhook", { consumeUpdates: true }],
])("%s sends %s and refuses %s", async (name, read, write, options) => {
  const { client, received } = await against(make(name, options), () => ({}), secrets);
  const send = (line: string) => client.request(...(line.split(" ") as [string, string]));
  await send(read);
  expect((await failureOf(send(write))).code).toBe("read_only_connection");
  expect(received).toHaveLength(1);
});

test.each([
  ["hubspot", "/oauth/2026-03/token"],
  ["googleSheets", "/token"],
  ["googleAds", "/token"],
  ["linkedinAds", "/oauth/v2/accessToken"],
  ["linkedinCommunity", "/oauth/v2/accessToken"],
])("%s renews its token at %s, with the application in the form", async (name, path) => {
  const given = { client_id: "app", client_secret: "appsecret", refresh_token: "refresh" };
  const reply = { json: { access_token: TOKEN, expires_in: 1800 } };
  const { client, received } = await against(make(name), ({ target }) => (target === path ? reply : {}), given);
  await client.get("anything");
  expect(Object.fromEntries(new URLSearchParams(received[0]?.body))).toEqual({ grant_type: "refresh_token", ...given });
  expect(received[1]?.headers.authorization).toBe(`Bearer ${TOKEN}`);
});
