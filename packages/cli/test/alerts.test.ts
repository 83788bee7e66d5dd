import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { Project } from "./support/project.js";

const PIPELINE = `
import { secret, webhook } from "@segmentstream/connections";
import { pipeline, t } from "@segmentstream/core";

export default pipeline("shop")
  .source("orders", (s) => s.schema({ id: t.int64() }).freshWithin("1h").rows(() => [{ id: process.env.ID ?? "1" }]))
  .notify(webhook(secret("slack")));
`;

test("a failure fails status --check, and reaches a webhook that was down", async () => {
  const project = new Project();
  const received: unknown[] = [];
  let status = 503;
  const server = createServer(async (request, response) => {
    const body = await json(request);
    if (status === 200) received.push(body);
    response.writeHead(status).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close(() => project.remove()));
  const env = { SEGMENTSTREAM_WEBHOOK_SLACK: `http://127.0.0.1:${(server.address() as AddressInfo).port}/hunter2` };
  project.write("pipeline.ts", PIPELINE);

  const failed = await project.run(["run", "--all"], { env: { ...env, ID: "<!channel>" } });
  expect(failed.stderr).toMatch(/^(?!.*hunter2).*It answered 503/s);
  const checked = await project.run(["status", "--check"]);
  expect([checked.code, checked.stdout]).toEqual([1, expect.stringMatching(/orders is late.*orders failed/s)]);

  status = 200;
  await project.json(["run", "--all"], { env });
  expect(received).toMatchObject([
    { event: "failed", text: expect.stringContaining("&lt;!channel&gt;") },
    { event: "recovered", of: "failed" },
  ]);
  expect((await project.run(["status", "--check"])).code).toBe(0);
  const unset = await project.run(["serve", "--once"]);
  expect([unset.code, unset.stderr]).toEqual([1, expect.stringContaining("SEGMENTSTREAM_WEBHOOK_SLACK")]);
});
