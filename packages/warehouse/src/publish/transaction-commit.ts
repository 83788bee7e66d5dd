// Applies plans where DDL is transactional: one open transaction writes the tables, verifies them and records the commit.
import { PipelineError } from "@segmentstream/errors";
import type { CommitOptions } from "../contract/adapter.js";
import type { Change, Data, Receipt, Staged } from "../contract/change.js";
import type { Dialect } from "../contract/dialect.js";
import type { CountingWriter, Transaction, Transactions } from "../contract/transaction.js";
import type { Operation } from "../metadata/operation.js";
import { readCommit } from "../metadata/read-ledger.js";
import { metadataColumns } from "../metadata/tables.js";
import { byKey, type Content, type Measurement, measure, ofExchange, projecting, sumOfRows } from "./checksums.js";
import type { Engine } from "./engine.js";
import { measureRuns, runsOf } from "./partition-runs.js";
import { exchangeStatements, type Incoming } from "./plan/exchange.js";
import { planRecord, type RecordPlan, type Result, summarize } from "./plan/record.js";
import { isWhole } from "./plan/table.js";
import { prepareExchange } from "./prepare-exchange.js";
import { inSlice, requireInSlice } from "./slice.js";
import { runStage, viewOf } from "./stage.js";
import { hasProperties, propertyChangeOf, type Target } from "./targets.js";
import { checkedPlan } from "./validate.js";

const CONFIRM_MS = 5000;

/** A change whose rows are in its table. */
interface Written extends Omit<Result, "rows" | "contents"> {
  readonly target: Target;
  /** Undefined for a view, which has as many as are measured. */
  readonly rows?: number;
  /** Undefined until the table has been measured. */
  readonly contents?: readonly Content[] | undefined;
  readonly incomingSql?: string;
}

const isSlice = (change: Change): boolean => change.mode.kind === "replace" && !isWhole(change);

const clearing = (dialect: Dialect, change: Change): string =>
  `delete from ${dialect.table(change.table)} where ${inSlice(dialect, change)}`;

export class TransactionCommit {
  /** Told whose turn it is to be written or verified, and undefined for work that is the whole commit's. */
  onTurn: (change: Change | undefined) => void = () => {};
  readonly #written: Written[] = [];

  private constructor(
    private readonly engine: Engine,
    private readonly transactions: Transactions,
    private readonly options: CommitOptions,
    readonly transaction: Transaction,
  ) {}

  static async use<Value>(
    engine: Engine,
    transactions: Transactions,
    options: CommitOptions,
    use: (commit: TransactionCommit) => Promise<Value>,
  ): Promise<Value> {
    const transaction = await transactions.open(options);
    return use(new TransactionCommit(engine, transactions, options, transaction)).finally(() => transaction.close());
  }

  /** Whether its rows can go straight to the table. A staging table would cost several times as much. */
  isInPlace(target: Target): boolean {
    const { change, hasShape } = target;
    const { mode, range, scope } = change;
    const isSimple =
      (mode.kind === "replace" && !change.verifiesOtherScopes) || (mode.kind === "append" && !range && !scope);
    // Slices are written side by side, so one that must alter its table takes a turn of its own.
    const isReady = isWhole(change)
      ? !change.rebuilds?.mustKeep
      : hasShape && hasProperties(target) && !change.rebuilds;
    return isSimple && isReady && this.transaction.canWriteInPlace(change, target, target.asked.table);
  }

  /** With `mayBuffer`, a few rows are given back and nothing is written. */
  async writeInPlace(target: Target, mayBuffer = false): Promise<Data | undefined> {
    const { engine, transaction } = this;
    const { change, relation } = target;
    const { table, mode } = change;
    const { dialect } = transaction;
    let writer: CountingWriter | undefined;
    async function open(): Promise<CountingWriter> {
      // Also where the slice is empty: in a group, this is what keeps another's stray row from being counted here.
      if (isSlice(change) && !transaction.rowOrder) await transaction.run(clearing(dialect, change));
      writer = isWhole(change)
        ? await transaction.replaceTable(table, change, relation)
        : transaction.writer(table, change);
      return writer;
    }
    this.onTurn(target.asked);
    const buffer = mayBuffer ? transaction.buffer?.(change, open) : undefined;
    await runStage(change, buffer ?? (await open()), this.options.signal);
    if (buffer?.buffered) return buffer.buffered;
    const written = { target, rows: await (writer as CountingWriter).finish(), anew: isWhole(change) };
    if (mode.kind === "replace") return void this.#written.push(written);
    const adds = transaction.addedRows(table);
    const contents = await this.#measure(await ofExchange(engine, transaction, target, { removes: undefined, adds }));
    return void this.#written.push({ ...written, contents, incomingSql: adds });
  }

  async writeView(target: Target): Promise<void> {
    const { change, relation } = target;
    await this.transaction.replaceView(
      change.table,
      await viewOf(this.transaction, change, this.options.signal),
      relation,
    );
    this.#written.push({ target, anew: true });
  }

  async writeGathered(target: Target, incoming: Incoming): Promise<void> {
    const { engine, transaction } = this;
    const { dialect } = transaction;
    const { change, relation, head } = target;
    const action = await checkedPlan(transaction, target);
    const anew = action === "replace";
    if (anew) await (await transaction.replaceTable(change.table, change, relation)).finish();
    else if (action === "migrate") await transaction.migrate(change.table, head?.schema ?? {}, change.schema);

    let exchange = await prepareExchange(transaction, change, incoming, `select * from ${dialect.table(change.table)}`);
    if (anew) exchange = { ...exchange, removes: undefined };
    const contents = await this.#measure(await ofExchange(engine, transaction, target, exchange));
    for (const statement of exchangeStatements(dialect, change, exchange)) await transaction.run(statement);
    const { rows, sql } = incoming;
    this.#written.push({
      target,
      rows,
      contents,
      anew,
      touched: exchange.touched,
      incomingSql: `select * from ${sql}`,
    });
  }

  /** Verifies what has been written, records it and commits. Gives the receipt of each change as it was asked for. */
  async finish(): Promise<Map<Change, Receipt>> {
    const { engine, transaction } = this;
    if (this.#written.length === 0) return new Map();
    this.onTurn(undefined);
    const unmeasured = this.#written.flatMap(({ target, contents }) => (contents ? [] : target.change));
    const { rowOrder } = transaction;
    if (rowOrder) {
      const slices = this.#written.flatMap(({ target, incomingSql }) =>
        !incomingSql && isSlice(target.change) ? target.change : [],
      );
      const statements = runsOf(slices).map(
        ({ whole }) => `${clearing(transaction.dialect, whole)} and ${rowOrder.isOld}`,
      );
      if (statements.length > 0) await transaction.run(statements.join("; "));
    }
    const measured = await measureRuns(transaction, unmeasured, rowOrder?.position);
    const plans = new Map<Change, RecordPlan>();
    for (const written of this.#written) {
      const { asked, change } = written.target;
      this.onTurn(asked);
      plans.set(asked, await this.#verify(written, written.contents ?? (measured.get(change) as Content[])));
    }
    for (const { target, anew } of this.#written) {
      const properties = propertyChangeOf(target, anew);
      if (!properties) continue;
      this.onTurn(target.asked);
      await transaction.applyProperties?.(properties);
    }
    this.onTurn(undefined);
    await this.commit([...plans.values()]);
    for (const plan of plans.values()) await engine.remember(this.options.token, (known) => summarize(known, plan));
    return new Map([...plans].map(([change, { receipt }]) => [change, receipt]));
  }

  /** Runs the plans' operations, enters them in the ledger and commits. */
  async commit(plans: readonly Pick<RecordPlan, "operations" | "recording">[]): Promise<void> {
    const { engine, transaction } = this;
    const recordings = plans.map(({ recording }) => recording);
    const { operation } = await engine.entering(transaction, recordings);
    await this.apply([...plans.flatMap(({ operations }) => operations), operation]);
    try {
      await transaction.commit();
    } catch (error) {
      engine.distrust(this.options.token);
      if (!(await this.#wasMade().catch(() => false))) throw error;
    }
  }

  async apply(operations: readonly Operation[]): Promise<void> {
    const { engine, transaction } = this;
    for (const operation of operations) {
      if (typeof operation === "string") await transaction.run(operation);
      else if ("into" in operation)
        await transaction.insert(
          engine.metadata.table(operation.into),
          metadataColumns()[operation.into],
          operation.rows,
        );
      else {
        const { before, texts, after } = operation;
        const values = () => texts.map((text) => `(${transaction.dialect.literal(text)})`);
        const select = transaction.selectTexts?.(texts) ?? `select text from (values ${values()}) as _ss_texts (text)`;
        await transaction.run(before + select + after);
      }
    }
  }

  async #verify(written: Written, contents: readonly Content[]): Promise<RecordPlan> {
    const { transaction } = this;
    const { target, rows = sumOfRows(contents), incomingSql } = written;
    const { change, asked } = target;
    const table = transaction.dialect.table(change.table);
    await transaction.afterWrite?.(change, target, asked.table, rows);
    // The rows inside the slice have been counted, so looking for others costs nothing until there are some.
    if (incomingSql === undefined && sumOfRows(contents) !== rows) {
      await requireInSlice(transaction, change, transaction.addedRows(change.table));
      throw new PipelineError({
        code: "warehouse_failed",
        message: `${rows} rows were written to ${table}, but ${sumOfRows(contents)} are there.`,
        remedy: "Check for a trigger, a row policy or another writer on the table. It was not changed.",
      });
    }
    const sql = `select * from ${table}${change.range ? ` where ${transaction.dialect.inRange(change.range)}` : ""}`;
    const staged: Staged = {
      sql,
      incomingSql: incomingSql ?? sql,
      rows,
      contents: byKey(contents),
      contentsOf: projecting(transaction, change, sql),
      query: (text) => transaction.all(text),
    };
    return planRecord(this.engine, target, { ...written, rows, contents }, await change.verify?.(staged));
  }

  async #measure(measurement: Measurement | undefined): Promise<Content[] | undefined> {
    return measurement && (await measure(this.transaction, [measurement])).contents[0];
  }

  /** The connection may have dropped between the commit and its answer. */
  async #wasMade(): Promise<boolean> {
    const change = this.#written[0]?.target.change;
    if (!change) return false;
    await this.transaction.close();
    const other = await this.transactions.open({
      ...this.options,
      leased: [],
      signal: AbortSignal.timeout(CONFIRM_MS),
    });
    const { sequence } = await readCommit(other, this.engine.metadata, change).finally(() => other.close());
    return sequence !== undefined;
  }
}
