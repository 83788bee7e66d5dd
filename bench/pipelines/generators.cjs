// The rows that a pipeline and its floor both load.
const COUNTRIES = ["US", "GB", "DE", "FR", "ES", "IT", "NL", "JP"];

exports.orders = function* (end, from = 0) {
  for (let id = from; id < end; id++) {
    yield {
      order_id: id,
      customer_id: id % 50_000,
      sku: `sku-${id % 1000}`,
      country: COUNTRIES[id % COUNTRIES.length],
      amount: (id % 10_000) / 100,
      quantity: 1 + (id % 5),
      paid: id % 3 > 0,
      created_at: new Date(1_704_067_200_000 + id * 31_000),
    };
  }
};

/** Orders in which about a third of the values are null. */
exports.sparse_orders = function* (end) {
  for (let id = 0; id < end; id++) {
    yield {
      order_id: id,
      customer_id: id % 3 === 0 ? null : id % 50_000,
      sku: id % 3 === 1 ? null : `sku-${id % 1000}`,
      country: id % 3 === 2 ? null : COUNTRIES[id % COUNTRIES.length],
      amount: id % 7 < 3 ? null : (id % 10_000) / 100,
      quantity: id % 4 === 0 ? null : 1 + (id % 5),
      paid: id % 5 < 2 ? null : id % 3 > 0,
      created_at: id % 2 === 0 ? null : new Date(1_704_067_200_000 + id * 31_000),
    };
  }
};

const REMARKS = [
  "It arrived a day early and well packed. The colour is a little darker than in the photograph, but it fits as described.",
  "The strap came loose within a week. Support answered the same day and sent another, which has held up well since then.",
  "Exactly what was ordered, at a fair price. The instructions could be clearer about the washers, so allow half an hour.",
  "Größe und Qualität stimmen, für 49 € ein schönes Stück. Die Lieferung nach Köln hat leider fünf Tage länger gedauert.",
];

/** Strings of about 25, 60 and 130 characters. A quarter of the longest are not ASCII. */
exports.reviews = function* (end) {
  for (let id = 0; id < end; id++) {
    yield {
      order_id: id,
      email: `customer-${id % 50_000}@example.com`,
      url: `https://shop.example.com/products/sku-${id % 1000}/reviews?order=${id}`,
      body: `Order ${id}: ${REMARKS[id % REMARKS.length]}`,
    };
  }
};

/** Decimals as text, as APIs give them, stored in 4, 8 and 16 bytes. */
exports.payments = function* (end) {
  for (let id = 0; id < end; id++) {
    yield {
      order_id: id,
      price: `${id % 1000}.${10 + (id % 90)}`,
      total: `${id % 500_000}.${10 + (id % 89)}`,
      refund: `-${id % 100}.${1000 + (id % 9000)}`,
      rate: `1.${100_000_000 + (id % 1_000_000)}`,
    };
  }
};

/** A struct, a list of none to two strings and a list of one to three structs. */
exports.baskets = function* (end) {
  for (let id = 0; id < end; id++) {
    const items = [];
    for (let item = 0; item <= id % 3; item++) items.push({ sku: `sku-${(id + item) % 1000}`, quantity: 1 + item });
    yield {
      order_id: id,
      address: { country: COUNTRIES[id % COUNTRIES.length], zip: id % 90_000 },
      tags: ["gift", "express"].slice(0, (id >> 1) % 3),
      items,
    };
  }
};

const DAY_MS = 86_400_000;
const FIRST_DAY = Date.UTC(2010, 0, 1);
exports.midnight = (day) => new Date(FIRST_DAY + day * DAY_MS);

/** A thousand events a day, from one midnight until another. */
exports.events = function* (start, end) {
  for (let day = (start - FIRST_DAY) / DAY_MS; day < (end - FIRST_DAY) / DAY_MS; day++) {
    const ts = exports.midnight(day);
    for (let id = day * 1000; id < (day + 1) * 1000; id++) yield { id, ts, cents: id % 10_000, paid: id % 3 > 0 };
  }
};
