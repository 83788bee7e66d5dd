import { hash } from "node:crypto";
import { messageOf, PipelineError } from "@segmentstream/errors";
import { NO_PROVENANCE, WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import { historyOf, newestOf } from "../contract/additive.js";
import { inBronze } from "../contract/declared.js";
import { columnsOf, type SchemaSnapshot } from "../contract/fields.js";
import { UsageError, viewName } from "../contract/names.js";
import { viewColumns } from "../contract/tables.js";
import { commit, type Delivery, fingerprintsOf } from "./delivery.js";
import { addToSharedHistory, readSharedHistory } from "./shared-history.js";
import { viewSql } from "./view-sql.js";

/** Gives each event type of the history its view. A view that is as it should be costs no statement of its own. */
export async function publishViews(delivery: Delivery, local: readonly SchemaSnapshot[]): Promise<void> {
  const { store, warehouse, raw } = delivery;
  const types = new Set(local.map(({ name }) => name));
  const viewsOf = (history: readonly SchemaSnapshot[]) =>
    newestOf(history)
      .filter(({ name }) => types.has(name))
      .map(({ name, fields }) => {
        const sql = viewSql(warehouse.dialect, raw, name, columnsOf(fields));
        const versions = history.filter((each) => each.name === name).map((each) => each.hash);
        const table = inBronze(warehouse, viewName(store.key, name));
        return {
          table,
          sql,
          schema: viewColumns(columnsOf(fields)),
          fingerprint: hash("sha256", `${versions} ${sql}`),
        };
      });

  const expected = viewsOf(local);
  const stored = await fingerprintsOf(
    delivery,
    expected.map(({ table }) => table),
  );
  if (expected.every(({ fingerprint }, index) => fingerprint === stored[index])) return;

  for (const [index, { sql, ...view }] of viewsOf(await shareHistory(delivery, local)).entries()) {
    if (view.fingerprint === stored[index]) continue;
    await commit(delivery, {
      ...view,
      fingerprint: { digest: view.fingerprint },
      mode: { kind: "view" },
      stage: { warehouseSql: sql },
      verify: async () => ({ provenance: new Map([[WHOLE_TABLE, { ...NO_PROVENANCE, follows: raw }]]) }),
    });
  }
}

/** Gives the warehouse and the state folder each what only the other knows. */
async function shareHistory(delivery: Delivery, local: readonly SchemaSnapshot[]): Promise<SchemaSnapshot[]> {
  const { store } = delivery;
  const shared = await readSharedHistory(delivery, store.key);
  let all: SchemaSnapshot[];
  try {
    all = historyOf(shared, local);
  } catch (cause) {
    throw new UsageError({
      code: "incompatible_contract",
      subject: { ...(PipelineError.is(cause) && cause.subject), stream: store.key },
      message: `The warehouse has another history of stream "${store.key}", so its views were left as they are. ${messageOf(cause)}`,
      remedy: `Make the code keep to the warehouse's history, delete the folder "schemas" in ${store.folder}, and start again.`,
      cause,
    });
  }
  await addToSharedHistory(
    delivery,
    all.filter((each) => !shared.includes(each)),
  );
  return store.record(all);
}
