import { deadLetterRouteOf } from "../freshness/unsent-dead-letters.js";
import type { Project } from "../project.js";
import { requireAsset } from "../select-assets.js";
import type { Step } from "./step.js";

/**
 * Adds a step that sends a source's dead letters if they are then still owed: for the `owing`, and for each source whose
 * steps may find it fresh, since the run that built it may have died before it sent them.
 */
export function withSendSteps(project: Project, steps: readonly Step[], owing: readonly string[]): Step[] {
  const doubtful = new Set(owing);
  for (const { asset, action, only } of steps) if (action === "build" && only === "stale") doubtful.add(asset);
  const sendSteps = [...doubtful]
    .filter((asset) => deadLetterRouteOf(project, requireAsset(project.graph, asset)))
    .map((asset): Step => {
      const last = steps.findLast((step) => step.asset === asset && step.action === "build");
      return {
        id: `${asset}(send)`,
        asset,
        action: "send",
        dependsOn: [],
        ...(last && { follows: [last.id] }),
        reason: "its dead letters may be unsent",
        only: "stale",
      };
    });
  return [...steps, ...sendSteps];
}
