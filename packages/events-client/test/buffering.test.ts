import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import { purchaseOf, Rig, website } from "../../events/test/support/rig.js";
import { type EventsClientOptions, eventsClient } from "../src/index.js";
import { browserTest } from "./browser.js";
import { BUILT_CLIENT, serve, serveSite } from "./serve.js";

const test = browserTest();
const PATIENT = { timeout: 20_000 };
const HOUR_MS = 3_600_000;
const idsTo = (length: number) => Array.from({ length }, (_, index) => `e${index}`);

/** A collector behind a proxy, which notes each request's method and can lose it or its reply. */
async function proxied(streams = [website]) {
  const rig = await new Rig().start({ streams });
  const proxy = { methods: [] as unknown[], loses: undefined as "requests" | "a reply" | undefined };
  const origin = await serve((request, response) => {
    proxy.methods.push(request.method);
    if (proxy.loses === "requests") return void response.destroy();
    if (proxy.loses === "a reply") [proxy.loses, response.writeHead] = [undefined, () => response.destroy()];
    rig.collector.handler(request, response);
  });
  const options = { endpoint: `${origin}/v1/streams/website`, writeKey: rig.key, flushAfterMs: HOUR_MS };
  async function stored() {
    await rig.collector.flush();
    const rows = await rig.query("select _ss_event_id as id from bronze.events_website_purchase order by _ss_sequence");
    return rows.map(({ id }) => id);
  }
  return { rig, proxy, options, stored };
}

function watched(options: EventsClientOptions) {
  const [receipts, errors] = [[] as string[], [] as unknown[]];
  const events = eventsClient({
    ...options,
    onReceipt: ({ event_id, validation }) => receipts.push(validation.status === "valid" ? event_id : "invalid"),
    onError: ({ code }, dropped) => errors.push([code, ...dropped.map(({ event_id }) => event_id)]),
  });
  return { events, receipts, errors };
}

test("tracked events go in batches and in order, and count once though a reply is lost", async () => {
  const { proxy, options, stored } = await proxied();
  const { events, receipts } = watched(options);
  proxy.loses = "a reply";
  for (const id of idsTo(50)) events.track(purchaseOf(id));
  await expect.poll(() => receipts, PATIENT).toEqual(idsTo(50));
  events.track(purchaseOf("odd", { amount: 1 }));
  await events.flush();
  expect([receipts.at(-1), proxy.methods.length]).toEqual(["invalid", 3]);
  expect(await stored()).toEqual([...idsTo(50), "odd"]);
});

test("batches shrink to the stream's limit, and an event beyond it is dropped alone and reported", async () => {
  const { options, stored } = await proxied([website.maxBodyBytes(1000)]);
  const { events, errors } = watched(options);
  for (const id of idsTo(30)) events.track(purchaseOf(id, { order_id: id === "e7" ? "é".repeat(500) : id }));
  await expect(events.flush()).rejects.toMatchObject({ code: "too_large", eventId: "e7" });
  await events.flush();
  expect(errors).toEqual([["too_large", "e7"]]);
  expect(await stored()).toEqual(idsTo(30).toSpliced(7, 1));
});

test("events outlast a collector that is away, up to the buffer's limit", async () => {
  const { proxy, options, stored } = await proxied();
  const { events, receipts, errors } = watched({ ...options, attempts: 1, maxBuffered: 3 });
  proxy.loses = "requests";
  events.track(purchaseOf("e0"));
  await expect(events.flush()).rejects.toMatchObject({ code: "unreachable" });
  proxy.loses = undefined;
  expect(["e1", "e2", "e3"].map((id) => events.track(purchaseOf(id)))).toEqual([true, true, false]);
  await expect.poll(() => receipts, PATIENT).toEqual(idsTo(3));
  await expect(events.flush()).rejects.toMatchObject({ code: "buffer_full" });
  expect(errors).toEqual([["unreachable"], ["buffer_full", "e3"]]);
  expect(await stored()).toEqual(idsTo(3));
});

test("a script loses nothing, and ends by itself", async () => {
  const { options, stored } = await proxied();
  const run = (id: string, flushAfterMs: number, script: string) =>
    promisify(execFile)(process.execPath, [
      "--input-type=module",
      "--eval",
      `import { eventsClient } from "${BUILT_CLIENT}";
       const [events, event] = [eventsClient(${JSON.stringify({ ...options, flushAfterMs })}), ${JSON.stringify(purchaseOf(id))}];
       ${script}`,
    ]);
  await Promise.all([
    run("a", HOUR_MS, "await events.send(event); process.exit();"),
    run("b", HOUR_MS, "events.track(event); await events.flush();"),
    run("c", 100, "events.track(event);"),
  ]);
  expect((await stored()).sort()).toEqual(["a", "b", "c"]);
});

/** Opens a page that has `events`, and `track(id, padding)`. */
async function visit(page: Page, url: string, options: EventsClientOptions): Promise<void> {
  await page.goto(url);
  await page.evaluate(`import("/client.js").then(({ eventsClient }) => {
    window.events = eventsClient(${JSON.stringify(options)});
    window.track = (event_id, padding = 0) =>
      events.track({ ...${JSON.stringify(purchaseOf(""))}, event_id, payload: { order_id: "é".repeat(padding) } });
  })`);
}

const BLOCK_STORAGE = `Object.defineProperty(window, "localStorage", { get() { throw new DOMException("", "SecurityError"); } })`;

test("a page that is left or closed sends its events with no preflight, even with no storage", async ({ page }) => {
  const [{ proxy, options, stored }, site] = await Promise.all([proxied(), serveSite()]);
  await page.addInitScript(BLOCK_STORAGE);
  await visit(page, site, options);
  await page.evaluate('track("e0"); addEventListener("pagehide", () => track("e1"))');
  expect(proxy.methods).toEqual([]);
  await visit(page, `${site}/next`, options);
  await expect.poll(async () => (await stored()).sort(), PATIENT).toEqual(idsTo(2));

  const ids = await page.evaluate<string[]>(
    "[events.anonymousId(), events.anonymousId(), (events.resetAnonymousId(), events.anonymousId())]",
  );
  expect(ids.map((id) => id === ids[0])).toEqual([true, true, false]);
  await page.evaluate('track("e2")');
  await page.close({ runBeforeUnload: true });
  await expect.poll(async () => (await stored()).sort(), PATIENT).toEqual(idsTo(3));
  expect(new Set(proxy.methods)).toEqual(new Set(["POST"]));
});

test("a page that is hidden sends its events, and once they are acknowledged keeps none", async ({ page }) => {
  const [{ rig, options, stored }, site] = await Promise.all([proxied(), serveSite()]);
  await visit(page, site, options);
  // Playwright keeps every page visible, even in a minimised window.
  await page.evaluate(`track("e0");
    Object.defineProperty(document, "visibilityState", { value: "hidden" });
    document.dispatchEvent(new Event("visibilitychange"));
    track("e1");`);
  await expect.poll(() => page.evaluate("localStorage.length"), PATIENT).toBe(0);
  expect((await stored()).sort()).toEqual(idsTo(2));
  expect(await rig.ids()).toHaveLength(2);
});

test("a page that is left sends 64 KiB, and the next page sends the rest", async ({ page }) => {
  const [{ options, stored }, site] = await Promise.all([proxied(), serveSite()]);
  await visit(page, site, options);
  // Each has a little over 2,100 bytes.
  await page.evaluate(`addEventListener("pagehide", () => ${JSON.stringify(idsTo(60))}.map((id) => track(id, 1000)))`);
  await page.evaluate('track("first"); events.flush()');
  await page.goto(`${site}/without-the-client`);
  await expect.poll(async () => (await stored()).length, PATIENT).toBeGreaterThan(30);
  expect((await stored()).length).toBeLessThan(61);
  await visit(page, site, options);
  await page.evaluate("events.flush()");
  expect((await stored()).sort()).toEqual([...idsTo(60), "first"].sort());
  expect(await page.evaluate("localStorage.length")).toBe(0);
});

test("the anonymous id is stored from its first use, and lasts until it is reset", async ({ page }) => {
  const [site, options] = [await serveSite(), { endpoint: "/events", writeKey: "k" }];
  await visit(page, site, options);
  expect(await page.evaluate("localStorage.length")).toBe(0);
  const id = await page.evaluate("events.anonymousId()");
  expect(id).toMatch(/^[0-9a-f]{32}$/);
  await visit(page, `${site}/next`, options);
  expect(await page.evaluate("events.anonymousId()")).toBe(id);
  expect(await page.evaluate("events.resetAnonymousId(), events.anonymousId()")).not.toBe(id);
});
