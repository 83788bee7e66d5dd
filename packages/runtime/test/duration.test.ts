import { expect, it } from "vitest";
import { toMilliseconds } from "../src/index.js";

it("reads durations", () => {
  expect((["500ms", "1.5s", "15m", "3d"] as const).map(toMilliseconds)).toEqual([500, 1500, 900_000, 259_200_000]);
  expect(() => toMilliseconds("15 minutes" as never)).toThrow('"15 minutes" is not a duration');
});
