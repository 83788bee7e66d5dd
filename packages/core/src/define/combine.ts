import { isRecord } from "@segmentstream/schema/internal";
import type { Draft } from "./builders/builder.js";
import { union } from "./builders/builder.js";
import { type Definition, isAsset, type PipelineDefinition, type SettingDefinition } from "./definitions.js";

/** Adds what `build` makes of a blank draft. */
export function declare(pipeline: PipelineDefinition, blank: Draft<Definition>, build: unknown): PipelineDefinition {
  const built: unknown = typeof build === "function" ? build(blank) : undefined;
  const definition =
    built instanceof blank.constructor
      ? (built as Draft<Definition>).definition
      : { ...blank.definition, misuses: ["needs a callback that returns its builder"] };
  return { ...pipeline, definitions: [...pipeline.definitions, definition] };
}

/** Adds a resource, a group, a target or a parameter. */
export function setting(
  pipeline: PipelineDefinition,
  kind: SettingDefinition["kind"],
  name: string,
  options: unknown,
): PipelineDefinition {
  const misuses = isRecord(options) ? [] : ["needs an object of options"];
  const definition = { kind, name, misuses, options: { ...(options as object) } } as SettingDefinition;
  return { ...pipeline, definitions: [...pipeline.definitions, definition] };
}

/** Each is a type, or an object with a `type`. */
export function declareParams(pipeline: PipelineDefinition, params: unknown): PipelineDefinition {
  if (!isRecord(params)) return setting(pipeline, "param", String(params), undefined);
  return Object.entries(params).reduce(
    (soFar, [name, declared]) =>
      setting(soFar, "param", name, isRecord(declared) && "type" in declared ? declared : { type: declared }),
    pipeline,
  );
}

/** Merges `other` in. A definition that both have counts once. */
export function merge(pipeline: PipelineDefinition, other: PipelineDefinition, required: string[]): PipelineDefinition {
  const has = (name: string) => other.definitions.some((definition) => isAsset(definition) && definition.name === name);
  const unmet = required.filter((name) => !has(name)).map((name) => ({ name, from: other }));
  return {
    name: pipeline.name,
    loader: pipeline.loader,
    warehouse: pipeline.warehouse ?? other.warehouse,
    definitions: union(pipeline.definitions, other.definitions),
    connections: union(pipeline.connections, other.connections),
    unmet: union(pipeline.unmet, [...other.unmet, ...unmet]),
  };
}
