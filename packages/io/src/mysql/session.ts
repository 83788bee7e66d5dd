import { readFileSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { optionalPeers, untilAborted } from "@segmentstream/warehouse";
import type { Connection, ConnectionOptions, TypeCastField } from "mysql2";
import { failureOf } from "./errors.js";
import { CALLER } from "./options.js";
import type { Address } from "./url.js";

/** A row's values as MySQL prints them. */
export type Texts = (string | null)[];

/** A column that is selected under this name comes as base64. */
export const AS_BYTES = "_ss_bytes";

const [PAGE_ROWS, PAGE_CHARACTERS] = [1024, 4 * 2 ** 20];
const KEEP_ALIVE_MS = 30_000;
/** The server hangs up on a reader that keeps it waiting for longer, as a slow warehouse may. */
const PATIENCE_SECONDS = 86_400;

/** No default of the server's may change what is read: `sql_select_limit`, for one, would cut a table short in silence. */
const SET_UP = [
  `set names utf8mb4, time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES', autocommit = 1, sql_auto_is_null = 0,
    sql_big_selects = 1, sql_select_limit = 18446744073709551615,
    net_write_timeout = ${PATIENCE_SECONDS}, wait_timeout = ${PATIENCE_SECONDS}`,
  "set session transaction isolation level repeatable read, read only",
];

/** The driver's own conversions round long numbers and move times. */
const asText = (field: TypeCastField): string | null => field.string(field.name === AS_BYTES ? "base64" : "utf8");

function tlsOf({ sslMode, sslCa }: Address): Pick<ConnectionOptions, "ssl"> {
  if (sslMode === "disabled") return {};
  const checks = { rejectUnauthorized: sslMode.startsWith("verify"), verifyIdentity: sslMode === "verify_identity" };
  return { ssl: { ...checks, ...(sslCa !== undefined && { ca: readFileSync(sslCa) }) } };
}

/** One connection, which only reads, and runs one statement at a time. */
export class Session {
  #failure: { readonly error: unknown } | undefined;
  #wake: () => void = () => {};
  #isReading = false;

  private constructor(
    readonly address: Address,
    private readonly connection: Connection,
    private readonly socket: Socket,
    private readonly signal: AbortSignal,
  ) {
    // A statement that streams is not told that its connection is lost.
    connection.on("error", this.#fail);
  }

  static async open(address: Address, signal: AbortSignal): Promise<Session> {
    const driver = await optionalPeers(CALLER, "mysql2", async () => (await import("mysql2")).default);
    const { host, port, user, password, database, location } = address;
    let session: Session | undefined;
    try {
      const options = { host, port, user, password, database, ...tlsOf(address), flags: ["-LOCAL_FILES"] };
      // The socket is ours, since the driver's way to hang up waits for the rest of a table.
      const stream = connect({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS });
      const allowPublicKeyRetrieval = address.getsPublicKey;
      const connection = driver.createConnection({ ...options, stream, allowPublicKeyRetrieval });
      session = new Session(address, connection, stream, signal);
      for (const statement of SET_UP) await session.all(statement);
      return session;
    } catch (error) {
      session?.socket.destroy();
      signal.throwIfAborted();
      const failure = failureOf(error, location);
      if (address.sslMode !== "preferred" || Object(failure.cause).code !== "HANDSHAKE_NO_SSL_SUPPORT") throw failure;
      return Session.open({ ...address, sslMode: "disabled" }, signal);
    }
  }

  async all(sql: string): Promise<Texts[]> {
    const rows: Texts[] = [];
    for await (const page of this.pages(sql)) for (const row of page) rows.push(row);
    return rows;
  }

  /** The server is kept waiting while a full page has not been taken. */
  async *pages(sql: string): AsyncGenerator<Texts[]> {
    const { connection } = this;
    let [page, characters, isDone] = [[] as Texts[], 0, false];
    const isFull = () => page.length >= PAGE_ROWS || characters >= PAGE_CHARACTERS;
    /** The server's refusal of this statement alone, after which the connection can go on. */
    let refusal: unknown;
    this.#isReading = true;
    if (!this.#failure)
      connection
        .query({ sql, rowsAsArray: true, typeCast: asText })
        .on("error", (error) => {
          if (error.fatal || !Object(error).sqlMessage) this.#fail(error);
          else refusal = error;
        })
        .on("result", (row: unknown) => {
          if (!Array.isArray(row)) return;
          page.push(row);
          for (const text of row as Texts) characters += text === null ? 0 : text.length;
          if (!isFull()) return;
          connection.pause();
          this.#wake();
        })
        .on("end", () => {
          isDone = true;
          this.#wake();
        });
    for (;;) {
      if (!this.#failure && !isDone && !isFull())
        await untilAborted(new Promise<void>((resolve) => (this.#wake = resolve)), this.signal);
      if (this.#failure) throw failureOf(this.#failure.error, this.address.location);
      const [given, isLast] = [page, isDone];
      [page, characters] = [[], 0];
      if (isLast) this.#isReading = false;
      else connection.resume();
      if (refusal) throw failureOf(refusal, this.address.location);
      if (given.length > 0) yield given;
      if (isLast) return;
    }
  }

  /** Says goodbye if it can, since the server logs a connection that is only dropped. */
  close(): void {
    if (this.#isReading || this.#failure) this.socket.destroy();
    else {
      this.connection.end();
      this.socket.unref();
    }
  }

  readonly #fail = (error: unknown): void => {
    this.#failure ??= { error };
    this.#wake();
  };
}
