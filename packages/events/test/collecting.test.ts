import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { eventStream } from "../src/index.js";
import { purchaseOf, Rig, website } from "./support/rig.js";

/** Sends these bytes and no more, and gives all that comes back until the server closes. */
function exchange({ url }: Rig, request: string): Promise<string> {
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  socket.write(request);
  return text(socket);
}
const head = (rig: Rig, more: string) =>
  `POST /v1/streams/website HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${rig.key}\r\n${more}\r\n\r\n`;

test("an event that does not fit is flagged, and kept byte for byte", async () => {
  const rig = await new Rig().start();
  const envelope = '"event_type":"purchase","schema_version":1';
  const cases: [body: string, errors: string[]][] = [
    [`\uFEFF {\r\n\t${envelope} , "payload":{"order_id":"\\u00e9 é","amount":null}}\n`, []],
    ["{}", ["missing_selector event_type", "missing_selector schema_version", "missing_payload payload"]],
    ['{"event_type":"purchas","schema_version":1,"payload":{}}', ["unknown_schema event_type"]],
    ['{"event_type":"purchase","schema_version":"1","payload":{}}', ["unknown_schema schema_version"]],
    [`{${envelope},"order_id":"flat"}`, ["missing_payload payload", "unknown_field order_id"]],
    [`{${envelope},"payload":[]}`, ["invalid_value payload"]],
    [
      `{${envelope},"payload":{"Amount":12345678901234567890.10,"amount":1.5}}`,
      ["unknown_field payload.Amount", "invalid_value payload.amount"],
    ],
    [
      `{${envelope},"payload":{"__proto__":{"a":1},"a\\u0000":1}}`,
      ["unknown_field payload.__proto__", 'unknown_field payload["a\\u0000"]'],
    ],
    [`{"event_id":"\\u0000",${envelope},"payload":{}}`, ["invalid_value event_id"]],
  ];
  const ids = [];
  for (const [body, errors] of cases) {
    const { status, event_id, validation } = await rig.post(body);
    expect([status, validation.status]).toEqual([202, errors.length > 0 ? "invalid" : "valid"]);
    expect(validation.errors.map(({ code, path }: never) => `${code} ${path}`)).toEqual(errors);
    ids.push(event_id);
  }
  await rig.collector.flush();
  expect(new Set(ids).size).toBe(cases.length);
  expect(
    await rig.query("select event_id, body, sequence, validation_status from bronze.events_website order by sequence"),
  ).toEqual(
    cases.map(([body, errors], index) => ({
      event_id: ids[index],
      body,
      sequence: BigInt(index + 1),
      validation_status: errors.length > 0 ? "invalid" : "valid",
    })),
  );
  // An id of the wrong kind is the same on a retry.
  for (const id of [7, "x".repeat(300)])
    expect((await rig.post({ event_id: id })).event_id).toBe((await rig.post({ event_id: id })).event_id);
});

test("what is refused is not stored", async () => {
  const rig = await new Rig().start({ streams: [website.maxBodyBytes(1000), eventStream("keyless")] });
  const deep = (levels: number) => `{"a":${"[".repeat(levels - 1)}${"]".repeat(levels - 1)}}`;
  const refusals = [
    [401, "unauthorized", await rig.post({}, { key: "wk_wrong" })],
    [401, "unauthorized", await rig.post({}, { key: "" })],
    [401, "unauthorized", await rig.post({}, { stream: "keyless" })],
    [404, "unknown_stream", await rig.post({}, { stream: "constructor" })],
    [413, "too_large", await rig.post(`{}${" ".repeat(999)}`)],
    [413, "too_large", await rig.post(`{}${" ".repeat(1_500_000)}`)],
    [415, "unsupported_encoding", await rig.post({}, { headers: { "content-encoding": "gzip" } })],
    [400, "too_deep", await rig.post(deep(65))],
    [400, "invalid_json", await rig.post(Buffer.from('{"a":"\xe9"}', "latin1"))],
    ...(await Promise.all(
      ["", "[1]", "null", '"a"', "{", "{}{}"].map(async (body) => [400, "invalid_json", await rig.post(body)]),
    )),
  ];
  for (const [status, code, reply] of refusals) expect(reply).toMatchObject({ status, error: { code } });
  expect((await fetch(`${rig.url}/v1/streams/website`)).status).toBe(405);
  for (const body of [deep(64), `{}${" ".repeat(998)}`, `{"a":"${"[".repeat(100)}\\""}`])
    expect((await rig.post(body)).status).toBe(202);
  await rig.collector.flush();
  expect(await rig.ids()).toHaveLength(3);
});

test("a body too large is refused before it has been sent, and a slow client is cut off", async () => {
  const rig = await new Rig().start({ requestTimeout: "200ms" });
  const replies = await Promise.all([
    exchange(rig, head(rig, "Content-Length: 99999999999")),
    exchange(rig, `${head(rig, "Transfer-Encoding: chunked")}20000\r\n${"x".repeat(70_000)}`),
    exchange(rig, `${head(rig, "Content-Length: 10")}{`),
    exchange(rig, "POST /v1/streams/website HTTP/1.1\r\nHo"),
  ]);
  expect(replies.map((reply) => reply.slice(9, 12))).toEqual(["413", "413", "408", "408"]);
  expect(await exchange(rig, "")).toMatch(/^$|408/);
});

test("a client that asks and never reads the replies is cut off", async () => {
  const rig = await new Rig().start({ requestTimeout: "200ms" });
  const socket = connect(Number(new URL(rig.url).port), "127.0.0.1").setNoDelay();
  socket.pause().on("error", () => {});
  // Whole requests, so that none is half read when the server stops reading. The reply repeats the header.
  const request = `OPTIONS /v1/streams/website HTTP/1.1\r\nHost: x\r\nOrigin: ${"x".repeat(15_000)}\r\n\r\n`;
  const asking = setInterval(() => socket.write(request), 2);
  onTestFinished(() => clearInterval(asking));
  await expect.poll(() => socket.destroyed, { timeout: 15_000 }).toBe(true);
  expect((await rig.post({})).status).toBe(202);
});

describe("in a running collector", () => {
  test("a new key voids the old one, and is stored only as a hash", async () => {
    const rig = await new Rig().start();
    expect((await rig.post({})).status).toBe(202);
    const key = await rig.manager.rotateKey("website");
    expect([(await rig.post({})).status, (await rig.post({}, { key })).status]).toEqual([401, 202]);
    expect(readFileSync(rig.path("key.json"), "utf8")).not.toContain(key.slice(3));
    expect(rig.manager.get("website").endpoint).toBe(`${rig.url}/v1/streams/website`);
  });

  test("a pause takes effect, and outlasts a restart", async () => {
    const rig = await new Rig().start();
    await rig.manager.pause("website");
    expect(await rig.post({})).toMatchObject({ status: 403, error: { code: "stream_paused" } });
    await rig.start({ streams: [website.maxBodyBytes(500)] });
    expect((await rig.post({})).status).toBe(403);
    await rig.manager.resume("website");
    expect((await rig.post({})).status).toBe(202);
  });
});

test("a removed stream loses its route, keeps its events, and comes back paused", async () => {
  const rig = await new Rig().start();
  await rig.post(purchaseOf("a"));
  await rig.start({ streams: [] });
  expect((await rig.post({})).status).toBe(404);
  expect(rig.manager.list()).toMatchObject([
    { key: "website", state: "removed", schemas: [{ name: "purchase", active: false }] },
  ]);
  await expect(rig.manager.resume("website")).rejects.toThrow(/removed from the code/);
  await rig.start({ streams: [website] });
  expect((await rig.post({})).status).toBe(403);
  await rig.manager.resume("website");
  await rig.post(purchaseOf("b"));
  await rig.collector.flush();
  expect(await rig.ids()).toEqual(["a", "b"]);
});

test("the collector says 503 for an event that it cannot put on disk, and recovers", async () => {
  const rig = await new Rig().start();
  await rig.collector.flush();
  rmSync(rig.path("log"), { recursive: true });
  writeFileSync(rig.path("log"), "in the way");
  expect(await rig.post(purchaseOf("a"))).toMatchObject({ status: 503, error: { code: "cannot_store" } });
  const health = await fetch(`${rig.url}/health`);
  expect([health.status, await health.json()]).toMatchObject([
    503,
    { streams: { website: { problem: "event_store_failed" } } },
  ]);
  rmSync(rig.path("log"));
  // With no event to show it.
  await expect.poll(async () => (await fetch(`${rig.url}/health`)).status, { timeout: 20_000 }).toBe(200);
  expect((await rig.post(purchaseOf("b"))).status).toBe(202);
  expect(readdirSync(rig.path("log"))).toHaveLength(1);
  expect(rig.warnings).toMatchObject([{ code: "event_store_failed" }]);
});

test("a write that fails has the log delivered at once, since that may free the disk", async () => {
  const rig = await new Rig().start();
  await rig.collector.flush();
  await rig.post(purchaseOf("a"));
  const key = readFileSync(rig.path("key.json"));
  writeFileSync(rig.path("key.json"), key.subarray(0, 9));
  await expect.poll(async () => (await rig.post("[")).status).toBe(503);
  await expect.poll(() => rig.ids(), { timeout: 20_000 }).toEqual(["a"]);
});

test("the metrics count what came and went", async () => {
  const rig = await new Rig().start();
  await Promise.all([rig.post(purchaseOf("a")), rig.post({}), rig.post("[")]);
  await rig.collector.flush();
  const metrics = await (await fetch(`${rig.url}/metrics`)).text();
  for (const line of [
    'accepted_total{stream="website",status="invalid"} 1',
    'refused_total{stream="website",reason="invalid_json"} 1',
    'delivered_total{stream="website"} 2',
    'backlog_bytes{stream="website"} 0',
  ])
    expect(metrics).toContain(`\nsegmentstream_events_${line}\n`);
});

test("the handler can be mounted in another server", async () => {
  const rig = await new Rig().start();
  const server = createServer(async (request, response) => {
    if (request.headers["x-parse"]) await text(request);
    rig.collector.handler(request, response, () => response.end("mine"));
  });
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  rig.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  expect(await (await fetch(`${rig.url}/health`)).text()).toBe("mine");
  expect(await rig.post(purchaseOf("a"), { headers: { "x-parse": "1" } })).toMatchObject({
    status: 500,
    error: { code: "body_consumed" },
  });
  expect((await rig.post(purchaseOf("b"))).status).toBe(202);
  await rig.collector.close();
  expect(await rig.post(purchaseOf("c"))).toMatchObject({ status: 503, error: { code: "shutting_down" } });
  expect(await rig.ids()).toEqual(["b"]);
});
