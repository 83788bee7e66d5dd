import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import type { SecretStore } from "@segmentstream/connections";
import { messageOf, PipelineError } from "@segmentstream/errors";
import { requireKnownFormat } from "@segmentstream/errors/internal";
import {
  linkToPostgres,
  type PostgresLink,
  postgresDialect,
  postgresLocation,
} from "@segmentstream/warehouse/internal";

export interface PostgresStoreOptions {
  /** Keeps these secrets apart from others in the database, such as another target's. Default: `"default"`. */
  readonly name?: string;
}

const KEY_VARIABLE = "SEGMENTSTREAM_SECRETS_KEY";
const SHORTEST_KEY = 32;
const FORMAT = 1;
const TABLE = "_segmentstream_secrets.secrets";
const [NONCE_BYTES, TAG_BYTES] = [12, 16];
const { literal } = postgresDialect;

const failure = (message: string, remedy: string) =>
  new PipelineError({ code: "secret_store_failed", message, remedy });

/**
 * Keeps secrets and rotating tokens in Postgres, for every machine that has the key in `SEGMENTSTREAM_SECRETS_KEY`. They
 * are encrypted with AES-256-GCM before they leave the process. It needs `npm install pg pg-copy-streams`.
 *
 * @example
 * oauth2("crm").store(postgresStore(process.env.SECRETS_URL))
 */
export function postgresStore(
  url: string | undefined,
  { name: store = "default" }: PostgresStoreOptions = {},
): SecretStore {
  const location = postgresLocation(url);
  /** A value opens only under the name that it was stored by. */
  const labelOf = (name: string) => Buffer.from(JSON.stringify([store, name]));

  async function linked<Result>(use: (link: PostgresLink) => Promise<Result>): Promise<Result> {
    if (!url || !location)
      throw failure(
        "postgresStore() was given no URL of Postgres.",
        "Give one such as postgres://user:password@host:5432/database.",
      );
    const explain = (error: unknown) =>
      PipelineError.is(error)
        ? error
        : failure(
            `The secret store at ${location} failed: ${messageOf(error)}`,
            "Check the URL, the user's rights and that the server is up.",
          );
    const options = { needer: "postgresStore()", location, holder: "a secret store", explain, refuse: () => undefined };
    const link = await linkToPostgres(url, options, new AbortController().signal);
    return use(link).finally(() => link.close());
  }

  return {
    async get(name) {
      const key = keyFromEnvironment();
      const select = `select format, value from ${TABLE} where store = ${literal(store)} and name = ${literal(name)}`;
      const [row] = await linked(async (link) => ((await hasTable(link)) ? link.all(select) : []));
      if (!row) return undefined;
      requireKnownFormat(`The secret "${name}"`, row.format, FORMAT);
      try {
        const bytes = Buffer.from(row.value as string, "base64");
        const decipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(0, NONCE_BYTES), {
          authTagLength: TAG_BYTES,
        });
        decipher.setAAD(labelOf(name)).setAuthTag(bytes.subarray(-TAG_BYTES));
        return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
      } catch {
        throw failure(
          `The secret "${name}" was stored with another key, or has been changed.`,
          `Set ${KEY_VARIABLE} to the key that stored it, or configure it again.`,
        );
      }
    },
    async set(name, value) {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv("aes-256-gcm", keyFromEnvironment(), nonce).setAAD(labelOf(name));
      const sealed = Buffer.concat([nonce, cipher.update(value), cipher.final(), cipher.getAuthTag()]).toString(
        "base64",
      );
      await linked(async (link) => {
        await link.begin(`select pg_advisory_xact_lock(${lockOf(TABLE)})`);
        if (!(await hasTable(link)))
          await link.run(
            `create schema if not exists _segmentstream_secrets; create table ${TABLE} (store text, name text, format integer, value text, primary key (store, name))`,
          );
        await link.run(
          `insert into ${TABLE} values (${[store, name, FORMAT, sealed].map(literal)}) on conflict (store, name) do update set format = excluded.format, value = excluded.value`,
        );
        await link.commit();
      });
    },
    // The lock dies with its connection, and so with its worker.
    withLock: (name, work) =>
      linked((link) => link.run(`select pg_advisory_lock(${lockOf(String(labelOf(name)))})`).then(work)),
  };
}

const lockOf = (text: string): string => `hashtextextended(${literal(text)}, 0)`;

const hasTable = async (link: PostgresLink): Promise<boolean> =>
  (await link.run("select from pg_tables where schemaname = '_segmentstream_secrets' and tablename = 'secrets'")) > 0;

function keyFromEnvironment(): Buffer {
  const text = process.env[KEY_VARIABLE]?.trim() ?? "";
  if (text.length >= SHORTEST_KEY) return Buffer.from(hkdfSync("sha256", text, "", "segmentstream secrets", 32));
  throw failure(
    `${KEY_VARIABLE} ${text ? `has fewer than ${SHORTEST_KEY} characters` : "is not set"}.`,
    "Set it on every machine to the same random text, such as that of: openssl rand -base64 32",
  );
}
