import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { apiKey, secret } from "@segmentstream/connections";
import { pipeline, t } from "@segmentstream/core";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { expect, onTestFinished, test, vi } from "vitest";

const KEY = "sk_live_0123456789abcdef";

test("a run is a trace of its steps and their requests, which holds no secret and no row", async () => {
  const exporter = new InMemorySpanExporter();
  const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  provider.register();
  let asked = 0;
  const server = createServer((_, response) =>
    response.writeHead(asked++ === 0 ? 503 : 200, { "content-type": "application/json" }).end('[{"n":1}]'),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stateDir = mkdtempSync(join(tmpdir(), "segmentstream-spans-"));
  onTestFinished(() => {
    server.close();
    rmSync(stateDir, { recursive: true });
  });
  vi.stubEnv("SEGMENTSTREAM_CRM_KEY", KEY);
  const crm = apiKey("crm")
    .api(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`)
    .path("bot", secret("key"))
    .query("key", secret("key"))
    .retry({ backoff: "1ms" });
  let shop = pipeline("shop").task("broken", (k) =>
    k.retry({ attempts: 2, backoff: "1ms" }).run(() => Promise.reject(new Error("alice@example.com"))),
  );
  for (const name of ["a", "b"])
    shop = shop.source(name as "a", (s) =>
      s
        .schema({ n: t.int32() })
        .connection(crm)
        .rows(({ connections }) => connections.crm.get<{ n: number }[]>(`${name}/${KEY}?who=alice`)),
    ) as never;

  const { result } = await shop.run({ stateDir, warehouse: duckdb(":memory:") }).catch((error) => error);
  await provider.forceFlush();
  const spans = exporter.getFinishedSpans();
  const named = (name: string) => spans.filter((span) => span.name === name);
  const parentOf = ({ parentSpanContext }: (typeof spans)[number]) =>
    spans.find((span) => span.spanContext().spanId === parentSpanContext?.spanId)?.name;

  expect(named("run shop")).toMatchObject([
    { attributes: { "cicd.pipeline.run.id": result.runId, "cicd.pipeline.result": "failure" }, status: { code: 2 } },
  ]);
  expect(named("step a")).toMatchObject([
    { attributes: { "cicd.pipeline.task.run.result": "success", "segmentstream.rows": 1 }, status: { code: 0 } },
  ]);
  expect(named("step broken").map(({ attributes }) => attributes["segmentstream.attempt"])).toEqual([1, 2]);
  expect(spans.filter(({ name }) => name.startsWith("step")).map(parentOf)).toEqual(Array(4).fill("run shop"));
  const requests = named("GET crm");
  expect(requests.map(({ attributes }) => attributes["http.response.status_code"]).sort()).toEqual([200, 200, 503]);
  for (const span of requests) expect(parentOf(span)).toBe(`step ${String(span.attributes["url.path"])[1]}`);
  expect(
    JSON.stringify(spans.map(({ name, attributes, status, events }) => [name, attributes, status, events])),
  ).not.toMatch(/sk_live|alice/);
});
