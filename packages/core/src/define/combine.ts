import { isRecord } from "@segmentstream/schema/internal";
import type { Draft } from "./builders/builder.js";
import { union } from "./builders/builder.js";
import { type Definition, isAsset, isTable, type PipelineDefinition, type SettingDefinition } from "./definitions.js";

/** Adds what `build` makes of a blank draft. */
export function declare(pipeline: PipelineDefinition, blank: Draft<Definition>, build: unknown): PipelineDefinition {
  const definition = built(blank, build);
  const own = isTable(definition) ? { ...definition, declaredIn: pipeline.name } : definition;
  return { ...pipeline, definitions: [...pipeline.definitions, own] };
}

/** What `build` makes of a draft. */
export function built<Made extends Definition>(draft: Draft<Made>, build: unknown): Made {
  const given: unknown = typeof build === "function" ? build(draft) : undefined;
  return given instanceof draft.constructor
    ? (given as Draft<Made>).definition
    : { ...draft.definition, misuses: ["needs a callback that returns its builder"] };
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
  // The names of a folder's models and of a reader's tables are not known yet.
  const unmet = required
    .filter((name) => other.folders.length + other.readers.length === 0 && !has(name))
    .map((name) => ({ name, from: other }));
  return {
    name: pipeline.name,
    loader: pipeline.loader,
    warehouse: pipeline.warehouse ?? other.warehouse,
    retention: pipeline.retention ?? other.retention,
    definitions: union(pipeline.definitions, other.definitions),
    folders: union(pipeline.folders, other.folders),
    readers: union(pipeline.readers, other.readers),
    connections: union(pipeline.connections, other.connections),
    notifiers: union(pipeline.notifiers, other.notifiers),
    unmet: union(pipeline.unmet, [...other.unmet, ...unmet]),
  };
}
