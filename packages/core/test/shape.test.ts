import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { pipeline, t } from "../src/index.js";
import { inMemory, scratchFolder, stepError } from "./support.js";

const PAGES = [
  [
    {
      id: 2n ** 63n - 1n,
      lines: [
        { sku: "a", qty: 2 },
        { sku: "b", qty: 1 },
      ],
    },
  ],
  [],
  [{ id: 7, lines: [{ sku: "a", qty: 1.5 }] }],
];

it("unnests raw records exactly, joins an input, binds values, and leaves what does not fit to the dead letters", async () => {
  const place = inMemory();
  const built = pipeline()
    .params({ note: t.string() })
    .source("skus", (s) =>
      s.schema({ sku: t.string(), price: t.decimal(9, 2) }).rows(() => [{ sku: "a", price: "1.10" }]),
    )
    .source("lines", (s) =>
      s
        .from("skus")
        .schema({ id: t.int64(), qty: t.int32(), price: t.decimal(9, 2), note: t.string() })
        .deadLetters()
        .shape(`select record ->> 'id' as id, line ->> 'qty' as qty, price, $note as note
          from records, unnest(json_extract(record, '$.lines[*]')) as lines(line) join skus on sku = (line ->> 'sku')`)
        .rows(() => PAGES),
    );
  const note = "'; drop table skus; --";
  await built.run({ ...place, params: { note } });
  expect(await built.read("lines", place)).toEqual([{ id: 2n ** 63n - 1n, qty: 2, price: "1.10", note }]);
  expect(await built.listDeadLetters(place)).toMatchObject([{ column: "qty", reason: '"1.5" is not a whole number' }]);
  expect((await built.status({ ...place, params: { note: "other" } })).assets[1]?.reasons).toMatchObject([
    { reason: 'the parameter "note" changed' },
  ]);
});

it.each([
  ["page", [1n, 1n]],
  ["run", [2n]],
] as const)("sees a %s at a time", async (mode, counts) => {
  const place = inMemory();
  const built = pipeline().source("s", (s) =>
    s
      .schema({ n: t.int64() })
      .shape("select count(*) as n from records", { mode })
      .rows(() => PAGES),
  );
  await built.run(place);
  expect((await built.read("s", place)).map(({ n }) => n)).toEqual(counts);
});

it("cannot touch files or settings, and its mistakes are named as its own", async () => {
  const file = join(scratchFolder(), "other.csv");
  writeFileSync(file, "n\n1\n");
  const shaped = (text: string) =>
    pipeline().source("s", (s) =>
      s
        .schema({ n: t.int64() })
        .shape(text)
        .rows(() => PAGES),
    );
  for (const text of [
    `from read_csv('${file}')`,
    `copy records to '${file}'`,
    "set enable_external_access = true",
    "select nope from records",
  ]) {
    expect((await stepError(shaped(text).run(inMemory()))).message).toContain('Source "s": Its shape: ');
  }
  expect(["select $nope", "select 1; select 2"].map((text) => shaped(text).validate()[0]?.code)).toEqual([
    "unknown_value",
    "invalid_sql",
  ]);
});
