import { gzipSync } from "node:zlib";
import { t } from "@segmentstream/core";
import { literal, openLocalEngine } from "@segmentstream/warehouse/local";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { jsonScans } from "../../src/files/json/json-scans.js";
import { parseLax } from "../../src/files/json/parse-record.js";
import { ReadSession } from "../../src/files/read-session.js";
import { type FromFilesOptions, fromFiles } from "../../src/files.js";
import { file, project } from "./support.js";

const schema = {
  id: t.int32().notNull(),
  total: t.decimal(38, 20),
  note: t.string(),
  day: t.date(),
  items: t.array(t.struct({ n: t.int32() })),
};
const usual = (id: number, pad: number) =>
  `{"id":${id},"total":1.5,"note":"é","day":"2024-03-14","items":[{"n":1}],"pad":"${"x".repeat(pad)}"}`;

const BAD = [
  "{oops",
  '{"id":1,"no',
  "[1]",
  '{"id":1.5}',
  '{"note":"a"}',
  '{"error":1}',
  '{"id":1,"items":[{"n":"é"}]}',
];
const UNUSUAL = ['{"id":"7"}', '{"ID":8}', '{"id":9,"total":1.00000000000000000001}', '{"id":3,"late":1}', " ", ""];
const USUAL_LOOKING = ['{"id":1,"day":"2024-02-30"}', '{"id":1,"id":2}', '{"id":99999999999}'];

/** 200 usual lines, with others before some of them. */
function textOf(others: readonly (readonly [number, string])[], pad: number, lineEnd = "\n"): string {
  const lines = Array.from({ length: 200 }, (_, id) => [
    ...others.flatMap(([at, line]) => (at === id ? line : [])),
    usual(id, pad),
  ]);
  return lines.flat().join(lineEnd);
}

async function outcome(path: string, options?: FromFilesOptions) {
  const source = project()((s) => s.schema(schema).deadLetters({ max: 100 }).load(fromFiles(path, options)));
  await source.run();
  const letters = (await source.deadLetters()).map(({ raw, origin, column, reason }) =>
    [origin?.replace(/.*, /, ""), raw, column, reason].join(),
  );
  return { rows: await source.rows(), letters: letters.sort(), hasLate: source.logs.join().includes('"late"') };
}

/** Under `nulls`, few values are suspects, so the load starts over and checks every record. */
const CHECK_ALL = { nulls: ["none"] };

describe("JSON Lines with dead letters give what a check of every record would", () => {
  const spread = (lines: string[], seed: number) =>
    fc.sample(fc.nat(199), { seed, numRuns: lines.length }).map((at, index) => [at, lines[index] as string] as const);

  it.each<[string, (readonly [number, string])[], string?]>([
    ["no other line", []],
    ["a broken first line", [[0, "{oops"]]],
    ["bad lines", spread(BAD, 1)],
    ["bad and unusual lines, and CRLF", spread([...BAD, ...UNUSUAL], 2), "\r\n"],
    ["unusual lines at the end", UNUSUAL.map((line) => [199, line])],
    ["bad lines that look usual", spread([...BAD, ...USUAL_LOOKING], 3)],
  ])("with %s", async (_, others, lineEnd) => {
    const checked = await outcome(file("a.jsonl", textOf(others, 0, lineEnd)), CHECK_ALL);
    expect(checked.letters).toHaveLength(others.filter(([, line]) => !UNUSUAL.includes(line)).length);
    expect(await outcome(file("a.jsonl", textOf(others, 6000, lineEnd)))).toEqual(checked);
  });

  it("in another encoding", async () => {
    const utf16 = Buffer.from(`\ufeff${textOf(spread(BAD, 4), 6000)}`, "utf16le");
    const checked = await outcome(file("a.jsonl", textOf(spread(BAD, 4), 0)));
    expect(await outcome(file("a.jsonl.gz", gzipSync(utf16, { level: 0 })))).toEqual(checked);
  });

  it("under mergeOn, a replayed letter yields only to a later row", async () => {
    const others = [
      [50, "{oops"],
      [100, '{"id":99,"note":"late","day":"03/04/2024"}'],
      [100, '{"id":100,"note":"early","day":"03/04/2024"}'],
    ] as const;
    const [path, define] = [file("a.jsonl", textOf(others, 6000)), project()];
    const reading = (options: object) =>
      define((s) => s.schema(schema).mergeOn("id").deadLetters({ max: 10 }).load(fromFiles(path, options)));
    await reading({}).run();
    const source = reading({ dateFormat: "%d/%m/%Y" });
    await source.replay();
    const notes = new Map((await source.rows()).map(({ id, note }) => [id, note]));
    expect([notes.get(99), notes.get(100)]).toEqual(["late", "é"]);
  });
});

it.each([
  ["jsonl", (lines: string[]) => lines.join("\n")],
  ["json", (lines: string[]) => `[${lines.join(",\n")}]`],
])("one walk finds any number of bad records in several %s files", async (format, framed) => {
  const isBroken = (line: string) => format === "json" && parseLax(line) === undefined;
  const bad = [...BAD, ...USUAL_LOOKING].filter((line) => !isBroken(line));
  const lines = Array.from({ length: 3000 }, (_, id) =>
    id % 2 ? usual(id, 0) : (bad[(id / 2) % bad.length] as string),
  );
  const files = ["a", "b"].map((name) => ({ name, path: file(name, framed(lines)), size: 2 ** 20 }));
  const signal = new AbortController().signal;
  const session = new ReadSession({}, { schema, log: console as never, signal, reject() {} });
  const [scan] = await jsonScans(files, "newline_delimited", session).finally(() => session.close());
  const expected = lines.flatMap((raw, index) => (index % 2 ? [] : [[index + 1, raw]]));
  const found = scan?.inputs.map(({ filtered }) => filtered?.malformed.map(({ line, raw }) => [line, raw]));
  expect(found).toEqual([expected, expected]);
});

it("a record is taken for JSON just if DuckDB takes it", async () => {
  const parts = [
    ..."[]{},:-0. ",
    '"a"',
    "1",
    "e5",
    "NaN",
    "inf",
    "Infinity",
    "null",
    '"\\ud800"',
    '"\\\\ud800"',
    '"\\ud83d\\ude00"',
  ];
  const value = fc.array(fc.constantFrom(...parts), { maxLength: 4 });
  const texts = fc.sample(value, { seed: 1, numRuns: 5000 }).map((each) => `{"a":[${each.join("")}]}`);
  const engine = await openLocalEngine();
  const rows = await engine.all(`select json_valid(unnest(${literal(texts)})) as ok`).finally(() => engine.close());
  expect(texts.filter((text, index) => (parseLax(text) !== undefined) !== rows[index]?.ok)).toEqual([]);
});
