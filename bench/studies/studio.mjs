// Times the page's first view of 200 assets over three years, with a history and with ten times that.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inTemporaryFolder } from "../harness/folders.mjs";
import { command, findProgram, measure, serving } from "../harness/processes.mjs";
import { rounded } from "../harness/report.mjs";
import { inTurns, median } from "../harness/rounds.mjs";

const [ASSETS, HISTORIES] = [200, [200, 2000]];
const FIGURES = ["graph s", "with states s", "next visit s"];
const environment = (folder) => ({ BENCH_SIZE: ASSETS, SEGMENTSTREAM_STATE_DIR: folder });

/** Copies of the newest run. One that failed is not mended, so the page has to read all that come after it. */
function addHistory(folder, count) {
  const runs = join(folder, "runs");
  const newest = readdirSync(runs)
    .filter((name) => name.endsWith(".jsonl"))
    .sort()
    .at(-1);
  const [id, text] = [newest.replace(".jsonl", ""), readFileSync(join(runs, newest), "utf8")];
  const failed = text.replaceAll('"succeeded"', '"failed"').replaceAll("2024-12-31", "2024-12-30");
  for (let index = 0; index < count; index++) {
    const copy = id + String(index).padStart(5, "0");
    writeFileSync(join(runs, `${copy}.jsonl`), (index % 100 === 0 ? failed : text).replaceAll(id, copy));
  }
}

/** Seconds from asking for the page until the graph is drawn, and until every asset has its state. */
async function visit(browser, url) {
  const page = await browser.newPage();
  await page.goto(url, { waitUntil: "commit" });
  const until = async (selector) => {
    const isThere = ([selector, count]) => document.querySelectorAll(selector).length === count && performance.now();
    return (await (await page.waitForFunction(isThere, [selector, ASSETS])).jsonValue()) / 1000;
  };
  const seconds = [await until(".node"), await until(".node .tally")];
  await page.close();
  return seconds;
}

const visitTwice = (browser, folder) =>
  serving(command("years", "serve", "--port", "0"), environment(folder), /The page is at (\S+)\s/, async (url) => {
    const [[graph, first], [, next]] = [await visit(browser, url), await visit(browser, url)];
    return { "graph s": graph, "with states s": first, "next visit s": next };
  });

async function timeVisits(root, browser, rounds) {
  const built = join(root, "built");
  measure(command("years", "run", "--stale"), environment(built));
  measure(command("years", "run", "--all", "--latest", "1"), environment(built));
  const sides = HISTORIES.map((count) => {
    const folder = join(root, String(count));
    cpSync(built, folder, { recursive: true });
    addHistory(folder, count);
    return [`${count} runs`, () => visitTwice(browser, folder)];
  });
  const row = (runs) => Object.fromEntries(FIGURES.map((figure) => [figure, rounded(median(runs, figure))]));
  const visits = await inTurns(Object.fromEntries(sides), rounds);
  return Object.fromEntries(Object.entries(visits).map(([name, runs]) => [name, row(runs)]));
}

export const studio = {
  lacks: () => !findProgram("chromium") && "it needs chromium on the PATH",
  async run({ rounds }) {
    const { chromium } = await import("playwright-core");
    const browser = await chromium.launch({
      executablePath: findProgram("chromium"),
      args: ["--disable-background-networking"],
    });
    return inTemporaryFolder((root) => timeVisits(root, browser, rounds)).finally(() => browser.close());
  },
};
