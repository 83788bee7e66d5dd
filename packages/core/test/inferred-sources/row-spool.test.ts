import { SeenValues, schemaOfSeen } from "@segmentstream/schema/internal";
import { deletedKey } from "@segmentstream/warehouse/internal";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { RowSpool } from "../../src/execute/source/inference/row-spool.js";
import { deletion } from "../../src/index.js";

describe.each([
  ["in memory", undefined],
  ["in a file", 0],
])("a spool %s", (_, mostHeldBytes) => {
  function through(rows: readonly unknown[]): object[] {
    const spool = new RowSpool(undefined, mostHeldBytes);
    for (const row of rows) spool.add(row);
    const [once, again] = [[...spool].flat(), [...spool].flat()];
    spool.close();
    expect(again).toEqual(once);
    return once;
  }

  it("gives any rows back as they were", () => {
    const key = fc.oneof(
      fc.constantFrom("a", "__proto__", "constructor", "1", '"}; \u2028'),
      fc.string({ unit: "binary", maxLength: 3 }),
    );
    const value = fc.anything({ key, withBigInt: true, withDate: true, stringUnit: "binary", maxDepth: 3 });
    const rows = fc.sample(fc.dictionary(key, value, { maxKeys: 4, noNullPrototype: true }), { seed: 3, numRuns: 150 });
    // Often enough for their keys to be compiled.
    const repeated = rows.flatMap((row) => Array.from({ length: 70 }, () => row));
    expect(through(repeated)).toEqual(repeated);
  });

  it("packs and sees the usual rows as it does any other", () => {
    const usual = (id: number) => ({ id, ["__proto__"]: `n${id}`, '"}; ': id % 2 > 0 });
    const odd = [{ id: 0.5, ["__proto__"]: null, '"}; ': [new Date(0)] }, { id: 1 }, { ...usual(1), more: 1 }, 7];
    const rows = [...Array.from({ length: 5000 }, (_, id) => usual(id)), ...odd];
    expect(through(rows)).toEqual(rows);
    const [packed, plain] = [0, 1].map(() => new SeenValues("", undefined, -1, undefined)) as [SeenValues, SeenValues];
    const spool = new RowSpool(packed, mostHeldBytes);
    for (const row of rows) spool.add(row);
    for (const row of rows) plain.addRow(row);
    spool.close();
    expect(schemaOfSeen(packed)).toEqual(schemaOfSeen(plain));
    expect(schemaOfSeen(packed)['"}; ']?.kind).toBe("json");
  });

  it("keeps half a character, bytes, deletions and what only a class can tell", () => {
    class Money {
      toString(): string {
        return "1.50";
      }
    }
    const [money, rows] = [new Money(), [{ a: "\ud83d", b: "\ude00", bytes: Uint8Array.of(1) }, deletion({ id: 1 })]];
    const [first, second, third] = through([...rows, { money }]);
    expect([first, deletedKey(second)]).toEqual([rows[0], { id: 1 }]);
    expect(Object(third).money).toBe(money);
  });

  it("copies a row of a class that is only data", () => {
    class Packet {
      id = 0;
    }
    const [spool, row] = [new RowSpool(undefined, mostHeldBytes), new Packet()];
    for (; row.id < 2; row.id++) spool.add(row);
    expect([...spool].flat()).toEqual([{ id: 0 }, { id: 1 }]);
    spool.close();
  });
});
