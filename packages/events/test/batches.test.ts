import { expect, test } from "vitest";
import { eventSchema, t } from "../src/index.js";
import { purchaseOf, Rig, website } from "./support/rig.js";

const line = (id: string) => JSON.stringify(purchaseOf(id));
const AS_LINES = { headers: { "content-type": "application/x-ndjson" } };

interface Receipt {
  event_id: string;
  validation: { errors: { code: string }[] };
}
/** Each event's first error, or else its id. */
const verdictsOf = ({ results }: { results: Receipt[] }) =>
  results.map(({ event_id, validation }) => validation.errors[0]?.code ?? event_id);

test("a batch of each form has a verdict for each event, keeps every digit, and counts once if it is sent again", async () => {
  const count = eventSchema("count").version(1).fields({ n: t.int64() });
  const rig = await new Rig().start({ streams: [website.schemas(count)] });
  const eventsOf = (id: string) => [
    `{"event_id":"${id}", "event_type":"count","schema_version":1,"payload":{"n":9223372036854775807}}`,
    `{"event_id":"${id}!","event_type":"purchase","schema_version":1,"payload":{"amount":0.12345678901234567890}}`,
  ];
  const bodies = {
    a: `[${eventsOf("a")}]`,
    b: `{ "batch": [\n${eventsOf("b").join(",\n")}\n], "sentAt": "2024-03-01T09:30:00Z" }`,
    c: `${eventsOf("c").join("\r\n\r\n")}\n`,
  };
  const sent = [...Object.entries(bodies), ...Object.entries(bodies)];
  for (const [id, body] of sent) {
    const reply = await rig.post(body);
    expect([reply.status, verdictsOf(reply)]).toEqual([202, [id, "invalid_value"]]);
  }
  await rig.collector.flush();
  expect((await rig.query("select body from bronze.events_website order by sequence")).map(({ body }) => body)).toEqual(
    sent.flatMap(([id]) => eventsOf(id)),
  );
  expect(await rig.query("select _ss_event_id as id, n from bronze.events_website_count order by 1")).toEqual(
    ["a", "b", "c"].map((id) => ({ id, n: 2n ** 63n - 1n })),
  );
  expect(await rig.collector.metrics()).toContain('accepted_total{stream="website",status="valid"} 6');
});

test("what cannot be read is kept and flagged wherever it stands, and harms no other event", async () => {
  const rig = await new Rig().start();
  const deep = `{"a":${"[".repeat(64)}${"]".repeat(64)}}`;
  const [a, b] = [line("a"), line("b")];
  const stored = [];
  for (const bad of ["7", "[1]", "{oops}", '{"a":"\xe9"}', '{"a":"\0"}', deep, '{"event_id":"cut']) {
    const code = bad === deep ? "too_deep" : "invalid_json";
    const cases: [body: string, verdicts: string[]][] = [
      [`${bad}\n${a}\n${b}`, [code, "a", "b"]],
      [`${a}\n${b}\n${bad}`, ["a", "b", code]],
    ];
    if (!bad.endsWith("cut")) cases.push([`[${a},${bad},${b}]`, ["a", code, "b"]]);
    for (const [body, verdicts] of cases) {
      expect(verdictsOf(await rig.post(Buffer.from(body, "latin1")))).toEqual(verdicts);
    }
    stored.push({ body: bad.replace("\0", "\\u0000"), ids: 1n, times: BigInt(cases.length) });
  }
  await rig.collector.flush();
  expect(
    await rig.query(`select body, count(distinct event_id) as ids, count(*) as times from bronze.events_website
      where validation_status = 'invalid' group by body order by min(sequence)`),
  ).toEqual(stored);
});

test("a batch that cannot be split or is too long is refused whole, and its innocent twin is not", async () => {
  const rig = await new Rig().start();
  const many = (length: number) => Array.from({ length }, () => "{}");
  const [a, b] = [line("a"), line("b")];
  const refusals = {
    invalid_json: [
      `[\n${a},\n${b}\n`,
      `{"batch":[\n${a},\n${b}\n`,
      `[${a}}`,
      `[${a}][${b}]`,
      `[${a}]\n[${b}]`,
      `{"batch":[${a}]}\n{"batch":[${b}]}`,
      '{"event_type":"purchase","payload":\n{"order_id":"a"}\n',
      `{${'"a":1,\n'.repeat(2000)}`,
    ],
    invalid_batch: [`{"batch":${a}}`, `{"batch":[${a}],"context":{}}`, `{"batch":[${a}],"batch":[${b}]}`],
    too_many_events: [`[${many(1001)}]`, `[${many(9000)}]`, `{"batch":[${many(1001)}]}`, many(1001).join("\n")],
    too_large: [`[${Array(1000).fill(a)}]`],
  };
  for (const [code, bodies] of Object.entries(refusals))
    for (const body of bodies) expect([body, (await rig.post(body)).error?.code]).toEqual([body, code]);
  await rig.collector.flush();
  expect(await rig.ids()).toEqual([]);

  for (const body of [`[${many(1000)}]`, `${many(1000).join("\n")}\n`])
    expect((await rig.post(body)).results).toHaveLength(1000);
  for (const body of ["[]", '{"batch":[ ]}']) expect(await rig.post(body)).toEqual({ status: 202, results: [] });
  expect(verdictsOf(await rig.post(`${a}\n`, AS_LINES))).toEqual(["a"]);
  for (const single of [
    `${a}\n`,
    JSON.stringify(purchaseOf("a"), null, 2),
    { batch: [1], ...purchaseOf("a") },
    { event_id: "a", batch: "B-12" },
    purchaseOf("a", { batch: [] }),
  ])
    expect(await rig.post(single)).toMatchObject({ status: 202, event_id: "a" });
});
