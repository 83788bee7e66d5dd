import { pipeline } from "@segmentstream/core";
import { eventsClient } from "@segmentstream/events-client";
import { expectTypeOf, test } from "vitest";
import { type EventOf, eventSchema, eventStream, type Payload, t } from "../src/index.js";

const purchase = eventSchema("purchase")
  .version(1)
  .fields({
    amount: t.decimal(18, 2),
    items: t.array(t.struct({ sku: t.string() })),
    page: t.struct({ hits: t.int64() }),
  });
const logout = eventSchema("logout").version(3).fields({ at: t.timestamp() });
const website = eventStream("website").schemas(purchase).retentionDays(1).schemas(logout);

test("a contract has no notNull() and no JSON", () => {
  const begun = eventSchema("e").version(1);
  // @ts-expect-error: any field may be missing
  begun.fields({ a: t.array(t.string().notNull()) });
  // @ts-expect-error: it promises nothing
  begun.fields({ a: t.json() });
});

test("a sender is held to the stream's schemas", () => {
  expectTypeOf<Payload<typeof purchase>["amount"]>().toEqualTypeOf<string | null | undefined>();
  const events = eventsClient<EventOf<typeof website>>({ endpoint: "", writeKey: "" });
  events.send({ event_type: "purchase", schema_version: 1, payload: { amount: "1", items: [{ sku: "a" }] } });
  events.beacon({ event_type: "logout", schema_version: 3, payload: { at: new Date() } });
  // @ts-expect-error: a decimal is sent as a string
  events.send({ event_type: "purchase", schema_version: 1, payload: { amount: 1 } });
  // @ts-expect-error: there is no such version
  events.send({ event_type: "purchase", schema_version: 3, payload: {} });
  // @ts-expect-error: the field is another type's
  events.send({ event_type: "logout", schema_version: 3, payload: { amount: "1" } });
});

test("a pipeline's externals are typed from the contract", async () => {
  const [view, raw] = [website.view(purchase), website.raw()];
  const shop = pipeline()
    .external("purchases", (e) => e.table(view.table).schema(view.schema).watermark("_ss_sequence"))
    .external("raw", (e) => e.table(raw.table).schema(raw.schema));
  const [row] = await shop.read("purchases");
  expectTypeOf(row?.amount).toEqualTypeOf<string | null | undefined>();
  expectTypeOf(row?.page?.hits).toEqualTypeOf<bigint | null | undefined>();
  expectTypeOf(row?._ss_sequence).toEqualTypeOf<bigint | undefined>();
  expectTypeOf((await shop.read("raw"))[0]?.body).toEqualTypeOf<string | undefined>();
  // @ts-expect-error: it is not one of this stream's
  website.view(eventSchema("other").version(1).fields({}));
});
