import type { Change, Receipt, Staged } from "../contract/change.js";
import { tableKey } from "../contract/ledger.js";
import type { Script, ScriptRelation, Scripts } from "../contract/script.js";
import { readCommit, rowsOfCommit } from "../metadata/read-ledger.js";
import { byKey, type Content, measure, ofExchange, projecting, sumOfRows } from "./checksums.js";
import { commitOptionsOf, type Engine, type Permit } from "./engine.js";
import type { Incoming } from "./plan/exchange.js";
import { layoutOf } from "./plan/layout.js";
import { planRecord, type RecordPlan, type Result, summarize } from "./plan/record.js";
import { prepareExchange } from "./prepare-exchange.js";
import { requireRebuilt } from "./require-kept.js";
import { ScriptCommit, type ScriptPlan } from "./script-commit.js";
import { inSlice } from "./slice.js";
import { gather, viewOf } from "./stage.js";
import { findTargets, hasProperties, propertyChangeOf, receiptsOf, type Target } from "./targets.js";
import { checkedPlan, countsOf, requireValid } from "./validate.js";

type Prepared = ScriptPlan & RecordPlan & { readonly target: Target };

/** Whether a change replaces whole partitions of a table that needs no migration, and so reads none of its rows. */
function isPlainSlice(target: Target<ScriptRelation>): boolean {
  const { mode, range, scope } = target.change;
  return mode.kind === "replace" && range !== undefined && !scope && hasLayout(target) && hasProperties(target);
}

const hasLayout = ({ change, hasShape, relation }: Target<ScriptRelation>): boolean =>
  hasShape && relation?.compare(layoutOf(change)) === "same";

/** Works out in SQL what the tables would hold, verifies that, and then sends the whole commit at once. */
export function publishAsScript(
  engine: Engine,
  scripts: Scripts,
  changes: readonly Change[],
  permit: Permit,
): Promise<Receipt[]> {
  const { token, signal } = permit;
  return ScriptCommit.use(engine, scripts, commitOptionsOf(changes, permit), async (commit) => {
    const { script } = commit;
    let targets = await findTargets(engine, script, changes, token);
    const staged = new Map<Change, Incoming | string>();
    for (const { change, asked } of targets.filter(({ isApplied }) => !isApplied)) {
      const select: Script["select"] = (schema, rows) => script.select(schema, rows);
      staged.set(
        asked,
        await (change.mode.kind === "view" ? viewOf(script, change, signal) : gather(script, change, signal, select)),
      );
    }
    if (staged.size === 0) return receiptsOf(engine, targets, new Map());

    async function prepareAll(): Promise<Prepared[]> {
      const prepared: Prepared[] = [];
      for (const target of targets.filter(({ isApplied }) => !isApplied)) {
        const rows = staged.get(target.asked) as Incoming | string;
        prepared.push(
          await (typeof rows === "string"
            ? prepareView(engine, script, target, rows)
            : prepare(engine, script, target, rows)),
        );
      }
      return prepared;
    }

    const tables = targets.map(({ change }) => change.table).sort((a, b) => (tableKey(a) < tableKey(b) ? -1 : 1));
    let prepared = targets.every(isPlainSlice) ? await prepareAll() : undefined;
    async function apply(): Promise<Receipt[]> {
      if (!prepared) {
        // Another process may be about to create the table, or have done so since this one looked.
        for (const table of tables) await script.lock(table);
        targets = await findTargets(engine, script, changes, token);
        prepared = await prepareAll();
      }
      return receiptsOf(engine, targets, await send(engine, commit, prepared, token));
    }
    return engine.exclusively(tables.map(tableKey), () => apply().finally(() => script.close()));
  });
}

async function send(
  engine: Engine,
  commit: ScriptCommit,
  plans: readonly Prepared[],
  token: string,
): Promise<Map<Change, Receipt>> {
  const first = plans[0]?.target.change;
  if (!first) return new Map();
  const { sequences, hasRun } = await commit.commit(plans, rowsOfCommit(engine.metadata, first.table, first.commitId));
  if (!hasRun && (await readCommit(engine.adapter, engine.metadata, first)).sequence !== sequences[0]) {
    // An earlier attempt made it.
    engine.distrust(token);
    return new Map();
  }
  for (const plan of plans) await engine.remember(token, (known) => summarize(known, plan));
  return new Map(plans.map(({ target, receipt }) => [target.asked, receipt]));
}

async function prepare(
  engine: Engine,
  script: Script,
  target: Target<ScriptRelation>,
  incoming: Incoming,
): Promise<Prepared> {
  const { dialect } = script;
  const { change, relation } = target;
  const { mode, range, scope, schema } = change;
  await requireRebuilt(engine, script, target, incoming, (columns, rows) => script.select(columns, rows));
  const anew = (await checkedPlan(script, target)) === "replace";
  const old = anew || !relation ? await script.select(schema, []) : relation.rowsAs(schema);
  const exchange = await prepareExchange(script, change, incoming, old);
  /** The rows within a range and a scope, once the change is made. */
  const after = (slice: Pick<Change, "range" | "scope">) => {
    if (anew || (mode.kind === "replace" && slice.scope === scope)) return exchange.adds;
    const kept = `select * from (${old}) as _ss_old where ${inSlice(dialect, slice)} and (${exchange.removes ?? "false"}) is not true`;
    return `${kept} union all ${exchange.adds}`;
  };

  // Naming a fault takes a statement for each kind, so those run only when there is one.
  const measurement = (await ofExchange(engine, script, target, exchange)) ?? { schema, range, plus: after(change) };
  const { contents, counted } = await measure(script, [measurement], countsOf(dialect, change, incoming));
  if (counted.version > 0n) {
    await requireValid(script, change, incoming);
    throw new Error(`${counted.version} staged rows were counted as faulty, but none was found.`);
  }
  const result = { anew, touched: exchange.touched, rows: counted.rows, contents: contents[0] as Content[] };
  const verified = await change.verify?.(
    stagedIn(script, change, result, after({ range }), `select * from ${incoming.sql}`),
  );
  return {
    ...planRecord(engine, target, result, verified),
    target,
    relation,
    exchange,
    layout: layoutOf(change),
    isView: false,
    isBulk: anew && change.partitioning !== undefined && !range,
    properties: propertyChangeOf(target, !hasLayout(target)),
  };
}

async function prepareView(
  engine: Engine,
  script: Script,
  target: Target<ScriptRelation>,
  select: string,
): Promise<Prepared> {
  const { change, relation } = target;
  const contents = (await measure(script, [{ schema: change.schema, plus: select }])).contents[0] as Content[];
  const result = { anew: true, rows: sumOfRows(contents), contents };
  const plan = planRecord(
    engine,
    target,
    result,
    await change.verify?.(stagedIn(script, change, result, select, select)),
  );
  return {
    ...plan,
    target,
    relation,
    exchange: { removes: "true", adds: select },
    layout: layoutOf(change),
    isView: true,
    properties: propertyChangeOf(target, true),
  };
}

const stagedIn = (
  script: Script,
  change: Change,
  { rows, contents }: Result,
  sql: string,
  incomingSql: string,
): Staged => ({
  rows,
  contents: byKey(contents),
  contentsOf: projecting(script, change, sql),
  sql,
  incomingSql,
  query: (text) => script.all(text),
});
