import type { SourceDefinition } from "../../define/definitions.js";
import type { StepContext } from "../step/step-context.js";

/** What a run knows of the fields that a source has given, by scope. It is read once, and the run's commits keep it up. */
export function knownFields(
  source: SourceDefinition,
  { project, handle, published, fields }: StepContext,
): Promise<Map<string, string>> {
  let known = fields.get(source.name);
  if (!known) {
    // A table that has been dropped starts afresh.
    known = published.schemaOf(source.name) ? handle.fields(project.tableOf(source)) : Promise.resolve(new Map());
    known.catch(() => fields.delete(source.name));
    fields.set(source.name, known);
  }
  return known;
}
