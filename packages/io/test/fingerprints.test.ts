import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { pipeline, type Reader, t } from "@segmentstream/core";
import { daily } from "@segmentstream/partitions";
import { bigquery } from "@segmentstream/warehouse/bigquery";
import { expect, test } from "vitest";
import { fromFiles } from "../src/files.js";
import { fromGa4 } from "../src/ga4.js";
import { fromPostgres } from "../src/postgres.js";
import { fromS3 } from "../src/s3.js";
import { fromSinger, secret } from "../src/singer.js";
import { file, folder, project } from "./files/support.js";

const fingerprintOf = (reader: Reader) =>
  pipeline("shop")
    .warehouse(bigquery({ project: "shop-data", location: "EU" }))
    .source("rows", (s) => {
      const rows = s.schema({ id: t.int64().notNull(), event_date: t.date() });
      return (reader.incremental ? rows.mergeOn("id") : rows.partitionBy("event_date", daily("2024-03-01"))).load(
        reader,
      );
    })
    .describe().assets[0]?.fingerprint;

const inProject = (name: string) => join(folder({ "package.json": "{}" }), name);
const DATABASE = "postgres://ann:one@127.0.0.1/shop";
const query = (sql: string) => fromPostgres(DATABASE, { query: pathToFileURL(file("rows.sql", sql)) });
const changes = (more: object) => fromPostgres(DATABASE, { table: "a", changes: true, ...more });
const tap = (options: Parameters<typeof fromSinger>[1]) => fromSinger("tap-shop", options);

type Pair = [string, Reader, Reader];

test.each<Pair>([
  ["a project's place", fromFiles(inProject("data/*.csv")), fromFiles(inProject("data/*.csv"))],
  ["allowEmpty and defaults", fromFiles("a.csv"), fromFiles("./a.csv", { allowEmpty: true, flatten: false })],
  ["the order of nulls", fromFiles("a.csv", { nulls: ["-", "?"] }), fromFiles("a.csv", { nulls: ["?", "-"] })],
  [
    "the way to a store",
    fromS3("s3://b/a.csv"),
    fromS3("s3://b/a.csv", { endpoint: "http://127.0.0.1:9", region: "x" }),
  ],
  ["a query's comments", query("select * from a"), query("-- All.\nselect *\n  from a")],
  ["a password", fromPostgres(DATABASE, { table: "a" }), fromPostgres(DATABASE.replace("one", "two"), { table: "a" })],
  ["slots and commits", changes({}), changes({ slot: "segmentstream_a", commitRows: 5, commitEvery: "1s" })],
  [
    "a tap's place",
    fromSinger([inProject("bin/tap"), inProject("a")]),
    fromSinger([inProject("bin/tap"), inProject("a")]),
  ],
  ["a tap's tuning", tap({}), tap({ commitEvery: "1s", config: { password: "a", page_size: 5, request_timeout: 9 } })],
  ["the order of events", fromGa4("a", { events: ["x", "y"] }), fromGa4("a", { events: ["y", "x"], allowEmpty: true })],
])("a fingerprint leaves out %s", (_, one, other) => {
  expect(fingerprintOf(one)).toBe(fingerprintOf(other));
});

test.each<Pair>([
  ["a path", fromFiles(inProject("a.csv")), fromFiles(inProject("b.csv"))],
  ["a file's options", fromFiles("a.csv"), fromFiles("a.csv", { decimal: "," })],
  ["a bucket", fromS3("s3://b/a.csv"), fromS3("s3://c/a.csv")],
  ["a query in a file", query("select * from a"), query("select * from a where id > 1")],
  ["a database", fromPostgres(DATABASE, { table: "a" }), fromPostgres(`${DATABASE}2`, { table: "a" })],
  ["a tap's config", tap({ config: { start_date: "2023" } }), tap({ config: { start_date: "2024" } })],
  ["a tap's account", tap({ config: { token: secret("eu") } }), tap({ config: { token: secret("us") } })],
  [
    "a catalog in a file",
    tap({ catalog: file("c.json", '{"streams":[]}') }),
    tap({ catalog: file("c.json", '{"streams":[1]}') }),
  ],
  ["events", fromGa4("a"), fromGa4("a", { events: ["x"] })],
])("a fingerprint has %s", (_, one, other) => {
  expect(fingerprintOf(one)).not.toBe(fingerprintOf(other));
});

test("a source is stale when the function that gives its tap's config changes", async () => {
  const warehouse = project();
  const SCHEMA = JSON.stringify({ type: "SCHEMA", stream: "rows", schema: {}, key_properties: [] });
  const sourceWith = (config: () => Record<string, string>) =>
    warehouse((s) =>
      s
        .schema({ id: t.int32() })
        .allowEmpty()
        .load(fromSinger([process.execPath, "-e", `console.log('${SCHEMA}')`, "--"], { config })),
    );
  await sourceWith(() => ({ shop: "eu" })).run();
  expect((await sourceWith(() => ({ shop: "eu" })).status()).state).toBe("fresh");
  expect((await sourceWith(() => ({ shop: "us" })).status()).reasons).toMatchObject([
    { reason: "its function changed" },
  ]);
});
