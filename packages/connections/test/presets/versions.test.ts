import { expect, onTestFinished, test, vi } from "vitest";
import { apiKey, googleAds, hubspot, linkedinAds, metaAds, stripe } from "../../src/index.js";
import { against } from "./provider.js";

function setDay(day: string): void {
  vi.setSystemTime(day);
  onTestFinished(() => void vi.useRealTimers());
}

const OLD_META = metaAds("it", { version: "v25.0" });

test.each<[string, string, Parameters<typeof against<{ get(path: string): Promise<unknown> }>>[0], string, string?]>([
  ["Meta's v25.0", "2026-11-24", OLD_META, "me"],
  ["Meta's v25.0", "2026-11-25", OLD_META, "me", "ends on 2027-02-23"],
  ["Meta's v25.0", "2027-02-24", OLD_META, "me", "ended on 2027-02-23"],
  ["Meta's default", "2027-02-24", metaAds("it"), "me"],
  ["Google's default", "2027-01-02", googleAds("it"), "customers"],
  ["Google's default", "2027-11-20", googleAds("it"), "customers", "ends in 2027-11"],
  ["LinkedIn's default", "2027-09-01", linkedinAds("it"), "adAccounts", "ends in 2027-11"],
  ["LinkedIn's 202601", "2027-01-02", linkedinAds("it", { version: "202601" }), "adAccounts", "ends in 2027-01"],
  ["HubSpot's v3", "2027-07-01", hubspot("it"), "crm/v3/objects/deals", "ends in 2027-09"],
  ["HubSpot's v4", "2027-01-02", hubspot("it"), "crm/v4/associations", "ends on 2027-03-30"],
  ["HubSpot's 2026-09", "2027-07-01", hubspot("it"), "crm/objects/2026-09/deals"],
  ["HubSpot's 2026-09", "2028-01-01", hubspot("it"), "crm/objects/2026-09/deals", "ends in 2028-03"],
  ["Stripe's default", "2040-01-01", stripe("it"), "charges"],
])("%s on %s warns only if its end is near, and once", async (_, day, preset, path, warning) => {
  setDay(day);
  const { client, warnings } = await against(preset, () => ({}));
  await Promise.all([client.get(path), client.get(path)]);
  expect(warnings).toEqual(warning ? [expect.stringContaining(warning)] : []);
});

test("a process that goes on is warned again the next day", async () => {
  const { client, warnings } = await against(OLD_META, () => ({}));
  for (const day of ["2027-01-02", "2027-01-03"]) {
    setDay(day);
    await client.get("me");
  }
  expect(warnings).toHaveLength(2);
});

test("a connection describes its version, and refuses an end that is no date", () => {
  expect(OLD_META.describe().apiVersion).toEqual({ name: "v25.0", ends: "2027-02-23" });
  const crm = apiKey("crm").api("https://crm.example/");
  expect(crm.apiVersion({ name: "v2" }).describe().apiVersion).toEqual({ name: "v2", ends: null });
  expect(crm.apiVersion({ name: "v2", ends: "soon" }).problems()).toMatchObject([{ code: "invalid_connection" }]);
});
