import { join } from "node:path";
import { t } from "@segmentstream/core";
import { describe, expect, test } from "vitest";
import { type FromFilesOptions, fromFiles, toFiles } from "../../src/files.js";
import { discover, discoverAndLoad } from "../discover/support.js";
import { errorOf, exportRows } from "../to-files/support.js";
import { type Cell, formula, workbook, zip } from "./packed.js";
import { failureOf, file, folder, load, parquet, project, rowsOf, source } from "./support.js";

const book = async (...args: Parameters<typeof workbook>) => file("a.xlsx", await workbook(...args));
const schema = { id: t.int32(), total: t.decimal(18, 2) };
const HEADER = ["ID", "Total"];
const pairs = (rows: Record<string, unknown>[]) => rows.map((row) => Object.values(row).join(" "));

/** What each cell gives in a column of strings. */
async function expectTexts(cases: [Cell, string | null][], settings?: string): Promise<void> {
  const path = await book({ S: [["id", "text"], ...cases.map(([cell], at) => [at, cell])] }, settings);
  const rows = await rowsOf(path, { id: t.int32(), text: t.string() }, { currency: ["$", "USD"] });
  expect(rows.map(({ text }) => text)).toEqual(cases.map(([, text]) => text));
}

describe("cells", () => {
  test("a number loses its float's noise and nothing else", () =>
    expectTexts([
      [{ stored: "0.30000000000000004" }, "0.3"],
      [{ stored: "1.1000000000000001" }, "1.1"],
      [{ stored: "2.9999999999999996" }, "3"],
      [{ stored: "7.0000000000000007E-2", format: "0%" }, "0.07"],
      [{ stored: "5.999999999994543E-2", format: '"$"#,##0.00;[Red]\\-0.00' }, "0.06"],
      [{ stored: "1.1368683772161603E-13", format: 4 }, "0"],
      [{ stored: "1234567890123.4502", format: 4 }, "1234567890123.45"],
      [{ stored: "1.005", format: 4 }, "1.005"],
      [{ stored: "0.33333333333333331", format: 4 }, "0.3333333333333333"],
      [{ stored: "9007199254740993" }, "9007199254740993"],
      [{ stored: "12345678901234567.89" }, "12345678901234567.89"],
      [{ stored: "1.23457E+15" }, "1234570000000000"],
      [{ stored: 1234, format: "00000" }, "01234"],
      [{ stored: 5, format: '0 "days"' }, "5"],
      [{ stored: 5, format: "[$USD-409] 0.0\\h" }, "5"],
    ]));

  test("a date or a time is known by its format", () =>
    expectTexts([
      [{ stored: 45365, format: 14 }, "2024-03-14"],
      [{ stored: 45365, format: "[$-F800]mmm\\ yy" }, "2024-03-14"],
      [{ stored: 45365.5, format: 14 }, "2024-03-14 12:00:00"],
      [{ stored: "45365.395833333328", format: 22 }, "2024-03-14 09:30:00"],
      [{ stored: "45365.999999999993", format: 22 }, "2024-03-15 00:00:00"],
      [{ stored: 0.3958347222222222, format: "h:mm AM/PM" }, "09:30:00.120"],
      [{ stored: 1.5, format: "[h]:mm" }, "36:00:00"],
      [{ stored: 59, format: 14 }, "1900-02-28"],
      [{ stored: 60, format: 14 }, "60"],
      [{ stored: 61, format: 14 }, "1900-03-01"],
      [{ xml: 't="d"><v>2024-03-14T09:30:00</v>' }, "2024-03-14T09:30:00"],
    ]));

  test("a number with no format is a date among dates, and not under a date or far from them", async () => {
    const day = (stored: number) => ({ stored, format: 14 });
    const path = await book({
      S: [
        [2024],
        ["From", day(45292)],
        ["To", day(45322)],
        [],
        ["day", "pay", "at", "odd"],
        [45293, 45000, { stored: 45292.5, format: 22 }, day(45292)],
        [day(45292), 46000, 45293.25, 7],
      ],
    });
    const texts = { day: t.date(), pay: t.int32(), at: t.localTimestamp(), odd: t.string() };
    expect(pairs(await rowsOf(path, texts))).toEqual([
      "2024-01-02 45000 2024-01-01T12:00:00.000000 2024-01-01",
      "2024-01-01 46000 2024-01-02T06:00:00.000000 7",
    ]);
    for (const pay of [t.date(), t.timestamp(), t.localTimestamp()])
      expect((await failureOf(path, { ...texts, pay }, { timezone: "UTC" })).message).toContain('B6, column "pay"');
    const pivot = await book({
      S: [
        ["who", day(45292)],
        ["a", 45000],
        ["b", 46000],
      ],
    });
    expect(pairs((await discoverAndLoad(pivot)).rows)).toEqual(["a 45000", "b 46000"]);
  });

  test("days may count from 1904", () =>
    expectTexts(
      [
        [{ stored: 43903, format: 14 }, "2024-03-14"],
        [{ stored: 0, format: 14 }, "1904-01-01"],
      ],
      '<workbookPr date1904="1"/>',
    ));

  test("text is kept as it is, however it is stored", () =>
    expectTexts([
      [' a, "b";\nc & <d> ', ' a, "b";\nc & <d> '],
      ["a_x000D_b_x005F_x000D_", "a\rb_x000D_"],
      ["#N/A", "#N/A"],
      [{ xml: 't="inlineStr"><is><r><t>a</t></r> <r><t><![CDATA[&amp;]]></t></r><rPh><t>x</t></rPh></is>' }, "a&amp;"],
      [{ xml: 't="b"><v>1</v>' }, "true"],
      [formula("sum", "str"), "sum"],
      [formula("", "str"), null],
      [formula("0"), "0"],
      [null, null],
    ]));

  test("formats of several currencies in a column are refused, unless a column or the option names them", async () => {
    const bookOf = (...formats: string[]) =>
      book({ S: [[...HEADER, "Currency"], ...formats.map((format) => [1, { stored: 1, format }, "any"])] });
    expect(await rowsOf(await bookOf('"$"0.00', "[$$-409]0.00;[RED]0.00", "[$-407]0.00_€"), schema)).toHaveLength(3);
    const mixed = await bookOf('"$"0.00', "0.00 [$€-407]");
    expect((await failureOf(mixed, schema)).message).toContain(
      'column "total": it is formatted in the currencies "$", "€"',
    );
    expect(await rowsOf(mixed, schema, { currency: ["$", "€"] })).toHaveLength(2);
    expect(await rowsOf(mixed, { ...schema, currency: t.string() })).toHaveLength(2);
  });

  test("the options for text leave number cells and date cells as they are", async () => {
    const rows = [
      ["größe", "day"],
      [1.234, { stored: 45355, format: 22 }],
      ["1.234,5", "04.03.2024"],
    ];
    const [path, columns] = [await book({ S: rows }), { größe: t.decimal(9, 3), day: t.date() }];
    const options = { thousands: ".", dateFormat: "%d.%m.%Y", encoding: "windows-1252" } as const;
    expect(pairs(await rowsOf(path, columns, options))).toEqual(["1.234 2024-03-04", "1234.500 2024-03-04"]);
    expect((await failureOf(path, columns, { dateFormat: "%Y-%d-%m" })).message).toContain("would swap");
  });
});

describe("a cell with no value to read", () => {
  const texts = { id: t.int32(), total: t.string() };

  test("an error is refused in any column that is read, unless nulls lists it", async () => {
    const path = await book({ Q1: [["Two\nlines"], [], [null, ...HEADER], [null, 1, formula("#DIV/0!", "e")]] });
    const { message, subject } = await failureOf(path, texts);
    expect(message).toContain('a.xlsx, sheet "Q1", cell C4, column "total": "#DIV/0!" is an error');
    expect(subject).toMatchObject({ file: path, sheet: "Q1", cell: "C4", line: 4 });
    expect(await rowsOf(path, schema, { nulls: ["#DIV/0!"] })).toEqual([{ id: 1, total: null }]);
    expect(await rowsOf(path, { id: t.int32() })).toEqual([{ id: 1 }]);
  });

  test("a formula that was never calculated is neither null nor 0", async () => {
    const withTotals = (settings: string, ...totals: Cell[]) =>
      book({ S: [HEADER, ...totals.map((total, at) => [at, total])] }, settings);
    const onLoad = '<calcPr fullCalcOnLoad="1"/>';
    for (const path of [withTotals("", formula()), withTotals("", formula("")), withTotals(onLoad, formula("0"))])
      expect((await failureOf(await path, texts)).message).toMatch(/cell B2.*a formula whose value is not stored/);
    const calculated = await withTotals(onLoad, formula("0"), formula("2"));
    expect(pairs(await rowsOf(calculated, schema))).toEqual(["0 0.00", "1 2.00"]);
  });

  test("merged rows are refused until they are to be null or filled", async () => {
    const rows = [["Report"], ["region", "id"], ["North", 1], [null, 2], [null, 3]];
    const [path, columns] = [
      await book({ S: { rows, merges: ["A1:B1", "A3:A4"] } }),
      { region: t.string(), id: t.int32() },
    ];
    expect((await failureOf(path, columns)).message).toContain("A3:A4");
    expect(pairs(await rowsOf(path, columns, { fillMerged: false }))).toEqual(["North 1", " 2", " 3"]);
    const filled = await load(path, columns, { fillMerged: true });
    expect([pairs(filled.rows), filled.logs]).toEqual([["North 1", "North 2", " 3"], []]);
  });

  test("discover fills merged labels, and never a merged amount", async () => {
    const merged = (range: string, second: Cell[]) =>
      book({ S: { rows: [["id", "region", "total"], [1, "North", 5], second], merges: [range] } });
    expect(pairs((await discoverAndLoad(await merged("B2:B3", [2, null, 7]))).rows)).toEqual([
      "1 North 5",
      "2 North 7",
    ]);
    expect(pairs((await discoverAndLoad(await merged("C2:C3", [2, "South", null]))).rows)).toEqual([
      "1 North 5",
      "2 South ",
    ]);
  });
});

describe("rows", () => {
  const computed = (text: string, stored: number): Cell => ({ xml: `><f>${text}</f><v>${stored}</v>` });

  test("whose formulas add up their column, or follow from such a sum, are totals", async () => {
    const rows = [
      ["a", 1],
      ["b", 2],
      ["Spend", computed("SUM(B2:B3)", 3)],
      ["c", 7],
      ["VAT", computed("$B$4*2", 6)],
    ];
    const path = await book({ S: [["name", "total"], ...rows] });
    expect((await failureOf(path, { name: t.string() })).message).toContain("row 4");
    expect(pairs((await discoverAndLoad(path)).rows)).toEqual(["a 1", "b 2", "c 7"]);
  });

  test("with a running sum, or that follow from the row above, are data", async () => {
    const rows = [
      ["a", 1, computed("SUM(B$2:B2)", 1)],
      ["b", computed("B2*4", 4), computed("SUM(C2,B3)", 5)],
    ];
    expect(await rowsOf(await book({ S: [["name", "n", "so_far"], ...rows] }), { name: t.string() })).toHaveLength(2);
  });

  test("follow the rules of CSV for totals", async () => {
    const path = await book({ S: [["Sales"], ["name", "total"], ["a", 1], ["b", 2], ["Total", formula("3")]] });
    const { message } = await failureOf(path, { name: t.string(), total: t.int32() });
    expect(message).toContain('sheet "S", row 5');
    expect(pairs((await discoverAndLoad(path)).rows)).toEqual(["a 1", "b 2"]);
  });

  test("of notes or of group names above the header are not taken for it", async () => {
    const rows = [["Report"], ["Details", null, "Values"], ["id", "name", "total"], [1, "a", 2]];
    const path = await book({ S: { rows, merges: ["A2:B2"] } });
    expect((await discoverAndLoad(path)).rows).toEqual([{ id: 1n, name: "a", total: 2n }]);
    const unnamed = await book({
      S: [
        ["id", null, "total"],
        [1, "a", 2],
        [2, "b", 3],
      ],
    });
    expect((await discoverAndLoad(unnamed)).rows).toMatchObject([{ total: 2n }, { total: 3n }]);
  });

  test("may be short, and a late one wide", async () => {
    const rows: Cell[][] = [HEADER, ...Array.from({ length: 3000 }, (_, at) => [at]), [7, 7.5, null, "a note"]];
    const loaded = await rowsOf(await book({ S: rows }), schema);
    expect([loaded.length, loaded.at(-1)]).toEqual([3001, { id: 7, total: "7.50" }]);
  });

  test("become dead letters that name their cells, and are replayed only as they were meant", async () => {
    const rows = [
      ["id", "total", "note"],
      [1, 1.234, "a\nb"],
      ["x", 1.234],
      [3, 3, formula("#REF!", "e")],
    ];
    const [path, warehouse] = [await book({ S: rows }), project()];
    const source = (options?: FromFilesOptions) =>
      warehouse((s) =>
        s
          .schema({ id: t.int32(), total: t.decimal(9, 3), note: t.string() })
          .deadLetters()
          .load(fromFiles(path, options)),
      );
    await source().run();
    const origins = (await source().deadLetters()).map(({ origin }) => origin.replace(/.*xlsx, /, ""));
    expect(origins).toEqual(['sheet "S", cell A3', 'sheet "S", cell C4']);
    await source({ nulls: ["x"], thousands: "." }).replay();
    expect(await source().deadLetters()).toHaveLength(2);
    await source({ nulls: ["x"] }).replay();
    expect(pairs(await source().rows())).toEqual(["1 1.234 a\nb", " 1.234 "]);
  });
});

describe("sheets", () => {
  const [january, february] = [
    [HEADER, [1, 1.5]],
    [HEADER, [2, 2.5]],
  ];
  const hidden = { rows: [HEADER, [9, 9]], state: "hidden" };

  test("the one with the declared header is read", async () => {
    const { rows, logs } = await load(
      await book({ Old: hidden, Notes: [["Read me"]], Data: january, Blank: [] }),
      schema,
    );
    expect([pairs(rows), logs]).toEqual([["1 1.50"], []]);
  });

  test("several with that header must be chosen among", async () => {
    const path = await book({ Old: hidden, "Jan (1)": january, Feb: february, Blank: [] });
    expect(await failureOf(path, schema)).toMatchObject({ code: "ambiguous_file", subject: { option: "sheet" } });
    expect(pairs(await rowsOf(path, schema, { sheet: "*" }))).toEqual(["1 1.50", "2 2.50"]);
    expect(pairs(await rowsOf(path, schema, { sheet: "Old" }))).toEqual(["9 9.00"]);
    expect((await failureOf(path, schema, { sheet: "Fbe" })).message).toContain('It has "Old", "Jan (1)", "Feb"');
  });

  test("discover takes the first table, names the others and proposes nulls for errors", async () => {
    const path = await book({ Cover: [["Report"]], Jan: [...january, [3, formula("#N/A", "e")]], Feb: february });
    const { options, rows, notes } = await discoverAndLoad(path);
    expect([options, pairs(rows)]).toEqual([{ sheet: "Jan", nulls: ["#N/A"] }, ["1 1.50", "3 "]]);
    expect(notes).toMatch(/"Cover".*"Feb"/);
  });

  test("discover passes over a cover, known by its name or by its facts, and over no other table", async () => {
    const facts = [
      ["Report", "Sales"],
      ["Author", "Al"],
      ["Rows", 1],
    ];
    const names = [
      ["id", "name"],
      [1, "Al"],
    ];
    const books: [Parameters<typeof workbook>[0], string][] = [
      [{ Sheet1: facts, Data: january }, "Data"],
      [
        {
          Contents: [
            ["No", "Sheet", "About"],
            [1, "Data", "Sales"],
          ],
          Data: facts,
        },
        "Data",
      ],
      [{ Names: names, Data: [...january, [2, 2]] }, "Names"],
      [{ Notes: january, Other: [["Read me"]] }, "Notes"],
    ];
    for (const [sheets, sheet] of books) expect((await discover(await book(sheets))).options.sheet).toBe(sheet);
  });

  test("a source with no schema reads the only table beside a cover, and does not choose among several", async () => {
    const inferring = (path: string) => project()((s) => s.load(fromFiles(path)));
    const covered = inferring(await book({ Info: february, Jan: january }));
    await covered.run();
    expect(pairs(await covered.rows())).toEqual(["1 1.50"]);
    await expect(inferring(await book({ Jan: january, Feb: february })).run()).rejects.toThrow("all have a table");
  });

  test("columns are inferred from the cells that are no errors", async () => {
    const rows = [
      ["Sales"],
      [],
      [...HEADER, "Day"],
      [1, { stored: "0.30000000000000004" }, { stored: 45365, format: 14 }],
    ];
    const path = await book({ S: [...rows, [2, formula("#DIV/0!", "e")]] });
    const source = project()((s) => s.deadLetters().load(fromFiles(path)));
    await source.run();
    expect(await source.rows()).toEqual([{ id: 1n, total: "0.30", day: "2024-03-14" }]);
    expect(await source.deadLetters()).toHaveLength(1);
  });
});

test("what is no workbook is refused as what it is", async () => {
  const compound = Buffer.from("d0cf11e0a1b11ae1".padEnd(1024, "0"), "hex");
  const cases: [string, string][] = [
    [file("a.xls", compound), ".xls format"],
    [file("a.xlsx", compound), "encrypted with a password"],
    [file("a.xlsx", await zip({ "a.csv": "id" })), "not an .xlsx workbook"],
    [file("a.xlsx", (await workbook({ S: [HEADER] })).subarray(0, 500)), "cannot be read"],
    [await book({ S: [HEADER, [{ xml: 't="s"><v>9</v>' }]] }), "A2 refers to a text"],
    [await book({ S: [HEADER, [{ xml: "><v>1" }]] }), "cannot be read"],
  ];
  for (const [path, why] of cases) expect((await failureOf(path, schema)).message).toContain(why);
});

test("a shared string counts towards the limit each time that it is used", async () => {
  const rows = [["x".repeat(30_000)], ...Array.from({ length: 100 }, () => [{ xml: 't="s"><v>0</v>' }])];
  expect((await failureOf(await book({ S: rows }), schema, { maxUnpackedBytes: 1e6 })).code).toBe("limit_exceeded");
});

describe("a workbook that is exported", () => {
  test("loads again with every value", async () => {
    const columns = {
      text: t.string(),
      whole: t.int64(),
      money: t.decimal(30, 2),
      float: t.float64(),
      flag: t.boolean(),
      day: t.date(),
      at: t.timestamp(),
      local: t.localTimestamp(),
      time: t.time(),
    };
    const rows = [
      [
        "=1+1",
        5n,
        "19.99",
        1 / 3,
        true,
        "2024-02-29",
        "2024-03-14T00:00:00.000000Z",
        "2024-03-14T09:30:00.120000",
        "23:59:59.999000",
      ],
      [
        " _x000D_\r\n\u0001<&😀",
        2n ** 63n - 1n,
        "1234567890123456789.01",
        -1e300,
        false,
        "1899-12-31",
        "2024-03-14T09:30:00.000001Z",
        "9999-12-31T23:59:59.000000",
        "00:00:00.000000",
      ],
      ["", null, null, Number.NaN, null, null, null, null, null],
    ].map((values) => Object.fromEntries(Object.keys(columns).map((name, at) => [name, values[at]])));
    const [xlsx, parquet] = [join(folder(), "a.xlsx"), join(folder(), "a.parquet")];
    for (const path of [xlsx, parquet]) await exportRows(columns, rows, toFiles(path));
    expect(await rowsOf(xlsx, columns)).toEqual(await rowsOf(parquet, columns));
  });

  test("refuses more rows than a sheet takes", async () => {
    const path = await parquet("select 1 as id from range(1048576)");
    const big = source(path, { id: t.int32() }).export("out", (e) =>
      e.from("rows").write(toFiles(join(folder(), "a.xlsx"))),
    );
    expect((await errorOf(big.run({ stateDir: folder() }))).message).toContain("takes 1,048,575 rows");
  });

  test("refuses a text that no cell holds", async () => {
    const run = exportRows({ text: t.string() }, [{ text: "😀".repeat(16_384) }], toFiles(join(folder(), "a.xlsx")));
    expect(await errorOf(run)).toMatchObject({ code: "limit_exceeded", subject: { column: "text" } });
  });
});
