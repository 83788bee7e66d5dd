import { preview } from "@segmentstream/errors";
import type { PipelineDefinition } from "../define/definitions.js";
import { invalidOption } from "../errors.js";

// Registered, so that a pipeline can include one made by another copy of this package.
export const DEFINITION: unique symbol = Symbol.for("segmentstream.pipeline");

export function definitionOf(other: unknown): PipelineDefinition {
  const definition = (other as { [DEFINITION]?: PipelineDefinition } | undefined)?.[DEFINITION];
  if (definition) return definition;
  throw invalidOption(
    `${preview(other)} is not a pipeline, so it cannot be included.`,
    "Check the import, and that two files do not import each other.",
  );
}
