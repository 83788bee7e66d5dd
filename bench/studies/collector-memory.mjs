// The collector's peak memory under full load, from its start until it has delivered one million events, and three.
import { lacksWrk, ourCollector, withCollector } from "../harness/collector.mjs";
import { rounded } from "../harness/report.mjs";

async function after(events) {
  const { usage } = await withCollector(ourCollector, async (load) => {
    // wrk runs for a time, not for a count.
    for (let left = events, seconds = 1; left > 0; ) {
      const { answered, rate } = await load(seconds);
      left -= answered;
      seconds = Math.min(20, Math.ceil(left / rate));
    }
  });
  return { events: usage.events, MB: rounded(usage.megabytes, 0) };
}

export const collectorMemory = {
  lacks: lacksWrk,
  run: async ({ scale }) => ({ fewer: await after(1e6 * scale), more: await after(3e6 * scale) }),
};
