import type { Schema } from "@segmentstream/schema";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { type ExportDefinition, takesBatches } from "../../define/definitions.js";
import type { Destination, Outgoing } from "../../define/destination.js";
import { clientsOf } from "../../plan/connections.js";
import { paramsOf } from "../../plan/delivery-tables.js";
import { digest } from "../../plan/digest.js";
import { destinationPartitionOf, rangeOf } from "../../plan/partitions.js";
import { PartialDelivery, type StepError } from "../effect/failures.js";
import { fromPromise } from "../effect/promises.js";
import { ownershipOf } from "../ownership/ownership.js";
import { noteWork, snapshotInputs } from "../step/provenance.js";
import type { StepContext } from "../step/step-context.js";
import { judgeRefusals } from "./batches/refusals.js";
import { sendAll } from "./batches/send-all.js";
import { type BatchRoute, sendChanges } from "./batches/send-changes.js";
import { requireTargetSends } from "./batches/sending-target.js";
import { changesToShow, shownSchemaOf } from "./batches/show-changes.js";
import { deliver, labelOfRoute, type RoutedRows } from "./deliver.js";
import { type RouteRows, routeRows } from "./route-rows.js";

export function runExport(
  exported: ExportDefinition,
  context: StepContext,
): Effect.Effect<void, StepError, Scope.Scope> {
  const { project, keys, commitId } = context;
  const { routes, primaryKey = [], changes } = exported;
  const table = project.graph.table(exported.inputs[0] as string);
  const inputs = snapshotInputs(exported, context);
  const { schema } = table;

  return Effect.gen(function* () {
    const routed = yield* routeRows(exported, context);
    const rows = routed.reduce((sum, { count }) => sum + count, 0);
    const note = (isFinished: boolean) =>
      noteWork(exported, context, (key) => inputs(key, isFinished), { commitId, version: digest(commitId), rows });

    // In a trial run a file stands in for a batch destination too, and shows what that would be sent.
    const shownSchema = changes ? shownSchemaOf(schema) : schema;
    const [whole, inBatches]: [RoutedRows[], BatchRoute[]] = [[], []];
    for (const [index, { destination, batched }] of routes.entries()) {
      const own = routed[index] as RouteRows;
      // Reading them makes the export stale when one changes, also if there is nothing to send now.
      if (batched) paramsOf(batched, context.params);
      if (takesBatches(destination) && !project.setting.output) {
        yield* fromPromise(async () => requireTargetSends(destination, project));
        inBatches.push({ destination, ...own });
        continue;
      }
      const shown =
        changes && batched
          ? yield* fromPromise(() => changesToShow(exported, { destination: batched, ...own }, schema, context))
          : own;
      whole.push({
        destination: destination as Destination,
        data: outgoing(shown, shownSchema, context),
        route: index,
      });
    }

    const partitions = {
      partition: keys && destinationPartitionOf(table, keys),
      partitioning: keys && table.partition?.set,
      range: keys && rangeOf(table, keys),
    };
    const writes = {
      name: project.workOf(exported),
      digests: [project.fingerprintOf(exported).digest, project.format1DigestOf(exported)],
    };
    const [ownership, connections] = [ownershipOf(writes, context), clientsOf(exported, context)];
    if (whole.length > 0)
      yield* deliver(whole, { schema: shownSchema, ...partitions, primaryKey, ownership, connections }, context);

    async function send(): Promise<void> {
      const sending = { exported, routes: inBatches, schema, connections };
      // If it stops halfway and the table changes back, the entry of the last whole delivery must not call it fresh.
      async function onChange(): Promise<void> {
        note(false);
        await context.notes.flush();
      }
      const refused = changes
        ? await sendChanges(sending, { isEmpty: rows === 0, onChange }, context)
        : await sendAll(sending, partitions.range, context);
      judgeRefusals(exported, refused, context);
    }
    if (inBatches.length > 0)
      yield* Effect.mapError(fromPromise(send), (failure) =>
        whole.length > 0 ? new PartialDelivery(failure.cause, whole.map(labelOfRoute)) : failure,
      );
    for (const { data } of whole) context.tally.rows += data.count;
    // Refused rows are still owed, and only changes() can send them without the others.
    note(!(changes && context.tally.deadLetters));
  });
}

const outgoing = ({ sql, count }: RouteRows, schema: Schema, { handle, signal }: StepContext): Outgoing => ({
  count,
  rows: { [Symbol.asyncIterator]: () => handle.query(sql, { schema, signal })[Symbol.asyncIterator]() },
  saveAsParquet: (path) => handle.unload(sql, { schema, path, signal }),
});
