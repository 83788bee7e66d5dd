import { join } from "node:path";
import { pipeline, t } from "@segmentstream/core";
import { secretsText } from "@segmentstream/runtime/internal";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { expect, onTestFinished, test, vi } from "vitest";
import { toDlt } from "../src/dlt.js";
import { revealSecret } from "../src/options/reveal-secret.js";
import { fromPostgres, secret, secretRef, toPostgres } from "../src/postgres.js";
import { fromS3, s3Cache, toS3 } from "../src/s3.js";
import { fromSinger, toSinger } from "../src/singer.js";
import { folder } from "./files/support.js";
import { failureOf } from "./postgres/support.js";

const token = secretRef("shop", "token");

test("a secret comes from its variable, or else from the store", () => {
  const stateDir = folder({ "secrets.json": secretsText({ "shop/token": "stored\n", "s3/token": "its own" }) });
  expect([token, secret("token")].map((each) => revealSecret(each, "s3", stateDir))).toEqual(["stored", "its own"]);
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("SEGMENTSTREAM_SHOP_TOKEN", "set");
  expect(revealSecret(token, "s3", stateDir)).toBe("set");
  expect(() => revealSecret(secret("other"), "s3", stateDir)).toThrow('no value for the secret "other"');
});

const ID = { id: t.int32() };
// No request is made: reading the store fails first.
const s3 = { endpoint: "http://127.0.0.1:1", credentials: { accessKeyId: "id", secretAccessKey: token } };
const shop = pipeline("shop").source("rows", (s) => s.schema(ID).rows(() => [{ id: 1 }]));
const reading = (reader: ReturnType<typeof fromS3>) => shop.source("read", (s) => s.schema(ID).load(reader));
const writing = (to: ReturnType<typeof toDlt>) => shop.export("sent", (e) => e.from("rows").write(to));

test.for([
  ["fromPostgres", reading(fromPostgres(token, { table: "a" }))],
  ["toPostgres", writing(toPostgres(token, { table: "a" }))],
  ["fromS3", reading(fromS3("s3://bucket/a.csv", s3))],
  ["toS3", writing(toS3("s3://bucket/a.csv", s3))],
  ["s3Cache", shop.task("kept", (k) => k.cache(s3Cache("s3://bucket/cache", s3)).run(() => 1))],
  ["fromSinger", reading(fromSinger("tap-shop", { config: { token } }))],
  ["toSinger", writing(toSinger("target-shop", { env: { TOKEN: token } }))],
  ["toDlt", writing(toDlt("duckdb", { env: { TOKEN: token } }))],
] as const)("%s asks the run's store, and does not quote one that is damaged", async ([, built]) => {
  const stateDir = folder({ "secrets.json": "hunter2" });
  const failure = await failureOf(built.run({ stateDir, warehouse: duckdb(":memory:") }));
  expect(failure.message).toContain(`${join(stateDir, "secrets.json")} is damaged`);
  expect(JSON.stringify(failure)).not.toContain("hunter2");
});
