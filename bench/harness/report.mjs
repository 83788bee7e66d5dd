import { median, medianRatio, peak, quantile, ratios } from "./rounds.mjs";

/** At ten times the size: at most this many times the time, and the peak memory. */
const GROWTH = { time: 12, memory: 3 };

export const rounded = (number, digits = 2) => Number(number.toFixed(digits));

const verdict = (isMet) => (isMet ? "met" : "MISSED");

/** A workload is judged by its time, or by its rate if it runs for a fixed time. */
const figureOf = ({ ours }) => ("rate" in ours[0] ? "rate" : "seconds");

function speeds(runs) {
  const figure = figureOf(runs);
  const show = (side) =>
    figure === "rate" ? `${Math.round(median(side, figure))}/s` : `${median(side, figure).toFixed(2)} s`;
  return { floor: show(runs.floor), ours: show(runs.ours), ratio: rounded(medianRatio(runs.ours, runs.floor, figure)) };
}

const memories = ({ floor, ours }) => ({ "floor MB": rounded(peak(floor), 0), "ours MB": rounded(peak(ours), 0) });

export function speedRow({ goal }, runs) {
  const [figure, row] = [figureOf(runs), speeds(runs)];
  const [sign, isMet] = figure === "rate" ? ["≥", row.ratio >= goal] : ["≤", row.ratio <= goal];
  const quartile = (share) => quantile(ratios(runs.ours, runs.floor, figure), share).toFixed(2);
  return {
    ...row,
    "middle half": `${quartile(0.25)}–${quartile(0.75)}`,
    goal: goal ? `${sign} ${goal} ${verdict(isMet)}` : "",
    "CPU ratio": rounded(medianRatio(runs.ours, runs.floor, "cpuSeconds")),
    ...memories(runs),
  };
}

export function growthRow(runs) {
  const time = rounded(medianRatio(runs.ours, runs.usual, "seconds"), 1);
  const memory = rounded(peak(runs.ours) / peak(runs.usual), 1);
  return {
    ...speeds(runs),
    ...memories(runs),
    [`time ≤ ${GROWTH.time}×`]: `${time} ${verdict(time <= GROWTH.time)}`,
    [`memory ≤ ${GROWTH.memory}×`]: `${memory} ${verdict(memory <= GROWTH.memory)}`,
  };
}

export function printTable(title, rows) {
  if (Object.keys(rows).length === 0) return;
  console.log(title);
  console.table(rows);
}
