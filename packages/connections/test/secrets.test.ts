import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { apiKey, bearer, connect, fileStore, oauth2, secret } from "../src/index.js";
import { manage, scratchFolder, serve, storeOf } from "./support.js";

afterEach(() => void vi.unstubAllEnvs());

const crmAt = (origin: string) =>
  apiKey("my-crm")
    .api(origin)
    .header("Authorization", bearer(secret("token")));

test("a secret is read at the first request, from the environment before the store", async () => {
  const { origin, received } = await serve(() => ({}));
  const store = storeOf();
  const crm = await connect(crmAt(origin), { store });
  await expect(crm.get("a")).rejects.toMatchObject({
    code: "missing_secret",
    remedy: "Set SEGMENTSTREAM_MY_CRM_TOKEN, or run: segmentstream connections configure my-crm token",
  });
  await manage(crmAt(origin), { store }).configure("token", "stored\r\n");
  await crm.get("a");
  vi.stubEnv("SEGMENTSTREAM_MY_CRM_TOKEN", " given\n");
  await (await connect(crmAt(origin), { store })).get("a");
  expect(received.map(({ headers }) => headers.authorization)).toEqual(["Bearer stored", "Bearer given"]);
});

test("the file is its owner's alone, and writers at once lose nothing", async () => {
  const file = join(scratchFolder(), "new/secrets.json");
  const names = ["a/1", "a/2", "b/1", "__proto__"];
  await Promise.all(names.map((name) => fileStore(file).set(name, name)));
  expect(await Promise.all([...names, "constructor"].map((name) => fileStore(file).get(name)))).toEqual([
    ...names,
    undefined,
  ]);
  if (process.platform !== "win32") expect(statSync(file).mode & 0o777).toBe(0o600);
});

test.each([
  ['{"format":1,"secrets":{"a/b":"hunter2', "damaged"],
  ['{"format":2,"secrets":{"a/b":"hunter2"}}', "has format 2"],
])("a file that cannot be used is neither quoted nor overwritten", async (text, why) => {
  const file = join(scratchFolder(), "secrets.json");
  writeFileSync(file, text);
  const error = await fileStore(file)
    .set("c/d", "e")
    .catch((thrown) => thrown);
  expect(error.message).toContain(why);
  expect(error.message).not.toContain("hunter2");
  expect(readFileSync(file, "utf8")).toBe(text);
});

test.each([
  [apiKey("crm"), "has no API"],
  [apiKey("crm").api("http://api.example.com/"), "without TLS"],
  [apiKey("crm").api("https://me:hunter2@api.example.com/"), "has a user"],
  [crmAt("https://a.example/").header("A", bearer("hunter2" as never)), "invalid value"],
  [crmAt("https://a.example/").rateLimit({ requests: 5 }), "half a rate"],
  [crmAt("https://a.example/").retry({ attemps: 2 } as never), 'Did you mean "attempts"?'],
  [
    oauth2("a")
      .api("https://a.example/")
      .tokenUrl("https://a.example/t")
      .authorizeUrl("https://a.example/a")
      .redirectUri("https://b.example/"),
    "loopback",
  ],
])("a wrong definition is explained without its values: %#", async (connection, message) => {
  expect(connection.problems()).toMatchObject([
    { code: "invalid_connection", message: expect.stringContaining(message) },
  ]);
  expect(JSON.stringify(connection.problems())).not.toContain("hunter2");
  await expect(connect(connection)).rejects.toThrow(message);
});
