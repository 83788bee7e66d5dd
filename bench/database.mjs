import pg from "pg";

/** The first row of one statement. */
export async function ask(url, sql) {
  const client = new pg.Client(String(url));
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows?.[0];
}

/** Lends `use` the URL of a new database on a server, and then drops that. */
export async function inTemporaryDatabase(server, use) {
  if (!server) throw new Error("Give the URL of a Postgres server on which the user may create a database.");
  const name = `segmentstream_bench_${process.pid}`;
  await ask(server, `create database ${name}`);
  try {
    return await use(Object.assign(new URL(server), { pathname: `/${name}` }).href);
  } finally {
    await ask(server, `drop database ${name}`);
  }
}
