import { pipeline, t } from "@segmentstream/core";
import fc from "fast-check";
import { expect, test } from "vitest";
import { draw, NODE } from "../src/page/graph/layout.js";

const model = fc.record({
  tier: fc.constantFrom("bronze", "silver", "gold"),
  inputs: fc.array(fc.nat(), { maxLength: 3 }),
});

test("in any graph each asset lies in its tier, none covers another, and each edge joins its two", () => {
  const property = fc.property(fc.array(model, { minLength: 1, maxLength: 14 }), (models) => {
    let shop = pipeline();
    for (const [index, { tier, inputs }] of models.entries()) {
      const from = index === 0 ? [] : [...new Set(inputs.map((input) => `m${input % index}`))];
      shop = shop.model(`m${index}`, (m) =>
        m
          .tier(tier)
          .from(...from)
          .schema({ n: t.int32() })
          .sql("select 1 as n"),
      );
    }
    const { nodes, edges, bands } = draw(shop.describe().assets);
    for (const { asset, x, y } of nodes) {
      expect(bands.find((band) => band.x <= x && x + NODE.width <= band.x + band.width)?.name).toBe(
        asset.storage?.tier,
      );
      expect(nodes.filter((other) => other.x === x && Math.abs(other.y - y) < NODE.height)).toHaveLength(1);
    }
    const isAt = (name: string, [x, y]: number[]) =>
      nodes.some(
        (node) =>
          node.asset.name === name && [node.x, node.x + NODE.width].includes(x) && node.y + NODE.height / 2 === y,
      );
    expect(edges).toHaveLength(nodes.flatMap(({ asset }) => asset.inputs).length);
    for (const { from, to, path } of edges) {
      const numbers = path.slice(1).split(/[ C]/).map(Number);
      expect([isAt(from, numbers), isAt(to, numbers.slice(-2))]).toEqual([true, true]);
    }
  });
  fc.assert(property, { seed: 7, numRuns: 40 });
});
