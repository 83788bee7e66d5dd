import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Project } from "../../cli/test/support/project.js";
import { purchaseOf } from "./support/rig.js";

const KILLS = Number(process.env.COLLECTOR_KILLS ?? 8);
const SENDERS = 16;
const BATCH = 20;

/** A quarter of the senders use each. */
const FORMS: [size: number, bodyOf: (events: string[]) => string][] = [
  [1, (events) => events.join()],
  [BATCH, (events) => `[${events}]`],
  [BATCH, (events) => `{"batch":[${events}]}`],
  [BATCH, (events) => events.join("\n")],
];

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
    async function send(_: unknown, sender: number): Promise<void> {
      const [size, bodyOf] = FORMS[sender % FORMS.length] as (typeof FORMS)[number];
      for (;;) {
        const ids = Array.from({ length: size }, () => unanswered.pop() ?? `e${count++}`);
        const status = await new Promise((resolve) =>
          request(url as string, { method: "POST", headers: { authorization: `Bearer ${writeKey}` } })
            .on("response", (response) => resolve(response.resume().statusCode))
            .on("error", () => resolve(undefined))
            .end(bodyOf(ids.map((id) => JSON.stringify(purchaseOf(id))))),
        );
        if (status === undefined) return void unanswered.push(...ids);
        expect(status).toBe(202);
        for (const id of ids) acknowledged.add(id);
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
  const [{ ids }] = await project.json([
    "query",
    "select string_agg(order_id, ' ') as ids from bronze.events_website_purchase",
  ]);
  const rows: string[] = ids.split(" ");
  const stored = new Set(rows);
  expect([...acknowledged].filter((id) => !stored.has(id))).toEqual([]);
  expect(rows.length).toBe(stored.size);
  const [{ gaps, repeats }] = await project.json([
    "query",
    "select max(sequence) - count(distinct sequence) as gaps, count(*) - count(distinct event_id) as repeats from bronze.events_website",
  ]);
  expect(gaps).toBe("0");
  // Only what was sent twice is in the raw table twice.
  expect(Number(repeats)).toBeLessThanOrEqual(KILLS * SENDERS * BATCH);
  expect(Math.min(deliveries, acknowledged.size / KILLS)).toBeGreaterThan(1);
  if (process.env.COLLECTOR_KILLS)
    console.log({ acknowledged: acknowledged.size, stored: stored.size, repeats, deliveries });
});
