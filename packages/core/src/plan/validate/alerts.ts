import { didYouMean, listNames, type Problem, preview } from "@segmentstream/errors";
import { typeName } from "@segmentstream/schema";
import { ALERT_EVENTS, type Notifier } from "../../define/alerts.js";
import { type AssetDefinition, isTable } from "../../define/definitions.js";
import type { Graph } from "../graph.js";
import { type Problems, problem, unknownColumns } from "./problems.js";
import { DURATION, hasMethods, optionProblems, POSITIVE_DURATION, type Rule, valueProblems } from "./rules.js";

export const TIME_OF_DAY = /^([01]?\d|2[0-3]):([0-5]\d)$/;

const DEADLINE: Rule = [
  (value) => TIME_OF_DAY.test(String(value)) || DURATION[0](value),
  'a time of day such as "09:00", or a duration such as "3h"',
];
const NAME: Rule = [(value) => typeof value === "string", "a name"];
const EVENTS: Rule = [
  (value) => Array.isArray(value) && value.length > 0 && value.every((each) => ALERT_EVENTS.includes(each)),
  `a list with some of ${listNames(ALERT_EVENTS, ALERT_EVENTS.length)}`,
];
const CHANNEL: Rule = [
  (value) => typeof value === "function" || hasMethods(value, "send"),
  "a function, or webhook(url) from @segmentstream/connections",
];

export function* deadlineProblems(graph: Graph, asset: AssetDefinition): Problems {
  const wrong = (predicate: string, remedy: string) => problem(asset, "invalid_option", predicate, remedy);
  yield* valueProblems(asset, "dueBy()", asset.dueBy, DEADLINE);
  if (asset.dueBy !== undefined && !graph.calendarOf(asset))
    yield wrong("has dueBy(), but no calendar", "Partition it by one, or use freshWithin().");
  if (!asset.freshWithin) return;
  const { duration, options } = asset.freshWithin;
  yield* valueProblems(asset, "freshWithin()", duration, POSITIVE_DURATION, true);
  yield* optionProblems(asset, "freshWithin()", options, { column: NAME });
  const column = options?.column;
  if (column === undefined && asset.kind === "external")
    yield wrong(
      "has freshWithin(), but no run builds it",
      'Name a column, as in freshWithin("2h", { column: "updated_at" }).',
    );
  if (typeof column !== "string") return;
  if (!isTable(asset)) return yield wrong("gives freshWithin() a column, but is not a table", "Drop the option.");
  yield* unknownColumns(asset, asset, [column]);
  const type = asset.schema?.[column];
  if (type && type.inferred !== "unknown" && type.kind !== "timestamp" && type.kind !== "date")
    yield wrong(
      `gives freshWithin() the column "${column}", which is ${typeName(type)}`,
      "Name a timestamp or a date. A time with no zone cannot be compared with the present.",
    );
}

export function* notifierProblems(graph: Graph, pipeline: string, { kind, channel, options }: Notifier): Problems {
  // It has no name of its own, so its problems are the pipeline's.
  const owner = { kind: "pipeline", name: pipeline } as never;
  const call = `${kind}()`;
  yield* valueProblems(owner, call, channel, CHANNEL, true);
  yield* optionProblems(owner, call, options, {
    target: NAME,
    ...(kind === "notify" ? { on: EVENTS } : { every: POSITIVE_DURATION }),
  });
  const own: readonly Problem[] = typeof channel === "object" ? (channel?.problems?.() ?? []) : [];
  yield* own;
  const target = options?.target;
  if (typeof target !== "string" || graph.targets.has(target)) return;
  const predicate = `gives ${call} the target ${preview(target)}, which it lacks.${didYouMean(target, graph.targets.keys())}`;
  yield problem(owner, "unknown_target", predicate, `The targets are: ${listNames(graph.targets.keys())}.`);
}
