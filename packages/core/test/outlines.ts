import { keySet } from "@segmentstream/partitions";
import fc from "fast-check";
import { definitionOf } from "../src/api/definition-of.js";
import { validProjectOf } from "../src/api/place.js";
import { type Pipeline, pipeline, type TaskContext } from "../src/index.js";
import { policiesOf } from "../src/plan/policies.js";

const KEYS = ["a", "b", "c", "d"];
const small = (max: number) => fc.integer({ min: 1, max });

/** Random graphs of tasks, with resources, retries, caches and groups. */
const anyOutline = fc.record({
  concurrency: small(5),
  resources: fc.array(fc.record({ concurrency: small(3), starts: small(4), per: small(40) }), {
    minLength: 2,
    maxLength: 2,
  }),
  tasks: fc.array(
    fc.record({
      keyed: fc.nat(4).map((roll) => roll > 0),
      after: fc.uniqueArray(fc.nat(6), { maxLength: 2 }),
      resources: fc.subarray([0, 1]),
      attempts: small(3),
      cached: fc.boolean(),
      group: fc.option(fc.nat(1), { freq: 2 }),
    }),
    { minLength: 1, maxLength: 7 },
  ),
  maxActiveKeys: small(2),
});

export type Outline = typeof anyOutline extends fc.Arbitrary<infer Value> ? Value : never;

export const outlines = anyOutline.filter((outline) => pipelineOf(outline).validate().length === 0);

export const partitions = { keys: KEYS };

export function pipelineOf(
  outline: Outline,
  run: (task: number, context: TaskContext) => unknown = () => {},
): Pipeline {
  let built: Pipeline = pipeline("random");
  for (const [index, { concurrency, starts, per }] of outline.resources.entries()) {
    built = built.resource(`r${index}`, { concurrency, rate: { starts, per: `${per}ms` } });
  }
  const chains: string[][] = [[], []];
  const cache = {
    resolve: async () => undefined,
    load: async () => undefined,
    commit: async (_: unknown, __: unknown, commit: { commitId: string }) => commit,
  };
  for (const [index, task] of outline.tasks.entries()) {
    const chain = task.group === null ? undefined : chains[task.group];
    const after = [
      ...task.after.filter((other) => other < index).map((other) => `t${other}`),
      ...(chain?.slice(-1) ?? []),
    ];
    chain?.push(`t${index}`);
    built = built.task(`t${index}`, (plain) => {
      let builder = (task.keyed || chain ? plain.partitionOn(keySet(KEYS)) : plain) as typeof plain;
      for (const resource of task.resources) builder = builder.limitedBy(`r${resource}`);
      if (task.cached) builder = builder.cache(cache);
      return builder
        .after(...after)
        .retry({ attempts: task.attempts, backoff: "2ms" })
        .run((context) => run(index, context));
    });
  }
  for (const [index, assets] of chains.entries()) {
    if (assets.length > 0) built = built.group(`g${index}`, { assets, maxActiveKeys: outline.maxActiveKeys });
  }
  return built;
}

export async function planOf(outline: Outline) {
  const built = pipelineOf(outline);
  return planned(built, outline.concurrency, { partitions });
}

export async function planned(built: Pipeline, concurrency: number, options: { partitions?: { keys: string[] } } = {}) {
  const project = validProjectOf(definitionOf(built), {});
  const { steps } = await built.plan(options);
  return { steps, policies: policiesOf(project, project.graph.assets.values(), concurrency) };
}
