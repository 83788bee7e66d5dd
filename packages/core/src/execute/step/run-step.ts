import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import {
  type AssetDefinition,
  isOwnTable,
  type OwnTable,
  type SourceDefinition,
  type TableDefinition,
} from "../../define/definitions.js";
import { readPublished } from "../../plan/freshness/read-published.js";
import { hasOtherProperties, propertiesOf } from "../../plan/properties.js";
import { knownColumnsOf, withColumns } from "../../plan/source-schema.js";
import { mustKeepOf } from "../../plan/steps/full-refresh.js";
import { namesOf } from "../../plan/steps/step.js";
import { checkPublished } from "../check/check-published.js";
import type { StepError } from "../effect/failures.js";
import { fromPromise } from "../effect/promises.js";
import { runExport } from "../export/run-export.js";
import { buildModel } from "../model/build-model.js";
import { requireSameKeys } from "../model/require-same-keys.js";
import { requireNotMoved } from "../ownership/require-not-moved.js";
import { requireOwnTable } from "../ownership/require-own-table.js";
import { deliverDeadLetters } from "../source/deliver-dead-letters.js";
import { loadSource } from "../source/load-source.js";
import { about, contextOfTable, loadTables } from "../source/load-tables.js";
import { replayDeadLetters } from "../source/replay-dead-letters.js";
import { runTask } from "../task/run-task.js";
import { applyProperties } from "./apply-properties.js";
import { keepRows } from "./keep-rows.js";
import { authorshipOf } from "./provenance.js";
import { requireInputs, requireNoNulls } from "./require-input.js";
import type { StepContext } from "./step-context.js";

/** One attempt at a step, or at one stretch of its partitions. */
export function runStep(asset: AssetDefinition, context: StepContext): Effect.Effect<void, StepError> {
  if (context.step.assets) return runJointStep(context);
  const done = Effect.flatMap(
    fromPromise(() => requireReady(asset, context)),
    () => Effect.scoped(act(asset, context)),
  );
  return asset.kind === "source" ? Effect.flatMap(done, () => afterLoad(asset, context)) : done;
}

function runJointStep(context: StepContext): Effect.Effect<void, StepError> {
  const tables = namesOf(context.step).map(
    (name) => [context.project.graph.asset(name) as SourceDefinition, contextOfTable(context, name)] as const,
  );
  return Effect.gen(function* () {
    for (const [source, own] of tables) yield* fromPromise(() => about(source, () => requireReady(source, own)));
    yield* loadTables(context);
    for (const [source, own] of tables) yield* afterLoad(source, own);
  });
}

function afterLoad(source: SourceDefinition, context: StepContext): Effect.Effect<void, StepError> {
  const { project, published, step } = context;
  if (step.draft || step.action === "check" || step.action === "properties") return Effect.void;
  // A source that has nothing new may make no commit. One that infers its columns may have gained some since the step began.
  const stored = source.infersSchema && published.schemaOf(source.name);
  const asset = stored ? withColumns(source, knownColumnsOf(source, stored, project.setting.params)) : source;
  const applied =
    step.action === "build" && hasOtherProperties(project, published, asset)
      ? fromPromise(() => applyProperties(asset, context))
      : Effect.void;
  return Effect.flatMap(applied, () => deliverDeadLetters(asset, context));
}

async function requireReady(asset: AssetDefinition, context: StepContext): Promise<void> {
  // A commit checks this before it runs a model's SQL, but a source's dead letters and stored rows are read earlier.
  if (asset.kind === "source" && !context.takeOver) await requireOwnTable(context, asset);
  if (context.step.action !== "build") return;
  if (isOwnTable(asset)) await requireNotMoved(context, asset);
  await requireInputs(asset, context);
  await requireNoNulls(asset, context);
  if (asset.kind === "model") await requireSameKeys(asset, context);
  const lacked = context.keys || asset.kind === "external" ? [] : context.freshness.lackedBy(asset);
  // A deferred table's partitions are another target's business.
  const partial = lacked.filter((each) => context.published.schemaOf(each.asset));
  if (partial.length > 0) context.tally.partial = partial;
}

/** Its scope owns what it holds in the warehouse: scratch tables and reads. */
function act(asset: AssetDefinition, context: StepContext): Effect.Effect<void, StepError, Scope.Scope> {
  const { action } = context.step;
  if (action === "swap") return fromPromise(() => swapDraft(asset as OwnTable, context));
  if (action === "replay") return fromPromise(() => replayDeadLetters(asset as SourceDefinition, context));
  if (action === "accept" || action === "migrate") return fromPromise(() => keepRows(asset, context));
  if (action === "check") return fromPromise(() => checkPublished(asset as TableDefinition, context));
  if (action === "properties") return fromPromise(() => applyProperties(asset as OwnTable, context));
  if (action === "send") return Effect.void;
  switch (asset.kind) {
    case "source":
      return loadSource(asset, context);
    case "model":
      return buildModel(asset, context);
    case "external":
      return fromPromise(() => checkPublished(asset, context));
    case "task":
      return runTask(asset, context);
    case "export":
      return runExport(asset, context);
  }
}

async function swapDraft(table: OwnTable, context: StepContext): Promise<void> {
  const { project, handle, published, leaseToken, signal, startedAt, yes } = context;
  await handle.promote(
    {
      ...authorshipOf(table, context),
      properties: propertiesOf(project, table),
      mustKeep: yes ? undefined : mustKeepOf(table),
    },
    leaseToken,
    signal,
  );
  await readPublished(project, handle, [table], startedAt, published);
}
