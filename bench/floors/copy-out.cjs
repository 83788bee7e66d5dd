// The table of orders into a CSV file by bare COPY: copy-out.cjs URL FILE
const { createWriteStream } = require("node:fs");
const { pipeline } = require("node:stream/promises");
const { Client } = require("pg");
const { to } = require("pg-copy-streams");

async function main(url, file) {
  const client = new Client({ connectionString: url, options: "-c timezone=UTC" });
  await client.connect();
  await pipeline(client.query(to("copy orders to stdout (format csv, header)")), createWriteStream(file));
  await client.end();
}

main(...process.argv.slice(2));
