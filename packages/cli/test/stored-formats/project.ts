// The project whose state is frozen. It may gain assets and streams, but those that it has must not change.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { oauth2 } from "@segmentstream/connections";
import { folderCache, pipeline, t, type Warehouse } from "@segmentstream/core";
import { eventSchema, eventStream } from "@segmentstream/events";
import { fromFiles, toFiles } from "@segmentstream/io/files";
import { fromSinger } from "@segmentstream/io/singer";
import { daily } from "@segmentstream/partitions";
import { onTestFinished } from "vitest";

export const STATE = "state";
export const SECRETS_KEY = "a made-up key that guards made-up secrets";

export const EVERY_TYPE = {
  text: "Größe 'x' \"y\"\n",
  flag: true,
  ratio: 0.1,
  small: -128,
  large: 9_223_372_036_854_775_807n,
  money: "12345678901234567890.123456789",
  day: "0001-01-01",
  at: "2024-03-31T00:59:59.999999Z",
  extra: { id: 9_007_199_254_740_993n, tags: ["a", null] },
  lines: [{ sku: "shoe", count: 2 }, null],
};

export const FITTED = { at: new Date(0), weights: new Map([["eu", 2n ** 70n]]) };

/** What the world outside gives: `first` before the state was frozen, and `later` after it. */
type Era = "first" | "later";

export const days = daily("2024-03-30").timezone("Europe/Berlin").until("2024-04-01");
const id = t.int32().notNull();

/** `isMended` has the schema and the option under which the dead letters fit. */
export const shop = (warehouse: Warehouse, era: Era, isMended = false) =>
  pipeline("shop")
    .warehouse(warehouse)
    .source("every_type", (s) =>
      s
        .schema({
          text: t.string(),
          flag: t.boolean(),
          ratio: t.float64(),
          small: t.int8(),
          large: t.int64(),
          money: t.decimal(38, 9),
          day: t.date(),
          at: t.timestamp(),
          extra: t.json(),
          lines: t.array(t.struct({ sku: t.string(), count: t.int32() })),
        })
        .rows(() => [EVERY_TYPE]),
    )
    .model("every_type_counted", (m) =>
      m.from("every_type").schema({ n: t.int64() }).sql("select count(*) as n from every_type"),
    )
    .source("orders", (s) =>
      s
        .schema({ placed_at: t.timestamp().notNull(), cents: t.int64() })
        .partitionBy("placed_at", days)
        .rows(({ partition }) => [{ placed_at: partition.start, cents: 250 }]),
    )
    .model("revenue", (m) =>
      m
        .tier("gold")
        .from("orders")
        .schema({ day: t.date(), cents: t.int64() })
        .partitionBy("day", days)
        .query((db, { fn }) =>
          db.selectFrom("orders").select((eb) => [fn.localDate(eb.ref("placed_at"), days.zone).as("day"), "cents"]),
        ),
    )
    .model("total", (m) =>
      m.fromAll("revenue").view().schema({ cents: t.int64() }).sql("select sum(cents) as cents from revenue"),
    )
    .source("tickets", (s) =>
      s
        .schema({ desk: t.string().notNull(), id, updated_at: t.timestamp().notNull(), asked_from: t.timestamp() })
        .each("desk", ["north"])
        .mergeOn("id")
        .incremental("updated_at")
        .rows(({ each, cursor }) =>
          era === "first"
            ? [{ desk: each, id: 1, updated_at: "2024-03-01T09:00:00.000001Z" }]
            : [{ desk: each, id: 2, updated_at: "2024-03-02T09:00:00Z", asked_from: cursor.start }],
        ),
    )
    .source("customers", (s) =>
      s
        .schema({ id, plan: t.string() })
        .history({ key: ["id"] })
        .rows(() => [
          { id: 1, plan: "free" },
          { id: 2, plan: era === "first" ? "free" : "paid" },
        ]),
    )
    .source("inbox", (s) => s.schema({ id }).incremental().load(fromFiles("inbox/*.csv")))
    .source("issues", (s) =>
      s
        .schema({ id })
        .mergeOn("id")
        .incremental()
        .load(fromSinger(["node", "tap.mjs"], { stream: "issues" })),
    )
    .source("readings", (s) =>
      s
        .schema({ level: isMended ? t.int16() : t.int8() })
        .append()
        .deadLetters()
        .rows(() => [{ level: 1 }, { level: 300 }]),
    )
    .source("invoices", (s) =>
      s
        .schema({ id, due: t.date() })
        .deadLetters()
        .load(fromFiles("invoices.csv", isMended ? { dateFormat: "%d/%m/%Y" } : {})),
    )
    .export("plans", (e) => e.from("inbox").write(toFiles("out/{id}.csv")))
    .task("fit", (k) => k.cache(folderCache(`${STATE}/cache`)).run(() => (era === "first" ? FITTED : undefined)))
    .task("flaky", (k) =>
      k.run(() => {
        if (era === "first") throw new Error("Not yet.");
      }),
    )
    .job("load", (j) => j.select("every_type", "every_type_counted"))
    .schedule("rarely", (s) => s.job("load").every("36500d"))
    .schedule("paused", (s) => s.job("load").every("1h"));

/** A Singer tap that gives the record after the one in its state. */
export const TAP = `import { readFileSync } from "node:fs";
const at = process.argv.indexOf("--state");
const id = (at < 0 ? 0 : JSON.parse(readFileSync(process.argv[at + 1], "utf8")).last) + 1;
console.log(JSON.stringify({ type: "RECORD", stream: "issues", record: { id } }));
console.log(JSON.stringify({ type: "STATE", value: { last: id } }));
`;

const first = eventSchema("purchase")
  .version(1)
  .fields({ amount: t.decimal(18, 2) });
const second = eventSchema("purchase")
  .version(2)
  .fields({ ...first.fields, coupon: t.string() });

export const streams = [eventStream("website").schemas(first, second), eventStream("app")];

export const purchase = (id: string, amount: string): string =>
  JSON.stringify({ event_id: id, event_type: "purchase", schema_version: 1, payload: { amount } });

export async function send(origin: string, stream: string, writeKey: string, body: string): Promise<number> {
  const headers = { authorization: `Bearer ${writeKey}` };
  return (await fetch(`${origin}/v1/streams/${stream}`, { method: "POST", headers, body })).status;
}

/** A connection to a provider on loopback, which gives a new refresh token for each, and lists the forms that it got. */
export async function crm() {
  const forms: Record<string, string>[] = [];
  const server = createServer(async (request, response) => {
    const form = Object.fromEntries(new URLSearchParams(await text(request)));
    if (request.url === "/token") forms.push(form);
    const tokens = { access_token: "access", refresh_token: `after-${form.refresh_token}`, expires_in: 1 };
    response.setHeader("content-type", "application/json").end(JSON.stringify({ ...tokens, token_type: "bearer" }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const connection = oauth2("crm")
    .authorizeUrl(`${origin}/authorize`)
    .tokenUrl(`${origin}/token`)
    .clientAuth("body")
    .api(`${origin}/api/`);
  return { connection, forms };
}
