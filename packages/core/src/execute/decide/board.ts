// What runs next, and what never will. Deterministic functions over plain state, with no Node imports, so that any
// executor can share them. They update the board in place: copying it would make each step cost as much as the plan.
//
// A step waits for its dependencies, then for its key's slot in a group; may be found reusable; then waits in the lane
// of its resources for an attempt. Only a probe or an attempt holds one of the run's slots.

import type { AssetPolicy, Policies } from "../../plan/policies.js";
import type { Step } from "../../plan/steps/step.js";
import { type Dependencies, type Loss, linkSteps, lossOf, settle } from "./dependencies.js";
import { enter, leave, type Passage, passagesOf } from "./groups.js";
import { first, type Line, newLine, take, takeAll } from "./line.js";
import { freeAt, type Usage, usagesOf } from "./resources.js";
import { type Failure, sequelTo } from "./retry.js";

type Keys = readonly string[] | undefined;

/** What the executor is to do. `keys` are those of the step's that are left to build. */
export type Order =
  | { readonly do: "probe"; readonly step: number; readonly keys: Keys }
  | { readonly do: "attempt"; readonly step: number; readonly keys: Keys; readonly attempt: number }
  | { readonly do: "skip"; readonly step: number; readonly reason: string };

/** Steps that wait for the same resources. Those that others have led up to go first, so that chains finish early. */
interface Lane {
  readonly does: "probe" | "attempt";
  readonly usages: readonly Usage[];
  readonly lines: readonly [continuing: Line<number>, beginning: Line<number>];
}

export interface Board {
  readonly steps: readonly Step[];
  readonly policies: Policies;
  readonly links: Dependencies;
  readonly passages: Map<number, Passage>;
  readonly usages: Map<string, Usage>;
  readonly lanes: Map<string, Lane>;
  /** Steps that wait for no other and have not been looked at. */
  readonly arrivals: Line<number>;
  /** Steps that are backing off, the next one due last. */
  readonly resting: { readonly step: number; readonly until: number }[];
  /** Why each open circuit is open. */
  readonly circuits: Map<string, string>;
  readonly keys: Map<number, Keys>;
  /** What a step has lost before it began. */
  readonly handicaps: Map<number, Loss>;
  readonly attempts: number[];
  readonly starting: Set<number>;
  readonly skips: Order[];
  freeSlots: number;
  unsettled: number;
}

export function createBoard(steps: readonly Step[], policies: Policies): Board {
  const links = linkSteps(steps);
  return {
    steps,
    policies,
    links,
    passages: passagesOf(steps, policies),
    usages: usagesOf(policies),
    lanes: new Map(),
    arrivals: { items: [...steps.keys()].filter((index) => links.waitingFor[index] === 0), head: 0 },
    resting: [],
    circuits: new Map(),
    keys: new Map(),
    handicaps: new Map(),
    attempts: steps.map(() => 0),
    starting: new Set(),
    skips: [],
    freeSlots: policies.concurrency,
    unsettled: steps.length,
  };
}

/** What to do now, and when to ask again even if nothing has ended. */
export function advance(board: Board, now: number): { orders: Order[]; wakeAt: number } {
  while ((board.resting.at(-1)?.until ?? Number.POSITIVE_INFINITY) <= now)
    queue(board, board.resting.pop()?.step as number, "attempt");
  for (let step = take(board.arrivals); step !== undefined; step = take(board.arrivals)) arrive(board, step);

  const orders = board.skips.splice(0);
  let wakeAt = board.resting.at(-1)?.until ?? Number.POSITIVE_INFINITY;
  while (board.freeSlots > 0) {
    let best: { lane: Lane; line: Line<number>; rank: number } | undefined;
    for (const lane of board.lanes.values()) {
      const line = lane.lines.find((each) => first(each) !== undefined);
      if (!line) continue;
      const at = Math.max(now, ...lane.usages.map((usage) => freeAt(usage, now)));
      const rank = (first(line) as number) + (line === lane.lines[0] ? 0 : board.steps.length);
      if (at > now) wakeAt = Math.min(wakeAt, at);
      else if (!best || rank < best.rank) best = { lane, line, rank };
    }
    if (!best) break;
    orders.push(start(board, take(best.line) as number, best.lane));
  }
  return { orders, wakeAt };
}

/** A probe has ended: the step can be reused, has failed, or has these keys left to build. */
export function probed(board: Board, step: number, found: "reused" | "failed" | { readonly keys: Keys }): void {
  board.freeSlots++;
  if (found === "reused" || found === "failed")
    end(board, step, found === "failed" ? failureOf(board, step) : undefined);
  else {
    board.keys.set(step, found.keys);
    queue(board, step, "attempt");
  }
}

/** An attempt is calling the asset's code. A rate counts from here, so that it holds as that code sees it. */
export function began(board: Board, step: number, now: number): void {
  if (!board.starting.delete(step)) return;
  for (const usage of usagesFor(board, step)) {
    usage.starting--;
    usage.starts.items.push(now);
  }
}

/** An attempt has ended. Gives how long the step backs off, if it is to be tried again. */
export function attempted(
  board: Board,
  step: number,
  failure: Failure | undefined,
  now: number,
  random: number,
): number | undefined {
  began(board, step, now);
  board.freeSlots++;
  for (const usage of usagesFor(board, step)) usage.running--;
  const sequel = failure && sequelTo(failure, board.attempts[step] as number, policyOf(board, step).retry, random);
  if (sequel?.action === "retry" && openCircuitOf(board, step) === undefined) {
    const until = now + sequel.delayMs;
    board.resting.splice(board.resting.findLastIndex((other) => other.until > until) + 1, 0, { step, until });
    return sequel.delayMs;
  }
  if (sequel?.action === "open-circuit") openCircuits(board, step);
  end(board, step, failure && failureOf(board, step));
  return undefined;
}

const stepAt = (board: Board, step: number): Step => board.steps[step] as Step;
const policyOf = (board: Board, step: number): AssetPolicy =>
  board.policies.assets.get(stepAt(board, step).asset) as AssetPolicy;
const keysOf = (board: Board, step: number): Keys => board.keys.get(step) ?? stepAt(board, step).keys;

/** A swap or a sending calls none of the asset's code. */
const resourcesOf = (board: Board, step: number): readonly string[] =>
  ["swap", "send"].includes(stepAt(board, step).action) ? [] : policyOf(board, step).resources;
const usagesFor = (board: Board, step: number): Usage[] =>
  resourcesOf(board, step).map((name) => board.usages.get(name) as Usage);

function failureOf(board: Board, step: number): Loss {
  const lost = [...(board.handicaps.get(step)?.keys ?? []), ...(keysOf(board, step) ?? [])];
  return { keys: stepAt(board, step).keys && lost, reason: `"${stepAt(board, step).id}" failed` };
}

function arrive(board: Board, step: number): void {
  const { keys } = stepAt(board, step);
  const loss = lossOf(board.links, board.policies, step);
  const left = loss && keys?.filter((key) => !loss.keys?.includes(key));
  if (loss && !left?.length) {
    skip(board, step, loss.reason);
    return;
  }
  if (loss) {
    board.handicaps.set(step, loss);
    board.keys.set(step, left);
  }
  const passage = board.passages.get(step);
  if (!passage || enter(passage, step)) admit(board, step);
}

function admit(board: Board, step: number): void {
  queue(board, step, stepAt(board, step).only || policyOf(board, step).cached ? "probe" : "attempt");
}

function queue(board: Board, step: number, does: Lane["does"]): void {
  const reason = does === "attempt" ? openCircuitOf(board, step) : undefined;
  if (reason !== undefined) {
    skip(board, step, reason);
    return;
  }
  const name = does === "probe" ? "" : JSON.stringify(resourcesOf(board, step));
  const lane = board.lanes.get(name) ?? {
    does,
    usages: does === "probe" ? [] : usagesFor(board, step),
    lines: [newLine(), newLine()],
  };
  board.lanes.set(name, lane);
  const isBeginning = stepAt(board, step).dependsOn.length === 0 && board.attempts[step] === 0;
  lane.lines[isBeginning ? 1 : 0].items.push(step);
}

function start(board: Board, step: number, lane: Lane): Order {
  board.freeSlots--;
  if (lane.does === "probe") return { do: "probe", step, keys: keysOf(board, step) };
  board.starting.add(step);
  for (const usage of lane.usages) {
    usage.running++;
    usage.starting++;
  }
  return { do: "attempt", step, keys: keysOf(board, step), attempt: ++(board.attempts[step] as number) };
}

function skip(board: Board, step: number, reason: string): void {
  board.skips.push({ do: "skip", step, reason });
  end(board, step, { keys: stepAt(board, step).keys, reason });
}

function end(board: Board, step: number, loss: Loss | undefined): void {
  board.unsettled--;
  for (const next of settle(board.links, step, loss ?? board.handicaps.get(step))) board.arrivals.items.push(next);
  const passage = board.passages.get(step);
  for (const next of passage ? leave(passage) : []) board.arrivals.items.push(next);
}

/** An asset with no resource is a circuit of its own. */
function circuitsOf(board: Board, step: number): string[] {
  const resources = resourcesOf(board, step);
  return resources.length > 0 ? resources.map((name) => `resource "${name}"`) : [`"${stepAt(board, step).asset}"`];
}

function openCircuitOf(board: Board, step: number): string | undefined {
  if (board.circuits.size === 0) return undefined;
  return circuitsOf(board, step)
    .map((circuit) => board.circuits.get(circuit))
    .find(Boolean);
}

function openCircuits(board: Board, step: number): void {
  for (const circuit of circuitsOf(board, step)) {
    if (!board.circuits.has(circuit))
      board.circuits.set(circuit, `"${stepAt(board, step).id}" opened the circuit of ${circuit}`);
  }
  for (const { does, lines } of [...board.lanes.values()])
    for (const waiter of lines.flatMap(takeAll)) queue(board, waiter, does);
  for (const rest of board.resting.splice(0)) {
    const reason = openCircuitOf(board, rest.step);
    if (reason === undefined) board.resting.push(rest);
    else skip(board, rest.step, reason);
  }
}
