// Each workload on bare DuckDB, with no validation and no ledger: duckdb.cjs DATABASE WORK [ARGUMENT...]
const { DuckDBInstance } = require("@duckdb/node-api");
const generators = require("../pipelines/generators.cjs");
const { appending, fieldsOf } = require("./append-all.cjs");

const ORDER = {
  order_id: "BIGINT",
  customer_id: "BIGINT",
  sku: "VARCHAR",
  country: "VARCHAR",
  amount: "DOUBLE",
  quantity: "BIGINT",
  paid: "BOOLEAN",
  created_at: "TIMESTAMPTZ",
};

/** By the name of their generator. */
const COLUMNS = {
  orders: ORDER,
  sparse_orders: ORDER,
  reviews: { order_id: "BIGINT", email: "VARCHAR", url: "VARCHAR", body: "VARCHAR" },
  payments: {
    order_id: "BIGINT",
    price: "DECIMAL(9, 2)",
    total: "DECIMAL(18, 2)",
    refund: "DECIMAL(18, 4)",
    rate: "DECIMAL(38, 9)",
  },
  baskets: {
    order_id: "BIGINT",
    address: { country: "VARCHAR", zip: "BIGINT" },
    tags: ["VARCHAR"],
    items: [{ sku: "VARCHAR", quantity: "BIGINT" }],
  },
  events: { id: "BIGINT", ts: "TIMESTAMPTZ", cents: "BIGINT", paid: "BOOLEAN" },
};

const literal = (text) => `'${text.replaceAll("'", "''")}'`;

async function load(db, table, columns, rows) {
  await db.run(`create table ${table} (${fieldsOf(columns)})`);
  appending(columns, { hasNulls: table === "sparse_orders" })(await db.createAppender(table), rows);
}

const works = {
  async hello(db) {
    await load(db, "orders", { amount: "DOUBLE" }, [{ amount: 25 }]);
    await db.run("create table revenue as select sum(amount) as total from orders");
  },
  rows: (db, table, size) => load(db, table, COLUMNS[table], generators[table](Number(size))),
  csv: (db, file) => db.run(`create table orders as from read_csv(${literal(file)})`),
  jsonl: (db, file) => db.run(`create table orders as from read_json(${literal(file)})`),
  // Not a floor: it writes the file that the two above read, in the format of its extension.
  async "write-file"(db, file, size) {
    await works.rows(db, "orders", size);
    const createdAt = "strftime(make_timestamp(epoch_us(created_at)), '%Y-%m-%dT%H:%M:%SZ')";
    await db.run(`copy (select * replace (${createdAt} as created_at) from orders) to ${literal(file)}
      (format ${file.endsWith(".csv") ? "csv" : "json"})`);
  },
  async backfill(db, days, batch) {
    await db.run(`create table events (${fieldsOf(COLUMNS.events)});
      create table paid_events (id bigint, ts timestamptz, cents bigint);
      create table totals (ts timestamptz, n bigint, cents bigint)`);
    const append = appending(COLUMNS.events);
    for (let day = 0; day < days; day += Number(batch)) {
      const [start, end] = [day, day + Number(batch)].map(generators.midnight);
      const within = `ts >= '${start.toISOString()}' and ts < '${end.toISOString()}'`;
      await db.run(`begin; delete from events where ${within}`);
      append(await db.createAppender("events"), generators.events(start, end));
      await db.run(`commit; begin; delete from paid_events where ${within};
        insert into paid_events select id, ts, cents from events where paid and ${within}; commit`);
      await db.run(`begin; delete from totals where ${within};
        insert into totals select ts, count(*), sum(cents) from paid_events where ${within} group by ts; commit`);
    }
  },
  async models(db, size) {
    await db.run("create table seed as from range(1000) t(x0)");
    for (let chain = 0; chain < size / 10; chain++) {
      for (let k = 1; k <= 10; k++) {
        const input = k === 1 ? "seed" : `m_${chain}_${k - 1}`;
        await db.run(`create table m_${chain}_${k} as select *, x${k - 1} + 1 as x${k} from ${input}`);
      }
    }
  },
};

const [file, work, ...args] = process.argv.slice(2);
DuckDBInstance.create(file, { autoinstall_known_extensions: "false" }).then(async (instance) => {
  const db = await instance.connect();
  await works[work](db, ...args);
  db.closeSync();
  instance.closeSync();
});
