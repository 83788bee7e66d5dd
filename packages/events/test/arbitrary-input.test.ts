import fc from "fast-check";
import { expect, test } from "vitest";
import { eventSchema, t } from "../src/index.js";
import { decodeRecord, encodeRecord, scanRecords } from "../src/log/records.js";
import { isStorable } from "../src/validate/fit-payload.js";
import { bodyValidator } from "../src/validate/validate-body.js";
import { isName } from "../src/validate/validate-event.js";

const SEEDED = { seed: 20_240_301, numRuns: 1500 };

const scalars = {
  s: t.string(),
  b: t.boolean(),
  i: t.int16(),
  l: t.int64(),
  f: t.float64(),
  d: t.decimal(9, 2),
  day: t.date(),
  at: t.timestamp(),
  local: t.localTimestamp(),
  time: t.time(),
  span: t.interval(),
  raw: t.bytes(),
};
const { snapshot } = eventSchema("e")
  .version(1)
  .fields({ ...scalars, list: t.array(t.struct(scalars)), toString: t.struct(scalars) });

const text = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.constantFrom(
    "e",
    "",
    "\0",
    "\ud800",
    "1.005",
    "1e9999",
    "9223372036854775808",
    "2024-02-30",
    "0001-01-01T00:00:00+23:59",
    "9999-12-31T23:59:60Z",
  ),
);
const name = fc.oneof(
  fc.constantFrom(
    ...snapshot.fields.map((field) => field.name),
    "__proto__",
    "constructor",
    "toJSON",
    "isLosslessNumber",
    "length",
  ),
  text,
);
// As text, since the numbers and repeated keys that matter are those that no JavaScript value has.
const { value, object } = fc.letrec<Record<"value" | "object", string>>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(
      "null",
      "true",
      "1",
      "-0",
      "1e999",
      "1.5",
      "9007199254740993",
      "1".repeat(400),
      "0.1234567890123456789",
      "1.0000000000000000001",
    ),
    text.map((each) => JSON.stringify(each)),
    fc.array(tie("value"), { maxLength: 3 }).map((items) => `[${items}]`),
    tie("object"),
  ),
  object: fc
    .array(fc.tuple(name, tie("value")), { maxLength: 6 })
    .map((pairs) => `{${pairs.map(([key, item]) => `${JSON.stringify(key)}:${item}`)}}`),
}));
const event = fc
  .tuple(value, fc.oneof(fc.constant('"e"'), value), fc.oneof(fc.constant("1"), value), fc.oneof(object, value))
  .map(
    ([id, type, version, payload]) =>
      `{"event_id":${id},"event_type":${type},"schema_version":${version},"payload":${payload}}`,
  );

test("any body is refused or validated, and what is validated can be stored anywhere", () => {
  const validate = bodyValidator([snapshot], [snapshot]);
  const aloneOrInBatch = event.chain((each) => fc.constantFrom(each, `[${each},{}]`, `{}\n${each}`));
  const bodies = fc.oneof(
    { weight: 3, arbitrary: event.map((each) => Buffer.from(each)) },
    fc
      .tuple(aloneOrInBatch, fc.nat(), fc.nat(255))
      .map(
        ([each, at, byte]) =>
          Buffer.from(each).map((old, index) => (index === at % each.length ? byte : old)) as Buffer,
      ),
    fc.uint8Array().map(Buffer.from),
  );
  const seen = new Set<string>();
  fc.assert(
    fc.property(bodies, (body) => {
      const validated = validate(body);
      if (!("events" in validated)) return void seen.add("refused");
      for (const { verdict, text } of validated.events) {
        const { id, violations, payload } = verdict;
        seen.add(violations.length === 0 ? "valid" : violations[0]?.code === "invalid_json" ? "broken" : "invalid");
        expect(isName(id)).toBe(true);
        const received = { ...verdict, time: 0, body: text };
        expect(read(encodeRecord(received))).toEqual([received]);
        expect(validated.isBatch || Buffer.from(text).equals(body)).toBe(true);
        JSON.parse(`[${payload},${JSON.stringify([violations, text])}]`, (key, item) => {
          expect(isStorable(key) && (typeof item !== "string" || isStorable(item))).toBe(true);
          return item;
        });
      }
    }),
    SEEDED,
  );
  expect([...seen].sort()).toEqual(["broken", "invalid", "refused", "valid"]);
});

test("a fraction is no integer however close it comes, and is still a float", () => {
  const validate = bodyValidator([snapshot], [snapshot]);
  const verdictOn = (member: string) => {
    const validated = validate(Buffer.from(`{"event_type":"e","schema_version":1,"payload":{${member}}}`));
    return "events" in validated && validated.events[0];
  };
  for (const fraction of ["4503599627370496.5", "1.0000000000000000001", "-0.99999999999999999999", "1e-400"]) {
    for (const field of ["i", "l"])
      expect(verdictOn(`"${field}":${fraction}`)).toMatchObject({
        verdict: { violations: [{ code: "invalid_value" }], payload: `{"${field}":null}` },
      });
    expect(verdictOn(`"f":${fraction}`)).toMatchObject({
      verdict: { violations: [], payload: `{"f":${Number(fraction)}}` },
    });
  }
  for (const whole of ["120.0000000000000000000", "1.2000000000000000000e2", "12000000000000000000e-17"])
    expect(verdictOn(`"i":${whole}`)).toMatchObject({ verdict: { violations: [], payload: '{"i":120}' } });
  expect(verdictOn('"i":0.00000000000000000000')).toMatchObject({ verdict: { violations: [] } });
});

const FORMS: ((events: string[], gap: string) => string)[] = [
  (events, gap) => `${gap}[${gap}${events.join(`${gap},${gap}`)}${gap}]${gap}`,
  (events, gap) => `\uFEFF{"sentAt":"],",${gap}"batch"${gap}:${gap}[${events.join(`,${gap}`)}]${gap}}`,
  (events, gap) => `${gap}${events.join(`${gap}\n`)}${gap}`,
];

test("in a batch of any form, each event has the text and the verdict that it would have alone", () => {
  const validate = bodyValidator([snapshot], [snapshot]);
  const eventsOf = (body: string) => {
    const validated = validate(Buffer.from(body));
    if (!("events" in validated)) throw new Error(validated.message);
    // An event with no usable id gets a random one.
    return validated.events.map(({ text, verdict }) => ({ text, ...verdict, id: verdict.id.replace(/^\S{36}$/, "") }));
  };
  fc.assert(
    fc.property(
      fc.array(event, { minLength: 2, maxLength: 4 }),
      fc.constantFrom(...FORMS),
      fc.constantFrom("", " ", "\r\n\t"),
      (events, form, gap) => void expect(eventsOf(form(events, gap))).toEqual(events.flatMap(eventsOf)),
    ),
    { ...SEEDED, numRuns: 400 },
  );
});

const received = fc.record({
  time: fc.nat(),
  id: fc.string({ unit: "binary" }),
  type: fc.option(fc.string()),
  version: fc.option(fc.nat()),
  violations: fc.constant([]),
  payload: fc.option(fc.json()),
  body: fc.string({ unit: "binary" }),
});
const read = (bytes: Buffer) => scanRecords(bytes).records.map((extent) => decodeRecord(bytes, extent));

test("a log that is cut anywhere gives its whole records, and no alarm", () => {
  fc.assert(
    fc.property(fc.array(received, { maxLength: 5 }), fc.nat(), (events, at) => {
      const records = events.map(encodeRecord);
      const bytes = Buffer.concat(records);
      const cut = bytes.subarray(0, at % (bytes.length + 1));
      expect(read(cut)).toEqual(
        events.filter((_, index) => Buffer.concat(records.slice(0, index + 1)).length <= cut.length),
      );
      expect(scanRecords(cut).damagedBytes).toBe(0);
    }),
    SEEDED,
  );
});

test("a changed byte is noticed and costs only its record, and any bytes between records cost none", () => {
  fc.assert(
    fc.property(
      fc.array(received, { minLength: 1, maxLength: 5 }),
      fc.nat(),
      fc.nat(),
      fc.integer({ min: 1, max: 255 }),
      fc.uint8Array(),
      (events, which, at, flip, noise) => {
        const records = events.map(encodeRecord);
        expect(read(Buffer.concat(records.flatMap((record) => [noise, record, Buffer.from([0xff]), noise])))).toEqual(
          events,
        );
        const hit = records[which % records.length] as Buffer;
        hit[at % hit.length] = (hit[at % hit.length] as number) ^ flip;
        expect(read(Buffer.concat(records))).toEqual(events.toSpliced(which % records.length, 1));
        expect(scanRecords(Buffer.concat(records)).damagedBytes).toBeGreaterThan(0);
      },
    ),
    SEEDED,
  );
});
