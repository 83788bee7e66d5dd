import { PipelineError } from "@segmentstream/errors";
import type { ModelDefinition } from "../../define/definitions.js";
import { gathersRows } from "../../plan/fingerprint/definition-change.js";
import { matchedColumnsOf, retypedNumbers } from "../../plan/fingerprint/numbers-read.js";
import { entriesOf } from "../step/provenance.js";
import type { StepContext } from "../step/step-context.js";

/** Throws if a key is spelt from a number that has been widened. `7` would now be `7.00`, and each row would be kept twice. */
export async function requireSameKeys(model: ModelDefinition, context: StepContext): Promise<void> {
  const { project, step } = context;
  if (step.draft || !gathersRows(model)) return;
  const now = project.fingerprintOf(model).parts?.keyNumbers;
  const retyped = entriesOf(model, context).flatMap(({ rows, fingerprint }) =>
    rows > 0 ? retypedNumbers(fingerprint.parts?.keyNumbers, now) : [],
  );
  if (retyped.length === 0) return;
  // Few runs widen a number, so the tracer is loaded only when one does.
  const { speltFrom } = await import("../../resolve/lineage/spelt-from.js");
  for (const column of matchedColumnsOf(model)) {
    const origins = [...(await speltFrom(project, model, column))];
    const number = retyped.find(([path]) => origins.some((id) => `${path}.`.startsWith(`${id}.`)));
    if (!number) continue;
    throw new PipelineError({
      code: "incompatible_schema",
      subject: { column },
      message: `Its key "${column}" is made from ${number[0]}, which has become ${number[1]}. The same value may now give another key, and its row would be kept twice.`,
      remedy: `Build it anew with --full-refresh --yes. If its keys stay the same, as when the query casts that number first, run "segmentstream accept ${model.name}". Nothing was changed.`,
    });
  }
}
