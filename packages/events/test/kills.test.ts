import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Project } from "../../cli/test/support/project.js";
import { purchaseOf } from "./support/rig.js";

const KILLS = Number(process.env.COLLECTOR_KILLS ?? 8);
const SENDERS = 16;

test(`${KILLS} kills under load lose no acknowledged event, and leave no duplicate in the view`, {
  timeout: 60_000 + KILLS * 10_000,
}, async () => {
  const project = new Project();
  onTestFinished(() => project.remove());
  project.write("pipeline.mjs", 'import { pipeline } from "@segmentstream/core"; export default pipeline();');
  project.write(
    "events/events.mjs",
    `import { eventSchema, eventStream, t } from "@segmentstream/events";
     export const streams = [eventStream("website").schemas(eventSchema("purchase").version(1).fields({ order_id: t.string(), amount: t.decimal(18, 2) }))];`,
  );
  const { writeKey } = await project.json(["events", "rotate-key", "website"]);
  const acknowledged = new Set<string>();
  const unanswered: string[] = [];
  let [count, deliveries] = [0, 0];

  for (const chance of fc.sample(fc.noBias(fc.nat(1000)), { seed: 11, numRuns: KILLS })) {
    // Deliveries follow each other without a break, so that kills land in them too.
    const server = project.start(["serve", "--collector-port", "0", "--flush-size", "4KiB"]);
    const [, url] = /POST (\S+)\n/.exec(await server.says("/v1/streams/website\n")) ?? [];
    async function send(): Promise<void> {
      for (;;) {
        const id = unanswered.pop() ?? `e${count++}`;
        const status = await new Promise((resolve) =>
          request(url as string, { method: "POST", headers: { authorization: `Bearer ${writeKey}` } })
            .on("response", (response) => resolve(response.resume().statusCode))
            .on("error", () => resolve(undefined))
            .end(JSON.stringify(purchaseOf(id))),
        );
        if (status === undefined) return void unanswered.push(id);
        expect(status).toBe(202);
        acknowledged.add(id);
      }
    }
    const senders = Promise.all(Array.from({ length: SENDERS }, send));
    if (chance % 2 === 1) await server.says("Delivered");
    await sleep(chance / 2);
    server.child.kill("SIGKILL");
    await senders;
    const { stderr } = await server.ended;
    expect(stderr).not.toMatch(/warning|error/);
    deliveries += stderr.split("Delivered").length - 1;
  }

  expect((await project.json(["events", "get", "website"])).endpoint).toBe("/v1/streams/website");
  await project.json(["events", "flush"]);
  const rows: { order_id: string }[] = await project.json([
    "query",
    "select order_id from bronze.events_website_purchase",
  ]);
  const stored = new Set(rows.map((row) => row.order_id));
  expect([...acknowledged].filter((id) => !stored.has(id))).toEqual([]);
  expect(rows).toHaveLength(stored.size);
  const [{ gaps, repeats }] = await project.json([
    "query",
    "select max(sequence) - count(distinct sequence) as gaps, count(*) - count(distinct event_id) as repeats from bronze.events_website",
  ]);
  expect(gaps).toBe("0");
  // Only what was sent twice is in the raw table twice.
  expect(Number(repeats)).toBeLessThanOrEqual(KILLS * SENDERS);
  expect(Math.min(deliveries, acknowledged.size / KILLS)).toBeGreaterThan(1);
  if (process.env.COLLECTOR_KILLS)
    console.log({ acknowledged: acknowledged.size, stored: stored.size, repeats, deliveries });
});
