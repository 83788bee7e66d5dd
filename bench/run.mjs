// The one entry point of the benchmarks. docs/performance.md has the method.
import { parseArgs } from "node:util";
import { growthRow, printTable, speedRow } from "./harness/report.mjs";
import { compare, compareTenfold } from "./harness/rounds.mjs";
import { studies } from "./studies/index.mjs";
import { extras, standard } from "./workloads/index.mjs";

const USAGE = `npm run bench -- [NAME...] [--growth] [--rounds N] [--scale X] [--postgres URL] [--temporal ADDRESS]

  Beside a floor, by default  ${Object.keys(standard).join(" ")}
  Beside a floor, by name     ${Object.keys(extras).join(" ")}
  With no floor, by name      ${Object.keys(studies).join(" ")}

  --growth    Also run each workload at ten times its size, and with the collector, collector-memory
  --rounds N  Take N rounds, in place of each workload's own number
  --scale X   Multiply each workload's size, as by 0.01 to try the harness`;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    growth: { type: "boolean" },
    rounds: { type: "string" },
    scale: { type: "string", default: "1" },
    postgres: { type: "string" },
    temporal: { type: "string" },
    help: { type: "boolean" },
  },
});

const known = { ...standard, ...extras, ...studies };
const names = positionals.length > 0 ? positionals : Object.keys(standard);
if (options.growth && names.includes("collector")) names.push("collector-memory");
const isValid =
  names.every((name) => Object.hasOwn(known, name)) && /^[1-9]\d*$/.test(options.rounds ?? 1) && options.scale > 0;
if (options.help || !isValid) {
  console.error(USAGE);
  process.exit(options.help ? 0 : 2);
}

const [speeds, growths] = [{}, {}];

async function runWorkload(name, workload, rounds) {
  const size = workload.size && Math.ceil(workload.size * options.scale);
  const runs = await compare(workload, size, rounds, options);
  speeds[name] = speedRow(workload, runs);
  console.error(`${name}: ${speeds[name].ours} against ${speeds[name].floor}, ${speeds[name].ratio}×`);
  if (!options.growth || !size) return;
  growths[name] = growthRow(await compareTenfold(workload, size, Number(options.rounds ?? 1), options));
  console.error(`${name}, ten times the size: ${growths[name].ours} against ${growths[name].floor}`);
}

for (const name of new Set(names)) {
  const chosen = known[name];
  const rounds = Number(options.rounds ?? chosen.rounds ?? 5);
  const reason = chosen.lacks?.(options);
  try {
    if (reason) console.log(`${name} is skipped: ${reason}.`);
    else if (name in studies) printTable(name, await chosen.run({ ...options, rounds }));
    else await runWorkload(name, chosen, rounds);
  } catch (error) {
    // The figures of the others are still worth having.
    console.error(`${name} failed:`, error);
    process.exitCode = 1;
  }
}
printTable("Against the floor, with the same results", speeds);
printTable("At ten times the size", growths);
console.log(`That took ${Math.round(process.uptime())} s.`);
