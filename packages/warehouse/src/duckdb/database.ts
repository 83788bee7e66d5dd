import type { DuckDBInstance } from "@duckdb/node-api";
import { tableKey } from "../contract/ledger.js";
import type { TableName } from "../contract/warehouse.js";
import { Turnstile } from "../load/turnstile.js";
import { Books } from "./books/books.js";
import { createInstance, IN_MEMORY, type InstanceOptions } from "./engine.js";
import { Leases } from "./leases.js";
import { isBlank } from "./new-file.js";
import { WrittenDays } from "./publish/written-days.js";
import { ResultTypes } from "./result-types.js";
import { closeInstance, withSession } from "./session.js";
import { identifier } from "./sql/spelling.js";

/**
 * One open DuckDB database. While it is open no other process can write to it, so what it remembers about its catalog
 * and ledger stays true and saves each step several statements.
 */
export class Database {
  readonly resultTypes: ResultTypes = new ResultTypes();
  readonly writtenDays: WrittenDays = new WrittenDays();
  /** Two `create … if not exists` at once conflict. */
  readonly catalogTurn: Turnstile = new Turnstile(1);
  readonly #relations = new Map<string, TableName & { kind: "table" | "view" }>();
  readonly #schemas = new Set<string>();
  readonly #books = new Map<string, Promise<Books>>();
  readonly #turns = new Map<string, Turnstile>();
  readonly #withLetters = new Set<string>();
  readonly #withState = new Set<string>();

  private constructor(
    readonly instance: DuckDBInstance,
    readonly leases: Leases,
  ) {}

  static async open(path: string, options: InstanceOptions, leases: Leases = new Leases()): Promise<Database> {
    const database = new Database(await createInstance(path, options), leases);
    try {
      // Listing the catalog takes 10 ms, even an empty one.
      if (path === IN_MEMORY || isBlank(path)) return database;
      await withSession(database.instance, undefined, async (session) => {
        const relations = await session.all(
          `select schema_name as schema, table_name as name, 'table' as kind from duckdb_tables()
           union all select schema_name, view_name, 'view' from duckdb_views() where not internal`,
        );
        for (const { kind, ...table } of relations) database.remember(table as never, kind as never);
      });
    } catch (error) {
      database.close();
      throw error;
    }
    return database;
  }

  /** What is recorded under a prefix. Refuses a format that is too new. */
  books(prefix: string): Promise<Books> {
    const books = this.#books.get(prefix) ?? this.#openBooks(new Books(prefix));
    this.#books.set(prefix, books);
    return books;
  }

  async #openBooks(books: Books): Promise<Books> {
    if (!this.kindOf(books.format)) return books;
    await withSession(this.instance, undefined, async (session) => {
      await books.open(session);
      for (const { letters, ...table } of await books.annotated(session))
        this.rememberBooks(table, { letters, state: !letters });
    });
    return books;
  }

  kindOf(table: TableName): "table" | "view" | undefined {
    return this.#relations.get(tableKey(table))?.kind;
  }

  relations(): TableName[] {
    return [...this.#relations.values()];
  }

  remember(table: TableName, kind: "table" | "view"): void {
    this.#relations.set(tableKey(table), { ...table, kind });
    this.#schemas.add(table.schema);
  }

  forget(table: TableName): void {
    this.#relations.delete(tableKey(table));
  }

  /** Notes that a table may have dead letters or a state, so that commits to all the others need not look. */
  rememberBooks(table: TableName, { letters, state }: { letters: boolean; state: boolean }): void {
    if (letters) this.#withLetters.add(tableKey(table));
    if (state) this.#withState.add(tableKey(table));
  }

  hasLetters(table: TableName): boolean {
    return this.#withLetters.has(tableKey(table));
  }

  hasState(table: TableName): boolean {
    return this.#withState.has(tableKey(table));
  }

  /** Admits one at a time of the transactions that alter a table or depend on its other rows. */
  turnAt(table: TableName): Turnstile {
    const turn = this.#turns.get(tableKey(table)) ?? new Turnstile(1);
    this.#turns.set(tableKey(table), turn);
    return turn;
  }

  /** Creates the books and the SQL schemas that `tables` need, in one commit. */
  prepareFor(books: Books, tables: readonly TableName[]): Promise<void> {
    return this.catalogTurn.through(async () => {
      const schemas = [...new Set(tables.map((table) => table.schema))].filter((name) => !this.#schemas.has(name));
      const statements = schemas.map((name) => `create schema if not exists ${identifier(name)}`);
      if (!books.exists) statements.push(books.definition);
      if (statements.length === 0) return;
      await withSession(this.instance, undefined, (session) => session.run(`begin; ${statements.join("; ")}; commit`));
      for (const name of schemas) this.#schemas.add(name);
      books.exists = true;
    });
  }

  close(): void {
    closeInstance(this.instance);
  }
}
