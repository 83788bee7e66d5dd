import type { Step } from "@segmentstream/core/internal/decide";
import { PipelineError } from "@segmentstream/errors";
import type { RunActivities } from "../workflow/protocol.js";
import { guarded, type WorkerContext } from "./worker-context.js";

/** A step's id holds its value of `each`, such as an account. The scheduler needs only to tell steps apart. */
function anonymous({ id, each: _, dependsOn, follows, ...step }: Step, indexes: ReadonlyMap<string, number>): Step {
  const numbered = (name: string) => String(indexes.get(name) ?? name);
  return { ...step, id: numbered(id), dependsOn: dependsOn.map(numbered), follows: follows?.map(numbered), reason: "" };
}

export function runActivities(place: WorkerContext): RunActivities {
  const { runs } = place;
  const { sharing } = runs.handle;
  return {
    loadOutline: guarded(place, async (runId) => (await runs.get(runId)).stored.outline),
    loadSteps: guarded(place, async (runId, page) => {
      const { records, indexes } = await runs.get(runId);
      return (await records.stepPage(page)).map((step) => anonymous(step, indexes));
    }),
    loadJournal: guarded(place, async (runId, page) => {
      const pages = await (await runs.get(runId)).records.journal(page);
      if (pages.length > 0) return pages;
      throw new PipelineError({
        code: "unknown_run",
        message: `The journal of run ${runId} has been deleted.`,
        remedy: "Start a new run.",
      });
    }),
    takeLease: guarded(place, async (runId) =>
      sharing.take((await runs.get(runId)).stored.lease).then(
        () => undefined,
        (error) =>
          PipelineError.is(error) && error.code === "warehouse_busy"
            ? String(error.subject.holder)
            : Promise.reject(error),
      ),
    ),
    record: guarded(place, async (runId, page, entries, lease) => {
      const { records, stored } = await runs.get(runId);
      if (lease !== "keep") await sharing[lease](stored.lease);
      await records.putJournal(page, entries);
    }),
  };
}
