import { randomBytes } from "node:crypto";
import pg from "pg";

export const lacksPostgres = ({ postgres }) =>
  !postgres && "it needs --postgres URL, of a server on which the user may create a database";

/** The first row of one statement. */
export async function ask(url, sql) {
  const client = new pg.Client(String(url));
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows?.[0];
}

/** Lends `use` the URL of a new database on a server, and then drops that. */
export async function inTemporaryDatabase(server, use) {
  const name = `segmentstream_bench_${randomBytes(4).toString("hex")}`;
  await ask(server, `create database ${name}`);
  try {
    return await use(Object.assign(new URL(server), { pathname: `/${name}` }).href);
  } finally {
    await ask(server, `drop database ${name}`);
  }
}
