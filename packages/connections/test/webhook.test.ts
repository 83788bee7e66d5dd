import { expect, it, vi } from "vitest";
import { secret, webhook } from "../src/index.js";
import { scratchFolder, serve } from "./support.js";

const context = () => ({ stateDir: scratchFolder(), signal: new AbortController().signal });
const alert = { event: "failed", text: "<!channel> *a* & <https://example.com|b>" };

it("posts an alert to an address that is a secret, with a text that can neither mention nor link", async () => {
  const api = await serve(() => ({ text: "ok" }));
  vi.stubEnv("SEGMENTSTREAM_WEBHOOK_SLACK", `${api.origin}/services/T000/hunter2`);
  await webhook(secret("slack")).send(alert, context());
  vi.unstubAllEnvs();
  const [{ method, target, body }] = api.received as [(typeof api.received)[0]];
  expect([method, target, JSON.parse(body)]).toEqual([
    "POST",
    "/services/T000/hunter2",
    { event: "failed", text: "&lt;!channel&gt; *a* &amp; &lt;https://example.com|b&gt;", mrkdwn: false },
  ]);
});

it.each([302, 400, 500])("fails on the status %i, and shows no path", async (status) => {
  const api = await serve(() => ({ status, headers: { location: "/elsewhere" } }));
  const channel = webhook(`${api.origin}/hunter2`);
  const error = await channel.send(alert, context()).catch((error) => error);
  expect([error.message, error.transient, api.received.length]).toEqual([`It answered ${status}.`, status !== 400, 1]);
  expect(JSON.stringify([channel.name, error])).not.toContain("hunter2");
});

it("says what is wrong with its address", async () => {
  for (const url of ["http://example.com/hunter2", "hunter2", undefined as never])
    expect(JSON.stringify(webhook(url).problems())).toMatch(/^(?!.*hunter2).*invalid_option/);
  await expect(webhook(secret("slack")).send(alert, context())).rejects.toMatchObject({
    remedy: expect.stringContaining("SEGMENTSTREAM_WEBHOOK_SLACK"),
  });
});
