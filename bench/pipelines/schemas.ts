import { t } from "@segmentstream/core";

const order_id = t.int64().notNull();

export const ORDER = {
  order_id,
  customer_id: t.int64(),
  sku: t.string(),
  country: t.string(),
  amount: t.float64(),
  quantity: t.int64(),
  paid: t.boolean(),
  created_at: t.timestamp(),
};

/** By the name of their generator. */
export const SCHEMAS = {
  orders: ORDER,
  sparse_orders: ORDER,
  reviews: { order_id, email: t.string(), url: t.string(), body: t.string() },
  payments: {
    order_id,
    price: t.decimal(9, 2),
    total: t.decimal(18, 2),
    refund: t.decimal(18, 4),
    rate: t.decimal(38, 9),
  },
  baskets: {
    order_id,
    address: t.struct({ country: t.string(), zip: t.int64() }),
    tags: t.array(t.string()),
    items: t.array(t.struct({ sku: t.string(), quantity: t.int64() })),
  },
};
