import { expect, test } from "vitest";
import { backoffDelay } from "../src/backoff.js";

test("a delay doubles up to its limit, and chance takes off at most half", () => {
  const delays = (random: number) =>
    [1, 2, 3, 5000].map((n) => backoffDelay({ initialMs: 100, maxMs: 300 }, n, random));
  expect(delays(0)).toEqual([100, 200, 300, 300]);
  expect(delays(1)).toEqual([50, 100, 150, 150]);
});

test("no delay stays none, however many attempts failed", () => {
  expect(backoffDelay({ initialMs: 0, maxMs: 300 }, 5000, 0)).toBe(0);
});
