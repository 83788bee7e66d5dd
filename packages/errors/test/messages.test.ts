import { expect, it } from "vitest";
import { didYouMean } from "../src/index.js";

it("suggests only names that are near", () => {
  expect(didYouMean("order", ["customers", "orders"])).toBe(' Did you mean "orders"?');
  expect(didYouMean("refunds", ["customers", "orders"])).toBe("");
});
