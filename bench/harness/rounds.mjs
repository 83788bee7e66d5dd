import { deepStrictEqual } from "node:assert";
import { inTemporaryFolder } from "./folders.mjs";

/**
 * Runs the sides one after another, each in an empty folder, `count` times over. Gives each side's runs by its name.
 * Every other round goes backwards, so that a machine that speeds up or slows down favours no side.
 */
export async function inTurns(sides, count) {
  const turns = Object.entries(sides);
  const runs = Object.fromEntries(turns.map(([name]) => [name, []]));
  for (let round = 0; round < count; round++, turns.reverse())
    for (const [name, run] of turns) runs[name].push(await inTemporaryFolder(run));
  return runs;
}

/** The value with this share of the others below it. */
export function quantile(values, share) {
  const sorted = values.toSorted((a, b) => a - b);
  const place = (sorted.length - 1) * share;
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

export const median = (runs, figure) =>
  quantile(
    runs.map((run) => run[figure]),
    0.5,
  );

/** Each run against the other side's of the same round, which met the machine at about the same speed. */
export const ratios = (runs, others, figure) => runs.map((run, round) => run[figure] / others[round][figure]);

export const medianRatio = (runs, others, figure) => quantile(ratios(runs, others, figure), 0.5);

export const peak = (runs) => Math.max(...runs.map((run) => run.megabytes));

function alike(runs) {
  for (const [round, { result }] of runs.ours.entries()) deepStrictEqual(result, runs.floor[round].result);
  return runs;
}

/** The runs of a workload's `floor` and `ours` at a size. It fails unless they leave the same result in each round. */
export const compare = async (workload, size, count, options) =>
  alike(await workload.withSides(size, (sides) => inTurns(sides, count), options));

/** The same at ten times the size, in turns with `usual`: ours at the size itself. */
export async function compareTenfold(workload, size, count, options) {
  const beside = ({ ours: usual }) =>
    workload.withSides(size * 10, (sides) => inTurns({ ...sides, usual }, count), options);
  return alike(await workload.withSides(size, beside, options));
}
