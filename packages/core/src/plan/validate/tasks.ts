import { isPartitioning } from "@segmentstream/partitions/internal";
import type { TaskDefinition } from "../../define/definitions.js";
import { adopted, type Problems, problem } from "./problems.js";
import { hasMethods, valueProblems } from "./rules.js";

export function* taskProblems(task: TaskDefinition): Problems {
  if (typeof task.body !== "function")
    yield problem(task, "unfinished", "has no function", "End it with run(function).");
  yield* valueProblems(task, "partitionOn()", task.partitioning, [
    isPartitioning,
    "a set of keys, such as daily(start) or keySet([…])",
  ]);
  yield* valueProblems(task, "cache()", task.cache, [
    (value) => hasMethods(value, "resolve", "load", "commit"),
    "an adapter, such as folderCache(path)",
  ]);
  yield* adopted(task, () => task.cache?.problems?.());
}
