import { pipeline, t } from "@segmentstream/core";
import { daily } from "@segmentstream/partitions";
import { secret, secretRef } from "@segmentstream/schema";
import { expect, test, vi } from "vitest";
import { fromPostgres, toPostgres } from "../../src/postgres.js";
import { project } from "./support.js";

const URL = "postgres://me:hunter2@127.0.0.1:1/shop";
const COLUMNS = { id: t.int64(), day: t.date() };
const messagesOf = (built: { validate(): readonly { message: string }[] }) =>
  built
    .validate()
    .map(({ message }) => message)
    .join("\n");

test.for([
  [{}, "either a table or a query"],
  [{ table: "a", query: "select 1" }, "either a table or a query"],
  [{ tabel: "a" }, 'Did you mean "table"'],
  [{ table: "a.b.c" }, "for its table"],
  [{ table: "a".repeat(64) }, "for its table"],
  [{ table: "a", timezone: "Mars" }, "for its timezone"],
  [{ query: "select $strat" }, "$strat, which has no value"],
  [{ query: "select 1; drop table a" }, "more than one statement"],
  [{ query: "select 1", changes: true }, "not a query"],
  [{ table: "a", changes: true }, "needs mergeOn()"],
  [{ table: "a", commitRows: 5 }, "is for change capture"],
  [{ table: "a", changes: true, slot: "debezium" }, "for its slot"],
  [{ table: "a", changes: true, commitEvery: "soon" }, "for its commitEvery"],
] as const)("validate refuses %j", ([options, message]) => {
  const { built } = project()((s) => s.schema(COLUMNS).load(fromPostgres(URL, options as never)));
  expect(messagesOf(built)).toContain(message);
});

test("validate refuses what does not suit the source or the export", () => {
  const [table, changes] = [fromPostgres(URL, { table: "a" }), fromPostgres(URL, { table: "a", changes: true })];
  const wrong = pipeline("p")
    .source("a", (s) => s.schema(COLUMNS).incremental().load(table))
    .source("b", (s) => s.schema(COLUMNS).mergeOn("id").incremental("day").load(changes))
    .source("c", (s) => s.schema(COLUMNS).partitionBy("day", daily("2024-01-01")).shape("from records").load(table))
    .export("d", (e) => e.from("a").write(toPostgres(URL, { table: "d", mode: "merge" })))
    .export("e", (e) => e.from("a").write(toPostgres(URL, { table: '"d"' })));
  for (const part of [
    "which rows are new",
    "not go with incremental(column)",
    "made by shape()",
    "has no key",
    'so does "d"',
  ])
    expect(messagesOf(wrong)).toContain(part);
});

test.for([
  [URL, { table: "a" }],
  ["postgres://me:hunter2/x@127.0.0.1:1/shop", { table: "a" }],
  ["postgres://me:2?hunter2@127.0.0.1:1/shop", { table: "a" }],
  ["postgres://127.0.0.1:1/shop?password=hunter2", { table: "a" }],
  ["host=127.0.0.1 password=hunter2", { table: "a" }],
  [{ table: "a" }, URL],
  [{ url: URL, table: "a" }, undefined],
])("no password is shown for (%j, %j)", ([url, options]) => {
  const [reader, destination] = [
    fromPostgres(url as never, options as never),
    toPostgres(url as never, options as never),
  ];
  const built = pipeline("p")
    .source("a", (s) => s.schema(COLUMNS).load(reader))
    .export("b", (e) => e.from("a").write(destination));
  const shown = JSON.stringify([built.validate(), reader.describe(), destination.describe(), destination.place]);
  expect(shown).not.toMatch(/hunter2|me:/);
});

test("a URL that is not set, or a secret that holds none, fails only the step", async ({ onTestFinished }) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("SEGMENTSTREAM_SHOP_DB", "hunter2");
  const failures = [];
  for (const url of [undefined, secret("unset"), secretRef("shop", "db")])
    failures.push(await project()((s) => s.schema(COLUMNS).load(fromPostgres(url, { table: "a" }))).failure());
  expect(failures).toMatchObject([
    { code: "invalid_option" },
    { code: "missing_secret", remedy: expect.stringContaining("SEGMENTSTREAM_POSTGRES_UNSET") },
    { code: "invalid_secret", remedy: expect.stringContaining("SEGMENTSTREAM_SHOP_DB") },
  ]);
  expect(JSON.stringify(failures)).not.toContain("hunter2");
});
