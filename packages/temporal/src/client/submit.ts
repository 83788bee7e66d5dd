import { randomBytes } from "node:crypto";
import { UsageError } from "@segmentstream/core";
import {
  assetsIn,
  holderFor,
  invalidOption,
  leasedBy,
  newRunId,
  type Project,
  paramsAsText,
  policiesOf,
  type RunRequest,
  uncachedInputs,
  writtenBy,
} from "@segmentstream/core/internal";
import { listNames, PipelineError, plural } from "@segmentstream/errors";
import type { Sharing } from "@segmentstream/warehouse";
import { codeHashOf, runQueueOf, stepQueueOf } from "../queues.js";
import { KEPT_DAYS, RECORD_FORMAT, RunRecords, type StoredRun } from "../records/run-records.js";
import { LEASE_MS, outlineOf, type RunInput } from "../workflow/protocol.js";
import type { Server } from "./server.js";

/** Half of the pending activities at which Temporal stalls a workflow. */
const MAX_CONCURRENCY = 1000;
const WORKER_WAIT_MS = 5000;

export function requireSubmittable({ graph }: Project, { steps, defer, concurrency }: RunRequest): void {
  if (defer) throw invalidOption("A run on Temporal cannot defer to another target.", "Run it in this process.");
  if (concurrency > MAX_CONCURRENCY)
    throw invalidOption(`concurrency is ${concurrency}.`, `On Temporal, give ${MAX_CONCURRENCY} or fewer.`);
  const uncached = uncachedInputs(graph, steps);
  if (uncached.length === 0) return;
  throw new UsageError({
    code: "cache_required",
    subject: { asset: uncached[0] },
    message: `This run reads the results of ${plural(uncached.length, "task")} with no cache: ${listNames(uncached)}. Another worker could not get them.`,
    remedy: "Give each a cache() that every worker can reach, such as s3Cache().",
  });
}

/** Stores the plan in the warehouse, and starts its workflow. */
export async function submit(
  server: Server,
  sharing: Sharing,
  project: Project,
  request: RunRequest,
  limits: Pick<RunInput, "lostAfterMs" | "historyEvents">,
): Promise<string> {
  const { pipeline, job, target, params, leftOut, takenOver, yes, allowEmpty, labels, steps, waitMs } = request;
  const { graph, setting } = project;
  const codeHash = codeHashOf(project);
  const stepQueue = stepQueueOf(codeHash, labels);
  if (!(await server.hasWorkers(stepQueue, Math.min(waitMs, WORKER_WAIT_MS)))) {
    const flags = `${target === null ? "" : ` --target ${target}`}${labels.length > 0 ? ` --labels ${labels}` : ""}`;
    const hasOthers = await server.hasWorkers(runQueueOf(codeHash), 0);
    throw new PipelineError({
      code: "no_worker",
      subject: { pipeline, ...(job !== null && { job }) },
      message:
        hasOthers && labels.length > 0
          ? `No worker of pipeline "${pipeline}" has the labels ${listNames(labels)}.`
          : `No worker at ${server.address} serves this code of pipeline "${pipeline}", whose hash is ${codeHash}.`,
      remedy: `Start one from the same code: segmentstream worker${flags}`,
    });
  }

  const startedAt = new Date();
  const records = new RunRecords(sharing, newRunId(startedAt));
  const { runId } = records;
  const assets = assetsIn(graph, steps);
  const tables = leasedBy(project, writtenBy(project, steps), job);
  const holder = `${holderFor(project, runId)}, on Temporal`;
  await sharing.forget(KEPT_DAYS);
  await records.put("run", {
    ...{ format: RECORD_FORMAT, pipeline, job, target, params, leftOut, takenOver, yes, allowEmpty, labels, waitMs },
    namespace: server.namespace,
    span: request.span,
    startedAt: startedAt.getTime(),
    allParams: paramsAsText(graph, setting.params, setting.params),
    lease: { tables, holder, token: randomBytes(12).toString("hex"), lastsMs: LEASE_MS },
    outline: outlineOf(policiesOf(project, assets, request.concurrency), await records.putSteps(steps)),
  } satisfies StoredRun);
  await server.start(runQueueOf(codeHash), { runId, stepQueue, waitMs, pages: 0, ...limits });
  return runId;
}
