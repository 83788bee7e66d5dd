import { json } from "node:stream/consumers";
import { expect } from "vitest";
import { purchaseOf, Rig } from "../../events/test/support/rig.js";
import { eventsClient } from "../src/index.js";
import { browserTest } from "./browser.js";
import { serve, serveSite } from "./serve.js";

const test = browserTest();
const { event_id: _, ...anonymous } = purchaseOf("a");

test("an event whose acknowledgement is lost is sent again with its id, and counts once", async () => {
  const rig = await new Rig().start();
  let requests = 0;
  const origin = await serve((request, response) => {
    if (++requests === 1) response.writeHead = () => response.destroy();
    rig.collector.handler(request, response);
  });
  const receipt = await eventsClient({ endpoint: `${origin}/v1/streams/website`, writeKey: rig.key }).send(anonymous);
  await rig.collector.flush();
  expect(await rig.ids()).toEqual([receipt.event_id, receipt.event_id]);
  expect(await rig.query("select order_id from bronze.events_website_purchase")).toEqual([{ order_id: "a" }]);
});

test("it tries again only where that may help, and says what failed", async () => {
  const [bodies, impatience] = [[] as unknown[], new AbortController()];
  const origin = await serve(async (request, response) => {
    bodies.push(await json(request));
    const [, status, wait = "0"] = request.url?.split("/") ?? [];
    if (wait === "30") setTimeout(() => impatience.abort(), 200);
    if (status !== "silent")
      response
        .writeHead(Number(status), { "retry-after": wait })
        .end(status === "401" ? '{"error":{"code":"unauthorized"}}' : "<html>");
  });
  const failure = async (path: string, signal?: AbortSignal) => {
    const event = { ...anonymous, event_id: path, payload: { big: 2n ** 60n, ratio: Number.NaN, at: new Date("x") } };
    const error = await eventsClient({
      endpoint: `${origin}/${path}`,
      writeKey: "k",
      attempts: 2,
      timeoutMs: path === "silent" ? 1500 : 20_000,
    })
      .send(event, { signal })
      .catch((error) => error);
    return [
      error.name === "SendError" ? error.code : error.name,
      bodies.filter((body) => (body as typeof event).event_id === path).length,
    ];
  };
  expect(
    await Promise.all([
      failure("401"),
      failure("200"),
      failure("503"),
      failure("429/3600"),
      failure("silent"),
      failure("503/30", impatience.signal),
    ]),
  ).toEqual([
    ["unauthorized", 1],
    ["unexpected_reply", 1],
    ["unexpected_reply", 2],
    ["unexpected_reply", 1],
    ["unreachable", 2],
    ["AbortError", 1],
  ]);
  expect(bodies[0]).toMatchObject({ payload: { big: "1152921504606846976", ratio: "NaN", at: "Invalid Date" } });
});

test("a wrong option is named at once, and does not pass for a collector that is away", async () => {
  const options = { endpoint: "http://127.0.0.1:1", writeKey: "k" };
  for (const timeoutMs of [0, 1.5, 2 ** 31, Infinity, Number.NaN])
    expect(() => eventsClient({ ...options, timeoutMs })).toThrow("timeoutMs must be");
  for (const endpoint of ["localhost:1/v1/streams/website", "/v1/streams/website"])
    await expect(eventsClient({ ...options, endpoint }).send(anonymous)).rejects.toThrow("not an http: or https: URL");
});

test("a page of another origin sends with fetch and with beacons, also as it closes", async ({ page }) => {
  const rig = await new Rig().start();
  const [endpoint, site] = [`${rig.url}/v1/streams/website`, await serveSite()];
  await page.goto(site);
  const results = await page.evaluate(`(async () => {
    const { eventsClient } = await import("/client.js");
    const [endpoint, writeKey, event] = ${JSON.stringify([endpoint, rig.key, anonymous])};
    const events = eventsClient({ endpoint, writeKey });
    addEventListener("pagehide", () => events.beacon({ ...event, event_id: "leaving" }));
    const blob = new Blob([JSON.stringify({ ...event, event_id: "blob" })], { type: "application/json" });
    return [
      (await events.send({ ...event, event_id: "fetched" })).validation.status,
      await eventsClient({ endpoint, writeKey: "wrong" }).send(event).catch((error) => error.code),
      navigator.sendBeacon(endpoint + "?key=" + writeKey, blob),
    ];
  })()`);
  expect(results).toEqual(["valid", "unauthorized", true]);
  await page.goto(`${site}/next`);
  await expect
    .poll(async () => (await rig.collector.flush().then(() => rig.ids())).sort(), { timeout: 20_000 })
    .toEqual(["blob", "fetched", "leaving"]);
});
