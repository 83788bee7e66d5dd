import { eventSchema, eventStream, t } from "@segmentstream/events";

const purchase = eventSchema("purchase")
  .version(1)
  .fields({
    order_id: t.string(),
    customer: t.int64(),
    amount: t.decimal(18, 2),
    placed_at: t.timestamp(),
    page: t.struct({ url: t.string() }),
    items: t.array(t.struct({ sku: t.string(), count: t.int32() })),
  });

export const streams = [eventStream("shop").schemas(purchase)];
