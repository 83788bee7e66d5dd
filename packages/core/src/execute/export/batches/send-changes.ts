import { PipelineError, plural } from "@segmentstream/errors";
import type { Schema } from "@segmentstream/schema";
import type { BatchContext, BatchDestination } from "../../../define/batch-destination.js";
import type { ExportDefinition } from "../../../define/definitions.js";
import { deliveryTableOf } from "../../../plan/delivery-tables.js";
import type { StepContext } from "../../step/step-context.js";
import type { RouteRows } from "../route-rows.js";
import { requireNoDroppedRoute } from "./delivery-identity.js";
import { requireNoOtherSender } from "./other-senders.js";
import { countOf, type Progress } from "./progress.js";
import type { Refused } from "./refusals.js";
import { RouteDelivery } from "./route-delivery.js";
import { writeNote } from "./sender-notes.js";

export interface BatchRoute extends RouteRows {
  readonly destination: BatchDestination;
}

export interface Sending {
  readonly exported: ExportDefinition;
  readonly routes: readonly BatchRoute[];
  readonly schema: Schema;
  readonly connections: BatchContext["connections"];
}

/** Sends each destination what has changed since its last delivery. `onChange` is awaited before anything new leaves. */
export async function sendChanges(
  { exported, routes, schema, connections }: Sending,
  { isEmpty, onChange }: { readonly isEmpty: boolean; onChange(): Promise<void> },
  context: StepContext,
): Promise<Refused[]> {
  const deliveries: RouteDelivery[] = [];
  for (const { destination } of routes) {
    await requireNoOtherSender(exported, destination, context);
    deliveries.push(await RouteDelivery.open(exported, destination, connections, context));
  }
  await requireNoDroppedRoute(exported, context);
  for (const delivery of deliveries) await delivery.resume();
  const frozen: Progress[] = [];
  for (const [index, delivery] of deliveries.entries())
    frozen.push(await delivery.freeze((routes[index] as BatchRoute).sql, schema));
  if (isEmpty && !context.allowEmpty && !exported.changes?.allowEmpty) requireNoRemovals(frozen);
  if (frozen.some((progress) => countOf(progress) > 0)) await onChange();

  for (const delivery of deliveries) await delivery.send("removals");
  for (const [index, delivery] of deliveries.entries()) {
    const { added, changed, removed } = frozen[index] as Progress;
    writeNote(context.project, deliveryTableOf(context.project, exported, delivery.destination, "delivered"));
    await delivery.send("rest");
    await delivery.settle();
    const refused = delivery.refused.count > 0 ? `, of which it refused ${delivery.refused.count}` : "";
    context.log(`${delivery.destination.id}: ${added} added, ${changed} changed, ${removed} removed${refused}.`);
  }
  return deliveries.map(({ refused }) => refused);
}

/** An outage upstream looks just like an audience that everyone has left. */
function requireNoRemovals(frozen: readonly Progress[]): void {
  const removed = frozen.reduce((sum, progress) => sum + progress.removed, 0);
  if (removed === 0) return;
  throw new PipelineError({
    code: "empty_export",
    message: `Its table has no rows, which would remove the ${plural(removed, "row")} that it has delivered.`,
    remedy:
      "Check the table. If it is really empty, run once with --allow-empty, or write changes({ allowEmpty: true }). Nothing was removed.",
  });
}
