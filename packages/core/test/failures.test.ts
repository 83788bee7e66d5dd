import { expect, test } from "vitest";
import { Failures } from "../src/execute/record/failures.js";
import type { StepOutline, StepResult } from "../src/index.js";

test.each(["accept", "migrate", "check"] as const)(
  "a day that failed stays failed after %s, and not after a build",
  (keeping) => {
    const failures = new Failures();
    const note = (action: StepOutline["action"], status: StepResult["status"]) => {
      const [step, result] = [
        { id: "orders[2024-03-01]", action },
        { status, keys: ["2024-03-01"] },
      ];
      failures.note({ runId: "run", at: "", step, result });
      return failures.list().flatMap(({ keys }) => keys);
    };
    expect(note("build", "failed")).toEqual(["2024-03-01"]);
    expect(note(keeping, "succeeded")).toEqual(["2024-03-01"]);
    expect(note("build", "succeeded")).toEqual([]);
    expect(note(keeping, "failed")).toEqual(["2024-03-01"]);
    expect(note(keeping, "succeeded")).toEqual([]);
  },
);
