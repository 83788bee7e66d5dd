// Times the page's first view of 200 assets over three years, with a history and with ten times that: node bench/studio.mjs
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { command, inTemporaryFolder, measure, median } from "./measure.mjs";

const [ASSETS, ROUNDS, HISTORIES] = [200, 5, [200, 2000]];
const environment = (folder) => ({ BENCH_SIZE: String(ASSETS), SEGMENTSTREAM_STATE_DIR: folder });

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

async function addressOf(server) {
  for await (const line of createInterface(server.stderr))
    if (line.startsWith("The page is at")) return line.split(" ")[4];
  throw new Error("The server did not start.");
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

async function round(browser, folder) {
  const env = { ...process.env, ...environment(folder) };
  const server = spawn(process.execPath, command("years", "serve", "--port", "0"), {
    env,
    stdio: ["ignore", "ignore", "pipe"],
  });
  try {
    const url = await addressOf(server);
    const [[graph, first], [, next]] = [await visit(browser, url), await visit(browser, url)];
    const status = measure(command("years", "status"), environment(folder)).seconds;
    return { "graph s": graph, "with states s": first, "next visit s": next, "status command s": status };
  } finally {
    server.kill();
    await once(server, "exit");
  }
}

await inTemporaryFolder(async (root) => {
  const built = join(root, "built");
  measure(command("years", "run", "--stale"), environment(built));
  measure(command("years", "run", "--all", "--latest", "1"), environment(built));
  const cases = HISTORIES.map((runs) => ({ runs, folder: join(root, String(runs)), rounds: [] }));
  for (const { runs, folder } of cases) {
    cpSync(built, folder, { recursive: true });
    addHistory(folder, runs);
  }

  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
  try {
    for (let index = 0; index < ROUNDS; index++)
      for (const { folder, rounds } of cases) rounds.push(await round(browser, folder));
  } finally {
    await browser.close();
  }

  const middle = ({ rounds }, name) => median(rounds.map((each) => each[name]));
  const rows = cases.map((each) => ({
    runs: each.runs,
    ...Object.fromEntries(Object.keys(each.rounds[0]).map((name) => [name, Number(middle(each, name).toFixed(2))])),
    ratio: Number((middle(each, "with states s") / middle(cases[0], "with states s")).toFixed(2)),
  }));
  console.table(rows);
});
