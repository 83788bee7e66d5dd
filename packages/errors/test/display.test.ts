import { expect, test } from "vitest";
import { durationText } from "../src/display.js";

test.each([
  [-3, "0 ms"],
  [999.4, "999 ms"],
  [999.6, "1.0 s"],
  [59_940, "59.9 s"],
  [59_960, "1 min 00 s"],
  [245_000, "4 min 05 s"],
  [3_599_600, "1 h 00 min"],
  [95_400_000, "26 h 30 min"],
])("%d ms reads %s, and never rounds up to a full unit of the next size", (milliseconds, text) => {
  expect(durationText(milliseconds)).toBe(text);
});
