import type { StepResult } from "./run-types.js";

/** A step's result for each of its assets. The tables of one reader each get one, as if they had steps of their own. */
export function resultsByAsset<Result extends Pick<StepResult, "id" | "tables">>({
  tables,
  ...step
}: Result): Result[] {
  const parts = tables?.map((table) => ({
    ...step,
    deadLetters: undefined,
    drift: undefined,
    ...table,
    id: table.asset,
  }));
  return (parts ?? [step]) as Result[];
}
