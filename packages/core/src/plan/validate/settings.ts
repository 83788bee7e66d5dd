import { didYouMean, listNames, preview } from "@segmentstream/errors";
import { Misfit } from "@segmentstream/schema";
import { isRecord, schemaFaults } from "@segmentstream/schema/internal";
import {
  labelOf,
  type ParamDefinition,
  type PipelineDefinition,
  type ResourceDefinition,
  type TargetDefinition,
} from "../../define/definitions.js";
import { BOUND_NAMES } from "../bound-values.js";
import { isUsableParam, paramValue } from "../params.js";
import type { Project } from "../project.js";
import { type Problems, problem } from "./problems.js";
import { ANYTHING, BOOLEAN, hasMethods, optionProblems, POSITIVE_DURATION, wholeFrom } from "./rules.js";

export function* resourceProblems(resource: ResourceDefinition): Problems {
  const { options } = resource;
  yield* optionProblems(resource, "resource()", options, { concurrency: wholeFrom(1), rate: ANYTHING });
  if (options.rate === undefined) return;
  yield* optionProblems(resource, "the rate", options.rate, { starts: wholeFrom(1), per: POSITIVE_DURATION }, [
    "starts",
    "per",
  ]);
}

export function* paramProblems(param: ParamDefinition): Problems {
  const { name, options } = param;
  if (!/^[A-Za-z_]\w*$/.test(name))
    yield problem(
      param,
      "invalid_name",
      "has an invalid name",
      "Use ASCII letters, digits and underscores, as after a $ in SQL.",
    );
  if (BOUND_NAMES.includes(name))
    yield problem(param, "reserved_name", "has a reserved name", `SQL already has ${listNames(BOUND_NAMES)}.`);
  yield* optionProblems(param, "params()", options, { type: ANYTHING, default: ANYTHING, description: ANYTHING });
  for (const { reason } of schemaFaults({ value: options.type })) {
    yield problem(param, "invalid_schema", reason, "Give a type such as t.string(), or { type, default }.");
  }
  if (options.default !== undefined) yield* misfits(param, param, "a default", options.default);
}

export function* targetProblems({ graph }: Project, target: TargetDefinition): Problems {
  const { options } = target;
  yield* optionProblems(target, "target()", options, {
    warehouse: [(value) => hasMethods(value, "open"), 'one such as duckdb("prod.duckdb")'],
    params: [isRecord, "an object"],
    exports: BOOLEAN,
  });
  for (const [name, value] of Object.entries(isRecord(options.params) ? options.params : {})) {
    const param = graph.params.get(name);
    if (param && value !== undefined) yield* misfits(target, param, `a value for "${name}"`, value);
    if (param) continue;
    const predicate = `sets ${preview(name)}, which is not a parameter.${didYouMean(name, graph.params.keys())}`;
    yield problem(target, "unknown_parameter", predicate, `The parameters are: ${listNames(graph.params.keys())}.`);
  }

  const placeOf = ({ options: { warehouse } }: TargetDefinition) => warehouse?.identity;
  const first = [...graph.targets.values()].find((other) => placeOf(other) === placeOf(target));
  if (placeOf(target) !== undefined && first && first.name !== target.name) {
    yield problem(
      target,
      "shared_warehouse",
      `would write the same tables as ${labelOf(first)}`,
      "Give it a warehouse or a prefix of its own.",
    );
  }
}

/** A target that names no warehouse would write the pipeline's own tables, with its own parameters. */
export function* borrowedWarehouseProblems({ warehouse }: PipelineDefinition, target: TargetDefinition): Problems {
  // One with no identity lies in the state folder, of which each target has its own.
  if (warehouse?.identity === undefined || target.options.warehouse !== undefined) return;
  yield problem(
    target,
    "shared_warehouse",
    `names no warehouse, so it would write the tables of the pipeline's own, ${warehouse.location}`,
    `Give it one of its own, as in target("${target.name}", { warehouse: duckdb() }), or a prefix. To write the same tables, give it the pipeline's warehouse.`,
  );
}

function* misfits(
  owner: ParamDefinition | TargetDefinition,
  param: ParamDefinition,
  what: string,
  value: unknown,
): Problems {
  try {
    if (isUsableParam(param)) paramValue(param, value);
  } catch (error) {
    if (!(error instanceof Misfit)) throw error;
    yield problem(
      owner,
      "invalid_parameter",
      `has ${what} that does not fit: ${error.description}`,
      "Correct the value.",
    );
  }
}
