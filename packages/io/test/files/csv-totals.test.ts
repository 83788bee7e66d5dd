import { t } from "@segmentstream/core";
import { describe, expect, it } from "vitest";
import { discover, discoverAndLoad } from "../discover/support.js";
import { failureOf, file, load } from "./support.js";

/** Rows are parted by ` / `. */
const csv = (rows: string) => file("a.csv", `${rows.replaceAll(" / ", "\n")}\n`);
const schema = { k: t.string() };
const names = ({ rows }: { rows: Record<string, unknown>[] }) => rows.map(({ k }) => k).join("");
const many = (count: number, row: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => row(index)).join(" / ");

describe("totals that their numbers give away", () => {
  it.each([
    [
      "subtotals below",
      "g,k,n / E,a,100 / ,b,250 / E Result,,350 / W,c,40 / ,d,75 / W Result,,115 / Total Result,,465",
    ],
    ["subtotals with no name", "g,k,n / E,a,100 / ,b,250 / ,,350 / W,c,40 / ,d,75 / ,,115 / Grand Total,,465"],
    ["subtotals above", "k,n / E,350 / a,100 / b,250 / W,115 / c,40 / d,75 / Grand Total,465"],
    ["three levels", "k,n / X,390 / E,350 / a,100 / b,250 / W,40 / c,40 / Y,75 / N,75 / d,75 / Yhteensä,465"],
    ["margins", "k,x,y / a,100,250 / b,40,75 / c,4,7 / d,1,1 / All,145,333"],
    ["a mean", "k,n / a,100.50 / b,200.50 / c,330.00 / d,12.00 / Total,643.00 / Mean,160.75 / Most,330.00"],
    ["a difference", "k,n / a,1200 / b,300 / Total Income,1500 / c,400 / d,320 / Total Costs,720 / Net,780"],
    ["a report's last rows", "s,k,n / on,a,1 / on,b,2 / on,c,3 / on,d,5 / Łącznie: konto, --,50 / Łącznie: sieć, --,4"],
    ["labels with a dash", "k,n / a,1 / b,2 / c,4 / d,9 / Total - all,50 / Total - search,47"],
    ["a no-break space", "s,k,n / on,a,1 / on,b,2 / on,c,4 / on,d,9 / Total\u00a0: compte, --,50"],
    ["balances", "k,n / Opening balance,1000.00 / a,-400.00 / b,2100.50 / c,-35.20 / d,1.00 / Closing balance,2666.30"],
    ["a balance among days", `day,k,n / ${many(4, (at) => `2024-05-1${at},${"abcd"[at]},5`)} / Kontostand,,900`],
    ["a label and nothing else", "k,x,y,n / a,p,q,1 / b,p,q,2 / c,p,q,4 / d,p,q,9 / Sales Total,,,0.00"],
    ["two sums", "k,n / a,400 / b,250.5 / c,74 / d,1 / Grand Total,725.5 / Monthly spend,725.5"],
    ["a label after the amounts", "n,k / 400,a / 250.5,b / 74,c / 1,d / 725.5,Total"],
    ["amounts with no name after them", "n,m,k / 400,17,a / 250.5,120,b / 74,9,c / 1,300,d / 725.5,446,"],
    ["a total of the total", "k,x,n / a,p,400 / b,p,250.5 / c,p,74 / d,p,1 / Total,,725.5 / Total,,1451"],
    ["a firm that the total counts", "k,x,n / a,S,50 / b,B,50 / c,Total,100 / d,E,70 / Total,,270"],
  ])("%s are refused, and discover leaves them out", async (_, rows) => {
    const path = csv(rows);
    expect(await failureOf(path, schema)).toMatchObject({ code: "not_data", subject: { option: "totals" } });
    expect(names(await discoverAndLoad(path))).toBe("abcd");
  });

  it.each<[string, number]>([
    ["k,n / a,400 / b,250.5 / c,75 / Monthly spend,725.5", 5],
    ["k,n / a,2 / b,1 / c,1 / ,4", 5],
    ["k,n / a,100 / b,187 / c,261 / Total: The Movie,3", 5],
    ["s,k,n / on,a,1 / on,b,2 / on,c,4 / I alt: Konto, --,50", 5],
    ["k,n,users / ,1000,700 / a,620,500 / b,300,250 / c,95,60", 2],
  ])("in %j may be data, so discover asks", async (rows, line) => {
    const path = csv(rows);
    await expect(discover(path)).rejects.toMatchObject({ subject: { line, option: "totals" } });
    const skipped = await load(path, schema, { totals: "skip" });
    expect([names(skipped), skipped.logs.join()]).toEqual(["abc", expect.stringContaining("It is left out")]);
  });

  it("are asked about in groups with no grand total, and beside another table", async () => {
    for (const rows of [
      "k,n / E,357 / a,107 / b,250 / W,115 / c,40 / d,75",
      "k,n,,g,m / a,1,,E,200 / b,2,,W,220 / c,7,,Total,420",
    ])
      await expect(discover(csv(rows))).rejects.toMatchObject({ remedy: expect.stringContaining("--totals keep") });
  });

  it("are refused even if totals are skipped, when only the grand total shows that there are some", async () => {
    const path = csv("k,n / E,350 / W,115 / a,100 / c,40 / b,250 / d,75 / Grand Total,465");
    expect((await failureOf(path, schema, { totals: "skip" })).message).toMatch(/line 8: .* must be subtotals/);
  });

  it("are found in a long table", async () => {
    const path = csv(`k,n / ${many(600, (at) => `g${at},${2 * at + 3} / a,${at + 1} / b,${at + 2}`)} / All,361200`);
    expect((await failureOf(path, schema)).subject.line).toBe(2);
    expect(names(await load(path, schema, { totals: "skip" }))).toBe("ab".repeat(600));
  });

  it("are found below more rows than can be held, whatever they are called", async () => {
    const path = csv(`k,n${",".repeat(60)} / ${many(5000, () => `${"a".repeat(220)},3`)} / Toplam,15000`);
    expect((await failureOf(path, schema)).subject).toMatchObject({ line: 5002, option: "totals" });
  });

  it("include one with no name that repeats the only row", async () => {
    expect(names(await load(csv("k,n,cost / a,120,45.50 / ,120,45.50"), schema, { totals: "skip" }))).toBe("a");
  });

  it.each([
    "k,n / a,25.00 / b,25.00 / c,50.00 / d,100.00",
    "k,n / a,3 / b,1 / c,2 / d,5 / e,4 / f,1 / g,8",
    "k,n / a,125.50 / b,125.50 / c,75.25 / d,75.25",
    "k,n / a,125.50 / b,-125.50 / c,75.25 / d,-75.25",
    "k,n,balance / a,100.25,100.25 / b,20.50,120.75 / c,-5.10,115.65 / d,115.65,231.30",
    "k,n / a,125.50 / b,75.25 / c,-75.25 / d,125.50",
    "k,n / total gym,30 / a,10 / b,20",
    "day,k,n / 2024-01-01,a,12.50 / 2024-01-02,b,12.50 / 2024-01-03,,25.00",
    "k,vat,n / a,x,10 / b,y,20 / Acme (UK),,900 / Acme (US),,50",
    "k,n,users / ,9000,7000 / a,620,500 / b,300,250 / c,95,60",
  ])("are not seen in %j", async (rows) => {
    for (const totals of [undefined, "skip"] as const)
      expect((await load(csv(rows), schema, { totals })).rows).toHaveLength(rows.split(" / ").length - 1);
  });
});
