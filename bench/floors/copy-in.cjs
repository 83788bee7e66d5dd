// SIZE orders into a new table by bare COPY, with no validation, escaping or nulls: copy-in.cjs URL SIZE
const { pipeline } = require("node:stream/promises");
const { Client } = require("pg");
const { from } = require("pg-copy-streams");
const { orders } = require("../pipelines/generators.cjs");

function* chunks(size) {
  let chunk = "";
  for (const { order_id, customer_id, sku, country, amount, quantity, paid, created_at } of orders(size)) {
    chunk += `${order_id}\t${customer_id}\t${sku}\t${country}\t${amount}\t${quantity}\t${paid}\t${created_at.toISOString()}\n`;
    if (chunk.length < 65_536) continue;
    yield chunk;
    chunk = "";
  }
  yield chunk;
}

async function main(url, size) {
  const client = new Client(url);
  await client.connect();
  await client.query(`create table orders (order_id bigint, customer_id bigint, sku text, country text, amount float8,
    quantity bigint, paid boolean, created_at timestamptz)`);
  await pipeline(chunks(Number(size)), client.query(from("copy orders from stdin")));
  await client.end();
}

main(...process.argv.slice(2));
