// What runs next, and what never will. Deterministic functions over plain state, with no Node imports, so that any
// executor can share them. They update the scheduler in place: copying it would make each step cost as much as the plan.
//
// A step waits for its dependencies, then for its key's slot in a group; may be found reusable; then waits in the lane
// of its resources for an attempt. Only a probe or an attempt holds one of the run's slots.

import type { AssetPolicy, Policies } from "../../plan/policies.js";
import type { Step } from "../../plan/steps/step.js";
import { type Dependencies, type Loss, linkSteps, lossOf, settle } from "./dependencies.js";
import { enter, type KeyChain, keyChainsOf, leave } from "./groups.js";
import { first, newQueue, type Queue, take, takeAll } from "./queue.js";
import { freeAt, type Usage, usagesOf } from "./resources.js";
import { decideRetry, type Failure } from "./retry.js";

type Keys = readonly string[] | undefined;

/** What the executor is to do. `keys` are those of the step's that are left to build. */
export type Command =
  | { readonly do: "probe"; readonly step: number; readonly keys: Keys }
  | { readonly do: "attempt"; readonly step: number; readonly keys: Keys; readonly attempt: number }
  | { readonly do: "skip"; readonly step: number; readonly reason: string };

/** Steps that wait for the same resources. Those that others have led up to go first, so that chains finish early. */
interface Lane {
  readonly does: "probe" | "attempt";
  readonly usages: readonly Usage[];
  readonly queues: readonly [continuing: Queue<number>, beginning: Queue<number>];
}

export interface StepScheduler {
  readonly steps: readonly Step[];
  readonly policies: Policies;
  readonly links: Dependencies;
  readonly chains: Map<number, KeyChain>;
  readonly usages: Map<string, Usage>;
  readonly lanes: Map<string, Lane>;
  /** Steps that wait for no other and have not been looked at. */
  readonly arrivals: Queue<number>;
  /** Steps that are backing off, the next one due last. */
  readonly backingOff: { readonly step: number; readonly until: number }[];
  /** Why each open circuit is open. */
  readonly circuits: Map<string, string>;
  readonly keys: Map<number, Keys>;
  /** What a step has lost before it began. */
  readonly missingUpstreamKeys: Map<number, Loss>;
  readonly attempts: number[];
  readonly starting: Set<number>;
  /** Attempts that only await a group commit, and have given up their slot. */
  readonly committing: Set<number>;
  readonly skips: Command[];
  freeSlots: number;
  unsettled: number;
}

export function createScheduler(steps: readonly Step[], policies: Policies): StepScheduler {
  const links = linkSteps(steps);
  return {
    steps,
    policies,
    links,
    chains: keyChainsOf(steps, policies),
    usages: usagesOf(policies),
    lanes: new Map(),
    arrivals: { items: [...steps.keys()].filter((index) => links.waitingFor[index] === 0), head: 0 },
    backingOff: [],
    circuits: new Map(),
    keys: new Map(),
    missingUpstreamKeys: new Map(),
    attempts: steps.map(() => 0),
    starting: new Set(),
    committing: new Set(),
    skips: [],
    freeSlots: policies.concurrency,
    unsettled: steps.length,
  };
}

/** What to do now, and when to ask again even if nothing has ended. */
export function advance(scheduler: StepScheduler, now: number): { commands: Command[]; wakeAt: number } {
  while ((scheduler.backingOff.at(-1)?.until ?? Number.POSITIVE_INFINITY) <= now)
    queue(scheduler, scheduler.backingOff.pop()?.step as number, "attempt");
  for (let step = take(scheduler.arrivals); step !== undefined; step = take(scheduler.arrivals))
    arrive(scheduler, step);

  const commands = scheduler.skips.splice(0);
  let wakeAt = scheduler.backingOff.at(-1)?.until ?? Number.POSITIVE_INFINITY;
  while (scheduler.freeSlots > 0) {
    let best: { lane: Lane; waiting: Queue<number>; rank: number } | undefined;
    for (const lane of scheduler.lanes.values()) {
      const waiting = lane.queues.find((each) => first(each) !== undefined);
      if (!waiting) continue;
      const at = Math.max(now, ...lane.usages.map((usage) => freeAt(usage, now)));
      const rank = (first(waiting) as number) + (waiting === lane.queues[0] ? 0 : scheduler.steps.length);
      if (at > now) wakeAt = Math.min(wakeAt, at);
      else if (!best || rank < best.rank) best = { lane, waiting, rank };
    }
    if (!best) break;
    commands.push(start(scheduler, take(best.waiting) as number, best.lane));
  }
  return { commands, wakeAt };
}

/** A probe has ended: the step can be reused, has failed, or has these keys left to build. */
export function probed(
  scheduler: StepScheduler,
  step: number,
  found: "reused" | "failed" | { readonly keys: Keys },
): void {
  scheduler.freeSlots++;
  if (found === "reused" || found === "failed")
    end(scheduler, step, found === "failed" ? failureOf(scheduler, step) : undefined);
  else {
    scheduler.keys.set(step, found.keys);
    queue(scheduler, step, "attempt");
  }
}

/** An attempt is calling the asset's code. A rate counts from here, so that it holds as that code sees it. */
export function began(scheduler: StepScheduler, step: number, now: number): void {
  if (!scheduler.starting.delete(step)) return;
  for (const usage of usagesFor(scheduler, step)) {
    usage.starting--;
    usage.starts.items.push(now);
  }
}

/** An attempt only awaits a group commit. Another may start, and join it; what depends on this one still waits. */
export function queued(scheduler: StepScheduler, step: number): void {
  if (!scheduler.committing.has(step)) scheduler.freeSlots++;
  scheduler.committing.add(step);
}

/** An attempt has ended. Gives how long the step backs off, if it is to be tried again. */
export function attempted(
  scheduler: StepScheduler,
  step: number,
  failure: Failure | undefined,
  now: number,
  random: number,
): number | undefined {
  began(scheduler, step, now);
  if (!scheduler.committing.delete(step)) scheduler.freeSlots++;
  for (const usage of usagesFor(scheduler, step)) usage.running--;
  const decision =
    failure && decideRetry(failure, scheduler.attempts[step] as number, policyOf(scheduler, step).retry, random);
  if (decision?.action === "retry" && openCircuitOf(scheduler, step) === undefined) {
    const until = now + decision.delayMs;
    scheduler.backingOff.splice(scheduler.backingOff.findLastIndex((other) => other.until > until) + 1, 0, {
      step,
      until,
    });
    return decision.delayMs;
  }
  if (decision?.action === "open-circuit") openCircuits(scheduler, step);
  end(scheduler, step, failure && failureOf(scheduler, step));
  return undefined;
}

const stepAt = (scheduler: StepScheduler, step: number): Step => scheduler.steps[step] as Step;
const policyOf = (scheduler: StepScheduler, step: number): AssetPolicy =>
  scheduler.policies.assets.get(stepAt(scheduler, step).asset) as AssetPolicy;
const keysOf = (scheduler: StepScheduler, step: number): Keys =>
  scheduler.keys.get(step) ?? stepAt(scheduler, step).keys;

/** These steps call none of the asset's code. */
const resourcesOf = (scheduler: StepScheduler, step: number): readonly string[] =>
  ["swap", "send", "migrate", "accept", "check"].includes(stepAt(scheduler, step).action)
    ? []
    : policyOf(scheduler, step).resources;
const usagesFor = (scheduler: StepScheduler, step: number): Usage[] =>
  resourcesOf(scheduler, step).map((name) => scheduler.usages.get(name) as Usage);

function failureOf(scheduler: StepScheduler, step: number): Loss {
  const lost = [...(scheduler.missingUpstreamKeys.get(step)?.keys ?? []), ...(keysOf(scheduler, step) ?? [])];
  return { keys: stepAt(scheduler, step).keys && lost, reason: `"${stepAt(scheduler, step).id}" failed` };
}

function arrive(scheduler: StepScheduler, step: number): void {
  const { keys } = stepAt(scheduler, step);
  const loss = lossOf(scheduler.links, scheduler.policies, step);
  const left = loss && keys?.filter((key) => !loss.keys?.includes(key));
  if (loss && !left?.length) {
    skip(scheduler, step, loss.reason);
    return;
  }
  if (loss) {
    scheduler.missingUpstreamKeys.set(step, loss);
    scheduler.keys.set(step, left);
  }
  const chain = scheduler.chains.get(step);
  if (!chain || enter(chain, step)) admit(scheduler, step);
}

function admit(scheduler: StepScheduler, step: number): void {
  queue(
    scheduler,
    step,
    stepAt(scheduler, step).only || (stepAt(scheduler, step).action === "build" && policyOf(scheduler, step).cached)
      ? "probe"
      : "attempt",
  );
}

function queue(scheduler: StepScheduler, step: number, does: Lane["does"]): void {
  const reason = does === "attempt" ? openCircuitOf(scheduler, step) : undefined;
  if (reason !== undefined) {
    skip(scheduler, step, reason);
    return;
  }
  const name = does === "probe" ? "" : JSON.stringify(resourcesOf(scheduler, step));
  const lane = scheduler.lanes.get(name) ?? {
    does,
    usages: does === "probe" ? [] : usagesFor(scheduler, step),
    queues: [newQueue(), newQueue()],
  };
  scheduler.lanes.set(name, lane);
  const isBeginning = stepAt(scheduler, step).dependsOn.length === 0 && scheduler.attempts[step] === 0;
  lane.queues[isBeginning ? 1 : 0].items.push(step);
}

function start(scheduler: StepScheduler, step: number, lane: Lane): Command {
  scheduler.freeSlots--;
  if (lane.does === "probe") return { do: "probe", step, keys: keysOf(scheduler, step) };
  scheduler.starting.add(step);
  for (const usage of lane.usages) {
    usage.running++;
    usage.starting++;
  }
  return { do: "attempt", step, keys: keysOf(scheduler, step), attempt: ++(scheduler.attempts[step] as number) };
}

function skip(scheduler: StepScheduler, step: number, reason: string): void {
  scheduler.skips.push({ do: "skip", step, reason });
  end(scheduler, step, { keys: stepAt(scheduler, step).keys, reason });
}

function end(scheduler: StepScheduler, step: number, loss: Loss | undefined): void {
  scheduler.unsettled--;
  for (const next of settle(scheduler.links, step, loss ?? scheduler.missingUpstreamKeys.get(step)))
    scheduler.arrivals.items.push(next);
  const chain = scheduler.chains.get(step);
  for (const next of chain ? leave(chain) : []) scheduler.arrivals.items.push(next);
}

/** An asset with no resource is a circuit of its own. */
function circuitsOf(scheduler: StepScheduler, step: number): string[] {
  const resources = resourcesOf(scheduler, step);
  return resources.length > 0 ? resources.map((name) => `resource "${name}"`) : [`"${stepAt(scheduler, step).asset}"`];
}

function openCircuitOf(scheduler: StepScheduler, step: number): string | undefined {
  if (scheduler.circuits.size === 0) return undefined;
  return circuitsOf(scheduler, step)
    .map((circuit) => scheduler.circuits.get(circuit))
    .find(Boolean);
}

function openCircuits(scheduler: StepScheduler, step: number): void {
  for (const circuit of circuitsOf(scheduler, step)) {
    if (!scheduler.circuits.has(circuit))
      scheduler.circuits.set(circuit, `"${stepAt(scheduler, step).id}" opened the circuit of ${circuit}`);
  }
  for (const { does, queues } of [...scheduler.lanes.values()])
    for (const waiter of queues.flatMap(takeAll)) queue(scheduler, waiter, does);
  for (const entry of scheduler.backingOff.splice(0)) {
    const reason = openCircuitOf(scheduler, entry.step);
    if (reason === undefined) scheduler.backingOff.push(entry);
    else skip(scheduler, entry.step, reason);
  }
}
