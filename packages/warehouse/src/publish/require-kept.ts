import { PipelineError, plural } from "@segmentstream/errors";
import { type Schema, t } from "@segmentstream/schema";
import type { Reader } from "../contract/adapter.js";
import type { Promotion } from "../contract/change.js";
import { tableLabel } from "../contract/ledger.js";
import type { TableName } from "../contract/warehouse.js";
import { withTexts } from "../metadata/dead-letters.js";
import type { Metadata } from "../metadata/tables.js";
import type { Engine } from "./engine.js";
import type { Incoming } from "./plan/exchange.js";
import type { Target } from "./targets.js";

type MustKeep = NonNullable<Promotion["mustKeep"]>;

interface Swap {
  readonly table: TableName;
  /** The table's columns. */
  readonly present: readonly string[];
  readonly metadata: Metadata;
  /** A `SELECT` of the rows that take its place. */
  readonly rows: string;
  /** A `SELECT` of their dead letters' `scope`, `raw` and `row_key`. */
  readonly deadLetters: string;
}

/** Throws if a change that rebuilds its table would lose a row or a dead letter. `select` stores some rows. */
export async function requireRebuilt(
  { metadata, adapter }: Engine,
  reader: Reader,
  { change: { table, rebuilds }, relation, head, hasDeadLetters }: Target,
  incoming: Incoming,
  select: (schema: Schema, rows: readonly object[]) => Promise<string>,
): Promise<void> {
  if (!rebuilds?.mustKeep || relation?.kind !== "table") return;
  const deadLetters = await select(
    { scope: t.string(), raw: t.string(), row_key: t.string() },
    (hasDeadLetters ? rebuilds.deadLetters() : [])
      .map((each) => withTexts(each, adapter.escapes?.escape))
      .map(({ scope, raw, key }) => ({ scope, raw, row_key: key })),
  );
  const present = relation.columns ?? Object.keys(head?.schema ?? {});
  const swap = { table, present, metadata, rows: `select * from ${incoming.sql}`, deadLetters };
  await requireKept(reader, swap, rebuilds.mustKeep);
}

/** Throws if putting other rows in a table's place would lose a row or a dead letter. */
export async function requireKept(reader: Reader, swap: Swap, mustKeep: MustKeep): Promise<void> {
  const rows = await lostRows(reader, swap, mustKeep.columns);
  const deadLetters = await lostDeadLetters(reader, swap, mustKeep);
  if (rows + deadLetters === 0) return;
  const lost = [rows > 0 && plural(rows, "row"), deadLetters > 0 && plural(deadLetters, "dead letter")].filter(Boolean);
  throw new PipelineError({
    code: "would_discard",
    subject: { table: tableLabel(swap.table) },
    message: `The full refresh did not rebuild ${lost.join(" and ")} of ${tableLabel(swap.table)}.`,
    remedy: `Add --yes to discard them.${deadLetters > 0 ? ' "segmentstream deadletters list" shows the dead letters.' : ""} The table was not changed.`,
  });
}

async function lostRows(reader: Reader, { table, rows, present }: Swap, columns: readonly string[]): Promise<number> {
  const { dialect } = reader;
  // As text, since a refresh may be changing their types; and by equalities, which every warehouse can hash.
  const same = columns.map((name) => {
    const [now, before] = ["_ss_new", "_ss_old"].map((side) =>
      dialect.functions.text(`${side}.${dialect.identifier(name)}`),
    );
    return `coalesce(${now}, '') = coalesce(${before}, '') and (${now} is null) = (${before} is null)`;
  });
  const isLost = columns.every((name) => present.includes(name))
    ? `not exists (select 1 from (${rows}) as _ss_new where ${same.join(" and ")})`
    : "true";
  const [found] = await reader.all(`select count(*) as lost from ${dialect.table(table)} as _ss_old where ${isLost}`);
  return Number(found?.lost);
}

/** A superseded dead letter is no loss: a later row has taken its record's place. */
async function lostDeadLetters(
  reader: Reader,
  { table, rows, deadLetters, metadata }: Swap,
  { columns, key }: MustKeep,
): Promise<number> {
  const { dialect } = reader;
  const { identifier, literal } = dialect;
  const unread = `from ${metadata.sql("dead_letters")} as _ss_old where ${metadata.about(table)} and superseded is not true`;
  const isRejectedAgain = (column: string) =>
    `exists (select 1 from (${deadLetters}) as _ss_new where _ss_new.scope = _ss_old.scope and _ss_new.${column} = _ss_old.${column})`;
  const keys = Object.entries(key);
  let lost = 0;
  for (const { scope } of (await reader.all(`select distinct scope ${unread}`)) as { scope: string }[]) {
    const [column, value]: string[] = scope === "" ? [] : JSON.parse(scope);
    const inScope =
      column && columns.includes(column)
        ? `where ${dialect.cast(identifier(column), t.string())} = ${literal(value)}`
        : "";
    // Under names of our own, so that no column of the new rows hides the dead letter's `row_key`.
    const loaded = `select ${keys.map(([name], index) => `${identifier(name)} as _ss_${index}`)} from (${rows}) as _ss_rows ${inScope}`;
    const same = keys.map(([, type], index) => dialect.isTextAt(`_ss_new._ss_${index}`, type, "row_key", index));
    const isLoaded =
      keys.length > 0
        ? `row_key is not null and exists (select 1 from (${loaded}) as _ss_new where ${same.join(" and ")})`
        : "false";
    const [found] = await reader.all(
      `select count(*) as lost ${unread} and scope = ${literal(scope)}
       and not ${isRejectedAgain("raw")} and not ${isRejectedAgain("row_key")} and not (${isLoaded})`,
    );
    lost += Number(found?.lost);
  }
  return lost;
}
