import type { StepOutline, StepResult } from "@segmentstream/core";
import { expect, test } from "vitest";
import { Failures } from "../src/watch/failures.js";

test.each(["accept", "migrate"] as const)(
  "a day that failed stays failed after %s, and not after a build",
  (keeping) => {
    const failures = new Failures();
    const note = (action: StepOutline["action"], status: StepResult["status"]) => {
      const step = { id: "orders[2024-03-01]", asset: "orders", keys: ["2024-03-01"] };
      failures.note("run", { ...step, action }, { ...step, status, rows: 0, durationMs: 1, attempts: 1, checks: [] });
      return failures.of("orders").flatMap(({ keys }) => keys);
    };
    expect(note("build", "failed")).toEqual(["2024-03-01"]);
    expect(note(keeping, "succeeded")).toEqual(["2024-03-01"]);
    expect(note("build", "succeeded")).toEqual([]);
  },
);
