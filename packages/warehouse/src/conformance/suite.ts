import assert from "node:assert/strict";
import type { Warehouse } from "../contract/warehouse.js";
import { atomicityCases } from "./atomicity.js";
import { functionCases } from "./functions.js";
import { leaseCases } from "./leases.js";
import { metadataCases } from "./metadata.js";
import { migrationCases } from "./migration.js";
import { ownershipCases } from "./ownership.js";
import { partitionCases } from "./partitions.js";
import { pruningCases } from "./pruning.js";
import { retypingCases } from "./retyping.js";
import { withRig } from "./rig.js";
import { scratchCases } from "./scratch.js";
import { severalTableCases } from "./several-tables.js";
import { typeCases } from "./types.js";
import { writeModeCases } from "./write-modes.js";

export interface ConformanceCase {
  readonly name: string;
  /** Rejects if the warehouse does not conform. Give each case an empty one, which it may open several times at once. */
  run(warehouse: Warehouse): Promise<void>;
}

export interface ConformanceOptions {
  /** The cases that are known to fail, by name, each with why. Such a case fails once it passes. */
  readonly gaps?: Readonly<Record<string, string>>;
}

/**
 * What every adapter must do, for any test runner.
 *
 * @example
 * for (const { name, run } of conformanceCases()) test(name, () => run(duckdb(":memory:")));
 */
export function conformanceCases({ gaps = {} }: ConformanceOptions = {}): ConformanceCase[] {
  const topics = {
    types: typeCases(),
    "write modes": writeModeCases,
    partitions: partitionCases,
    migration: migrationCases,
    retyping: retypingCases,
    atomicity: atomicityCases,
    metadata: metadataCases,
    pruning: pruningCases,
    "several tables": severalTableCases,
    leases: leaseCases,
    ownership: ownershipCases,
    scratch: scratchCases,
    fn: functionCases(),
  };
  const cases = Object.entries(topics).flatMap(([topic, named]) =>
    Object.entries(named).map(([title, check]): ConformanceCase => {
      const name = `${topic}: ${title}`;
      const run = (warehouse: Warehouse) => withRig(warehouse, check);
      return {
        name,
        run:
          name in gaps ? (warehouse) => assert.rejects(run(warehouse), `It is no longer true that ${gaps[name]}`) : run,
      };
    }),
  );
  for (const name of Object.keys(gaps))
    assert.ok(
      cases.some((each) => each.name === name),
      `There is no case "${name}".`,
    );
  return cases;
}
