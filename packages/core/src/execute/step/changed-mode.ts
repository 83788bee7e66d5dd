import { PipelineError, preview } from "@segmentstream/errors";
import type { Staged } from "@segmentstream/warehouse";
import type { OwnTable } from "../../define/definitions.js";
import { identityOf } from "../../plan/steps/full-refresh.js";
import { isAnew, type Step } from "../../plan/steps/step.js";
import { describeKeeping, isSameKeeping, keepingOf, ORIGIN, tracksOrigins, writeModeOf } from "../../plan/tables.js";
import type { StepContext } from "./step-context.js";

/**
 * Guards the rows that a table gathered under another write mode. Throws if the step would discard or double them, and
 * gives a check if they may not suit the new one.
 */
export async function guardChangedMode(
  table: OwnTable,
  {
    project,
    handle,
    published,
    step,
    yes,
  }: Pick<StepContext, "project" | "handle" | "published" | "yes"> & { step: Pick<Step, "draft" | "rebuilds"> },
): Promise<((staged: Staged) => Promise<void>) | undefined> {
  if (table.partition || isAnew({ ...step, asset: table.name })) return undefined;
  const [now, mode] = [keepingOf(table), writeModeOf(table)];
  const entries = published.keysOf(table.name).flatMap((key) => published.entriesAt(table.name, key));
  const before = entries.filter(({ rows }) => rows > 0).map(({ fingerprint }) => fingerprint);
  const hasRows = before.some(({ writeMode }) => writeMode);

  const gathered = entries.find(({ fingerprint }) => fingerprint.writeMode)?.fingerprint;
  const hasDeadLetters = async () => (await handle.deadLetters(project.tableOf(table), 1)).length > 0;
  if (gathered && !now.writeMode && (!yes || table.protect) && (hasRows || (await hasDeadLetters()))) {
    throw new PipelineError({
      code: "would_discard",
      message: `Its table was ${describeKeeping(gathered)}, and is now replaced by each run, which would discard the ${hasRows ? "rows" : "dead letters"} that it has gathered.`,
      remedy: `Undo the change, or ${table.protect ? "drop protect() and " : ""}run with --full-refresh --yes. Nothing was changed.`,
    });
  }
  // An append would have added the same rows again anyway.
  if (
    tracksOrigins(table) &&
    !published.schemaOf(table.name)?.[ORIGIN] &&
    before.some(({ writeMode }) => writeMode !== "append")
  ) {
    throw new PipelineError({
      code: "incompatible_schema",
      message:
        "It is now incremental with no merge key, but its table has rows that do not say where they came from. They would stay beside their new copies.",
      remedy: "Undo the change, or build the table anew with --full-refresh --yes. Nothing was changed.",
    });
  }
  if (mode.kind !== "merge" || before.every((keeping) => isSameKeeping(keeping, now))) return undefined;
  return async ({ sql, query }) => {
    const key = [...new Set(identityOf(table))];
    const columns = key.map(project.dialect.identifier).join(", ");
    const [repeated] = await query(
      `select ${columns} from (${sql}) as _ss_merged group by ${columns} having count(*) > 1 limit 1`,
    );
    if (!repeated) return;
    throw new PipelineError({
      code: "duplicate_key",
      subject: { column: mode.key.join(", ") },
      message: `It is now ${describeKeeping(now)}, but its table already has more than one row with ${key.map((name) => `${name} = ${preview(repeated[name])}`).join(", ")}.`,
      remedy:
        "Choose a key that tells those rows apart, or build the table anew with --full-refresh. Nothing was changed.",
    });
  };
}
