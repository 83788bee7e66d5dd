import { type Problem, preview } from "@segmentstream/errors";
import { isRecord } from "@segmentstream/schema/internal";
import type { PipelineDefinition } from "../../define/definitions.js";
import { retentionOf } from "../../define/retention.js";

/** A misspelt option is a problem too, since the default would delete what the user meant to keep. */
export function* retentionProblems({ retention = {} }: PipelineDefinition): Generator<Problem> {
  const problem = (message: string): Problem => ({
    code: "invalid_option",
    subject: {},
    message,
    remedy: 'Give runs and ledger a duration or "forever", as in .retention({ runs: "90d", ledger: "forever" }).',
  });
  if (!isRecord(retention)) return yield problem(`The pipeline's retention is ${preview(retention)}.`);
  for (const [name, value] of Object.entries(retention)) {
    try {
      if (name === "runs" || name === "ledger") retentionOf(retention, name);
      else yield problem(`The pipeline's retention has no option ${preview(name)}.`);
    } catch {
      yield problem(`The pipeline's retention of ${name} is ${preview(value)}.`);
    }
  }
}
