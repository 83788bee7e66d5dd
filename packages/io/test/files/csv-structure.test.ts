import { type Schema, t } from "@segmentstream/core";
import { describe, expect, it } from "vitest";
import { type FromFilesOptions, fromFiles } from "../../src/files.js";
import { discover, discoverAndLoad } from "../discover/support.js";
import { failureOf, file, folder, load, project, rowsOf } from "./support.js";

const csv = (text: string) => file("a.csv", text);
const valuesOf = (rows: readonly object[]) => rows.map((row) => Object.values(row).join());
const asText = (...names: string[]): Schema => Object.fromEntries(names.map((name) => [name, t.string()]));
const firstCells = async (text: string, options?: FromFilesOptions) =>
  valuesOf(await rowsOf(csv(text), asText("k"), options));
const inferring = (path: string, options?: FromFilesOptions) => project()((s) => s.load(fromFiles(path, options)));
const keeping = (path: string, schema: Schema, options?: FromFilesOptions) =>
  project()((s) => s.schema(schema).deadLetters().load(fromFiles(path, options)));
const many = (count: number, row: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => `${row(index)}\n`).join("");

describe("a row of totals", () => {
  it.each<[string, string, number]>([
    ["is the sum", "k,n\na,10.00\nb,5.00\nTotal,15.00", 4],
    ["has no label", "k,n\na,10.00\nb,5.00\n,15.00", 4],
    [
      "comes first, after its period",
      'from,k,n,rate\n2024-05-01,,"1,500",0.3\n2024-05-01,a,1000,0.4\n2024-05-01,b,500,0.1',
      2,
    ],
    ["is labelled, and not the sum", "k,c,n\na,x,1\nb,y,2\nTotal: Campaigns, --,70\nTotal: Account,,90", 4],
    ["has its label past the last cell", "k,n\n,13,Grand total\na,7\nb,5", 2],
    ["has its label among dates", "day,k,n\n2024-05-01,a,1\n2024-05-02,b,2\nTOTAL,,9", 4],
    ["is short", "k,c,n\na,x,1\nb,y,2\nAccount Total,9", 4],
    ["ends each group", "g,k,n\nx,a,4\nx Total,,4\ny,b,2\ny Total,,2\nGrand Total,,6", 3],
    ["has no label, in a report of the top rows", '# Pages\nk,n\na,"1,200"\nb,300\n,"9,100"', 5],
    ["is in German", "k;n\na;1.000,50\nb;2,25\nSumme;1.002,75", 4],
    ["is rounded by itself", "k,n\na,$10.33\nb,$20.33\nTotal,$30.67", 4],
  ])("that %s is refused, or skipped", async (_, text, line) => {
    const error = await failureOf(csv(text), asText("k"));
    expect(error).toMatchObject({ code: "not_data", subject: { line, option: "totals" } });
    expect(await firstCells(text, { totals: "skip" })).toEqual(["a", "b"]);
  });

  it.each([
    "k,n\nShell,10\nBP,5\nTotal,7",
    "k,n\nShell,10\nTotal,30\nBP,5",
    "k,c,n\nShell,UK,10\nTotal Energies,,20",
    "id,k,n\n1,Shell,10\n2,BP,5\n3,Total,7",
    "k,n\na,1\nb,2\n,3",
    "k,c,n\nAnn,x,10\nCy,y,5\nBob,,15",
    "k,c\nTotal,fuel\nSubtotal,word",
  ])("is not seen in %j", async (text) => {
    for (const totals of [undefined, "skip"] as const)
      expect(await firstCells(text, { totals })).toHaveLength(text.split("\n").length - 1);
  });

  it.each(["", ",42.75\n", "Total,42.75\n"])("with no label is found below each group, before %j", async (end) => {
    const text = `k,n\na,10.00\nb,5.50\n,15.50\nc,7.25\n,7.25\nd,12.00\ne,8.00\n,20.00\n${end}`;
    expect((await failureOf(csv(text), asText("k"))).message).toMatch(/line 4: .* as are lines 6, 9/);
    expect(await firstCells(text, { totals: "skip" })).toEqual(["a", "b", "c", "d", "e"]);
  });

  it("is named with the others, also if dead letters are kept, and loads if it is to be kept", async () => {
    const text = "k,n\na,1\nTotal: Search,5\nTotal: Account,6\n";
    expect((await keeping(csv(text), asText("k", "n")).failure()).message).toMatch(/line 3: .* as is line 4/);
    expect(await firstCells(text, { totals: "keep" })).toHaveLength(3);
  });

  it.each(["Total", ""])("called %j that is more than the sum is refused until it is kept or skipped", async (name) => {
    const text = `k,n\na,10\nb,5\n${name},20\n`;
    expect(await failureOf(csv(text), asText("k", "n"))).toMatchObject({ code: "not_data", subject: { line: 4 } });
    expect(await firstCells(text, { totals: "keep" })).toHaveLength(3);
    expect(await firstCells(text, { totals: "skip" })).toEqual(["a", "b"]);
  });

  it.each([",20000\n", '"Total","20000"', ",20000\n\n\n"])("such as %j is found below many rows", async (last) => {
    const path = csv(`k,n\n${many(10_000, (index) => `"r${index}",2`)}${last}`);
    expect((await inferring(path).failure()).subject).toMatchObject({ line: 10_002, option: "totals" });
    expect(await rowsOf(path, { k: t.string(), n: t.int32() }, { totals: "skip" })).toHaveLength(10_000);
  });

  it("has no say in the types that are inferred or proposed", async () => {
    const path = csv(
      'Spend\n"May 1, 2024"\nday,id,cost\n2024-05-01,1,1.50\n2024-05-02,2,2.00\nTotal: Account, --,9.00\n',
    );
    const source = inferring(path, { totals: "skip" });
    await source.run();
    const found = await discoverAndLoad(path);
    expect(found).toMatchObject({ options: { totals: "skip" }, notes: expect.stringContaining("line 6") });
    for (const rows of [await source.rows(), found.rows])
      expect(rows).toEqual([
        { day: "2024-05-01", id: 1n, cost: "1.50" },
        { day: "2024-05-02", id: 2n, cost: "2.00" },
      ]);
  });
});

describe("a repeated header", () => {
  it.each(["k,city", '\ufeff"k","city"', "K,City"])("such as %j is refused, skipped or kept", async (again) => {
    const text = `k,city\n${many(50, () => "Ann,Rome")}${again}\nBob,Oslo\n`;
    const error = await failureOf(csv(text), asText("k"));
    expect(error).toMatchObject({ code: "not_data", subject: { line: 52, option: "repeatedHeaders" } });
    expect(await discoverAndLoad(csv(text))).toMatchObject({
      options: { repeatedHeaders: "skip" },
      rows: { length: 51 },
    });
    expect(await firstCells(text, { repeatedHeaders: "keep" })).toHaveLength(52);
  });

  it("is not seen in a row that has one of its names", async () => {
    expect(await firstCells("k,city\nk,Rome\n")).toEqual(["k"]);
    expect(await firstCells("k\na\nk\n")).toEqual(["a", "k"]);
  });

  it("below comments may begin another table", async () => {
    const text = "# May\nk,n\na,1\n\n# April\nk,n\nb,2\n";
    expect((await failureOf(csv(text), asText("k"))).subject).toMatchObject({ line: 6, option: "table" });
    expect(await firstCells(text, { table: 1 })).toEqual(["a"]);
    expect(await firstCells(text, { table: 2 })).toEqual(["b"]);
    expect(await firstCells(text, { repeatedHeaders: "skip" })).toEqual(["a", "b"]);
  });
});

describe("of several tables", () => {
  const users = { day: t.int32(), users: t.int32() };
  const report = `# Shop, all users\nDay,Users\n${many(150, (day) => `${day},1`)}\n# None\nCountry,Visits\n\n# From: May\nDay,Seconds\n0,100\n\n# Pages\nPage,Views,Exits\n/,5,1\n`;

  it("the one with the declared header is read, wherever it is", async () => {
    const { rows, logs } = await load(csv(report), users);
    expect([rows.length, logs]).toEqual([150, [expect.stringContaining("line 155: another table")]]);
    expect(valuesOf(await rowsOf(csv(report), { day: t.int32(), seconds: t.int32() }))).toEqual(["0,100"]);
    expect(await rowsOf(csv(report), asText("country", "visits"))).toEqual([]);
  });

  it("discover and a source with no schema take the first, or the one that is named", async () => {
    const { options, rows, notes } = await discoverAndLoad(csv(report));
    expect([options, rows.length]).toEqual([{ table: 1 }, 150]);
    expect(notes).toMatch(/Table 2.*"Country".*Table 3, at line 158.*"Seconds".*Table 4.*"Page"/s);
    expect((await discoverAndLoad(csv(report), { table: 4 })).rows).toEqual([{ page: "/", views: 5n, exits: 1n }]);
    const source = inferring(csv(report), { table: 3 });
    await source.run();
    expect(await source.rows()).toEqual([{ day: 0n, seconds: 100n }]);
    await expect(discover(csv(report), { table: 5 })).rejects.toThrow("no table 5, but 4 tables");
  });

  it.each([
    "\n# More\nDay,Seconds\n0,100\n",
    "\nDay,Seconds\n0,100\n",
    "\nTime spent\nDay,Seconds,Hits\n0,100,1\n",
    ",\nTime spent,\nUsers,Day\n0,100\n",
  ])("no row or dead letter comes from %j", async (other) => {
    const source = keeping(csv(`Day,Users\n0,3\n1,4\n${other}`), users);
    await source.run();
    expect([valuesOf(await source.rows()), await source.deadLetters()]).toEqual([["0,3", "1,4"], []]);
  });

  it("one that may as well be a bad row is refused, until the option table says", async () => {
    const path = csv("Day,Users\n0,3\n1,4\n\nHour,Hits\n0,100\n");
    expect(await keeping(path, users).failure()).toMatchObject({
      code: "not_data",
      subject: { line: 5, option: "table" },
    });
    expect(await rowsOf(path, users, { table: 1 })).toHaveLength(2);
    expect(await rowsOf(path, asText("day"), { table: "only" })).toHaveLength(4);
  });

  it.each([
    "Region,Visits\nEast,400.00\n",
    "region,visits\neast,400\n",
    "k,visits\neast,4.00\n",
    "\nRegion,2024\nEast,400\n",
    "\nRegion,2024-05-31\nEast,400\n",
  ])("%j is refused with dead letters, and discover asks about it", async (other) => {
    const path = csv(`k,Amount\n${many(30, () => "a,$1.50")}${other}`);
    const subject = { line: other.startsWith("\n") ? 33 : 32, option: "table" };
    expect((await keeping(path, asText("k")).failure()).subject).toMatchObject(subject);
    await expect(discover(path)).rejects.toMatchObject({ subject, remedy: expect.stringContaining("--table 1") });
    expect(await rowsOf(path, asText("k"), { table: 1 })).toHaveLength(30);
  });

  it("a bad row or a stray blank line begins none", async () => {
    const rows = "a,1.50\nb,2.50\nc,oops\n\nd,3.50\nEve,Pending\nf,4.50\nGus,N/A\nh,5.50\n\ni,1800\nj,2024\nk,6\n";
    const source = keeping(csv(`Name,Amount\n${rows}`), { name: t.string(), amount: t.decimal(9, 2) });
    await source.run();
    expect([(await source.rows()).length, (await source.deadLetters()).length]).toEqual([8, 3]);
  });

  it("words below a header and a comment are not lost as another table's", async () => {
    const text = "k,city\n\n# Italy\nAnn,Rome\nBob,Pisa\n";
    expect((await failureOf(csv(text), asText("k"))).subject).toMatchObject({ line: 4, option: "table" });
    expect(await firstCells(text, { table: "only" })).toEqual(["Ann", "Bob"]);
  });

  it("one with the same years for names is not joined to the first", async () => {
    const { rows } = await discoverAndLoad(csv("k,2023,2024\na,1,2\nb,3,5\n\nitem,2023,2024\nc,7,9\n"));
    expect(valuesOf(rows)).toEqual(["a,1,2", "b,3,5"]);
  });

  it("a comma between tabs is no separator", async () => {
    const facts = "Summary\nStart\t1/7/22, 10:02\nEnd\t1/7/22, 10:17\n";
    const { rows } = await discoverAndLoad(
      csv(`${facts}\nPeople\nk\tjoined\tn\na\t1/7/22, 10:03\t5\nb\t1/7/22, 10:04\t6\n`),
    );
    expect(rows.map(({ k }) => k)).toEqual(["a", "b"]);
  });

  it("discover asks whether a section with the same header is more of the data", async () => {
    const path = csv("k,n\na,1\nb,2\n\nCard ending 1234\nk,n\nc,4\n");
    await expect(discover(path)).rejects.toMatchObject({ subject: { line: 6, option: "repeatedHeaders" } });
    expect((await discoverAndLoad(path, { repeatedHeaders: "skip" })).rows).toHaveLength(3);
    expect((await discoverAndLoad(path, { table: 1 })).rows).toHaveLength(2);
  });

  it("blank lines and comments alone end none", async () => {
    const text = "k,n\n\na,1\n\n# checked\nb,2\n# of users,3\n#1001,4\n\nc,n/a\n\nd,5\n# end\n";
    expect(await firstCells(text)).toEqual(["a", "b", "# of users", "#1001", "c", "d"]);
  });
});

describe("notes", () => {
  it("that are skipped below one file's table do not cut the next file short", async () => {
    const { options } = await discover(csv("k,n\na,1\nb,2\n\nMade by Acme\n"));
    const next = csv("k,n\na,1\n\nk,n\nb,2\n\nMade by Acme\n");
    expect((await failureOf(next, asText("k"), options)).subject).toMatchObject({ line: 4, option: "repeatedHeaders" });
  });

  it("are found below a table that has headings", async () => {
    const text = "k,c,n\nAnn,,\n,x,1\n,y,2\n\nAccrual basis as of today,,\n";
    expect(valuesOf((await discoverAndLoad(csv(text))).rows)).toEqual(["Ann,,", ",x,1", ",y,2"]);
  });

  it.each<[string, FromFilesOptions]>([
    ['k,c,n\na,x,1\nb,y,2\n\n"© 2024, Acme. All rights reserved."\nDownloaded today\n', { notes: "skip" }],
    ["k,c,n\na,x,1\nb,y,2\n,,\nAll figures are provisional,,\n", { notes: "skip" }],
    ['k,c,n\na,x,1\nb,y,2\n_____\nFootnotes:\n1,Estimated\n2,"Revised "in" May"\n\nsource\n', { notes: "skip" }],
    ["k,c,n\na,x,1\nb,y,2\n,,\nCheck,the figures of last year,\n", { notes: "skip" }],
    ["k,c,n\na,x,1\n,card ending 1234\nb,y,2\n", { notes: "skip" }],
    ["k,c,n\nPending payments\na,x,1\nPosted payments\nb,y,2\nEnd of report\n", { notes: "skip" }],
  ])("in %j are refused, and discover leaves them out", async (text, options) => {
    expect((await failureOf(csv(text), asText("k"))).subject.option).toBe(Object.keys(options)[0]);
    const found = await discoverAndLoad(csv(text));
    expect([found.options, valuesOf(found.rows)]).toEqual([options, ["a,x,1", "b,y,2"]]);
  });

  it("in a row of units are refused, skipped or kept, but a row with one stray word is data", async () => {
    const text = "k,mass,cost\n,kg,EUR\na,1,2\nb,3,4\nc,5,6\n";
    expect((await inferring(csv(text)).failure()).subject).toMatchObject({ line: 2, option: "notes" });
    expect((await discoverAndLoad(csv(text))).rows[0]).toEqual({ k: "a", mass: 1n, cost: 2n });
    expect(await firstCells(`${text},g,\nd,7,8\n`, { notes: "skip" })).toEqual(["a", "b", "c", "d"]);
    expect(await firstCells(text, { notes: "keep" })).toHaveLength(4);
    expect(await firstCells(text.replace(",kg,", "z,heavy,"))).toHaveLength(4);
  });

  it("above more rows are no dead letter, since those rows may be another table's", async () => {
    const path = csv("k,n\na,1\nb,2\n\nBy region\nEast,400\n");
    expect(await keeping(path, asText("k")).failure()).toMatchObject({ code: "not_data", subject: { line: 5 } });
    await expect(discover(path)).rejects.toMatchObject({ remedy: expect.stringContaining("--notes skip") });
    expect(await rowsOf(path, asText("k"), { notes: "skip" })).toHaveLength(3);
  });

  it("do not hide the rows below them", async () => {
    const error = await failureOf(csv("k,n\na,1\n\nEurope\nb,2\n"), asText("k"), { table: 1 });
    expect(error).toMatchObject({ code: "invalid_file", subject: { line: 4 } });
  });
});

describe("a file with no header", () => {
  const text = "2024-05-13;Bakery;-4,50\n2024-05-14;Salary;2000,00\n";
  const schema = { day: t.date(), payee: t.string(), amount: t.decimal(9, 2) };
  const options = { header: false, decimal: "," } as const;
  const rows = ["2024-05-13,Bakery,-4.50", "2024-05-14,Salary,2000.00"];

  it("has the declared columns in order, or by their places", async () => {
    expect((await failureOf(csv(text), schema)).subject.option).toBe("header");
    expect(valuesOf(await rowsOf(csv(text), schema, options))).toEqual(rows);
    expect(await firstCells(text, { ...options, columns: { k: "column_2" } })).toEqual(["Bakery", "Salary"]);
    expect((await failureOf(csv(text), asText("day", "amount"), options)).message).toContain("more cells");
    expect(await rowsOf(csv(""), schema, options)).toEqual([]);
  });

  it("is discovered and inferred", async () => {
    const found = await discoverAndLoad(csv(text));
    expect([found.options.header, valuesOf(found.rows)]).toEqual([false, rows]);
    const source = inferring(csv(text), options);
    await source.run();
    expect(await source.rows()).toEqual(found.rows);
    expect(Object.keys((await discover(csv("size,10,20\na,1,2\n"), { header: true })).schema)[0]).toBe("size");
  });

  it.each(["a@example.com\nb@example.com\n", "Ann,Rome,n/a\nBob,Oslo,12\n"])(
    "keeps the first row of %j",
    async (text) => {
      expect(await discoverAndLoad(csv(text))).toMatchObject({ options: { header: false }, rows: { length: 2 } });
    },
  );

  it("loses no short first row as a title", async () => {
    const error = await failureOf(csv("1,2\n3,4,5\n6,7,8\n"), asText("a", "b", "c"), { header: false });
    expect(error.subject.line).toBe(1);
  });

  it("has dead letters that can be replayed", async () => {
    const [define, path] = [project(), csv("1,1\n2,300\n")];
    const withType = (n: Schema[string]) =>
      define((s) =>
        s
          .schema({ id: t.int8(), n })
          .deadLetters()
          .load(fromFiles(path, { header: false })),
      );
    await withType(t.int8()).run();
    await withType(t.int32()).replay();
    expect(valuesOf(await withType(t.int32()).rows())).toEqual(["1,1", "2,300"]);
  });

  it("is refused among others, if only its words tell it from them", async () => {
    const path = `${folder({ "1.csv": "name,city\nAnn,Rome\n", "2.csv": "Bob,Oslo\nCy,Bonn\n" })}/*`;
    expect((await inferring(path).failure()).subject).toMatchObject({ file: /2\.csv/, option: "header" });
    const source = inferring(path, { header: true });
    await source.run();
    expect(await source.rows()).toHaveLength(2);
  });
});

describe("a header", () => {
  it("that is No may have money below it", async () => {
    expect(valuesOf((await discoverAndLoad(csv("k,No,Yes\na,$1.50,$2.00\n"))).rows)).toEqual(["a,1.50,2.00"]);
  });

  it.each([
    [",Clicks,Clicks,Cost,Cost\nk,2023,2024,2023,2024", "k,clicks_2023,clicks_2024,cost_2023,cost_2024"],
    ["k,Q1,,Q2,\n,In,Out,In,Out", "k,q1_in,q1_out,q2_in,q2_out"],
    ["k,Sum,Unit,Sum,Unit", "k,sum,unit,sum_2,unit_2"],
    [
      "Source,Bank,\n\nUpdated,2024-01-25,\n\nk,2020,2021,2022,2023",
      "k,column_2020,column_2021,column_2022,column_2023",
    ],
    ["Prices,,,,\n,,Index,Change,Weight", "column_1,column_2,index,change,weight"],
    ["Rank by day\nk,Volume,2024-05-01,2024-05-02,Up", "k,volume,2024_05_01,2024_05_02,up"],
    ["k,1,2,3,4", "k,column_1,column_2,column_3,column_4"],
  ])("such as %j loses no column and no row", async (header, names) => {
    const { rows } = await discoverAndLoad(csv(`${header}\na,10,20,5,6\nb,30,40,7,8\n`));
    expect([Object.keys(rows[0] ?? {}).join(), ...valuesOf(rows)]).toEqual([names, "a,10,20,5,6", "b,30,40,7,8"]);
  });
});

describe("a header that ends with a separator", () => {
  it("takes rows that lack it", async () => {
    const source = inferring(csv("k,n,\na,1,\nb,2\n"));
    await source.run();
    expect(valuesOf(await source.rows())).toEqual(["a,1", "b,2"]);
    expect(await firstCells("k,n,\na,1\nb,2,\n")).toEqual(["a", "b"]);
  });

  it("has an undeclared column only if a row has a value there", async () => {
    const strict = (text: string) =>
      project()((s) => s.schema({ id: t.int32() }, { rest: "fail" }).load(fromFiles(csv(text))));
    const empty = `id,\n${many(100, (id) => `${id},`)}`;
    await strict(empty).run();
    expect((await strict(`${empty}1,5\n2,\n`).failure()).subject.column).toBe("column_2");
  });
});

describe("among many plain rows, with dead letters", () => {
  const schema = { id: t.int32().notNull(), n: t.int16(), day: t.date() };
  const odd = ["x,1,", ",1,", "1,+7,", "1,2", '1,"a\nb",'];

  it.each<[string, string[], number]>([
    ["a few odd ones", odd, 1],
    ["more odd ones than are checked apart", [...Array(1500).fill("1,+7,"), ...odd], 1501],
  ])("%s each become a row or a letter, once", async (_, rows, fitting) => {
    const plain = many(5000, (id) => `${id},1,2024-05-01`);
    const source = keeping(csv(`id,n,day\n${plain}${rows.join("\n")}\n${plain}`), schema);
    await source.run();
    const loaded = await source.rows();
    expect([loaded.length, loaded.filter(({ n }) => n === 7).length]).toEqual([10_000 + fitting, fitting]);
    const letters = await source.deadLetters();
    expect(letters.map(({ raw }) => raw)).toEqual(rows.filter((row) => row !== "1,+7,"));
    expect(letters[0]?.origin).toContain(`line ${5002 + rows.indexOf("x,1,")}`);
  });
});
