import { t } from "@segmentstream/schema";
import type { TableName, Warehouse } from "@segmentstream/warehouse";
import { inBronze } from "../contract/declared.js";
import type { SchemaSnapshot } from "../contract/fields.js";
import { commit, type Delivery, select } from "./delivery.js";

// The warehouse keeps a copy of each stream's history, so that it outlasts a machine and binds every collector.

export const historyTable = (warehouse: Warehouse): TableName => inBronze(warehouse, "_ss_event_schemas");

export async function readSharedHistory(
  place: Pick<Delivery, "warehouse" | "handle" | "signal">,
  stream: string,
): Promise<SchemaSnapshot[]> {
  const [{ dialect }, table] = [place.warehouse, historyTable(place.warehouse)];
  if (!(await place.handle.has(table))) return [];
  const where = `${dialect.identifier("stream")} = ${dialect.literal(stream)}`;
  const rows = await select(
    place,
    `select ${dialect.identifier("snapshot")} from ${dialect.table(table)} where ${where}`,
  );
  return rows.map(({ snapshot }) => JSON.parse(snapshot as string));
}

export async function addToSharedHistory(delivery: Delivery, added: readonly SchemaSnapshot[]): Promise<void> {
  if (added.length === 0) return;
  const text = t.string().notNull();
  const rows = added.map((snapshot) => ({
    stream: delivery.store.key,
    event_type: snapshot.name,
    schema_version: snapshot.version,
    // In ASCII, which a database of any encoding keeps as it is.
    snapshot: JSON.stringify(snapshot).replace(
      /[^ -~]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
    ),
  }));
  await commit(delivery, {
    table: historyTable(delivery.warehouse),
    pipeline: "streams",
    schema: { stream: text, event_type: text, schema_version: t.int64().notNull(), snapshot: text },
    mode: { kind: "append" },
    stage: (stage) => stage.write({ rows }),
  });
}
