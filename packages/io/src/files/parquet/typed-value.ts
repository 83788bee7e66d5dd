import type { ColumnType } from "@segmentstream/schema";
import { convertScalar } from "@segmentstream/warehouse/internal";
import { type FoundColumn, literal } from "@segmentstream/warehouse/local";
import { accept, eachOf, firstFault, firstOf, type Rule, refuser } from "../values/rule.js";
import { missing, type Target } from "../values/text-value.js";

type Found = FoundColumn["type"];

/** A value that has a type of its own. The warehouse converts it, and `fault` says where the warehouse would refuse. */
export const typedValue = (value: string, found: Found, target: Target): Rule => ({
  value,
  fault: check(value, found, target).fault,
});

function check(value: string, found: Found, target: Target): Rule {
  return firstOf([[`${value} is null`, missing(target)]], checkPresent(value, found, target));
}

function checkPresent(value: string, found: Found, target: Target): Rule {
  const { column, type } = target;
  if (type.kind === "array" && "valueType" in found) {
    const element = { ...target, column: `${column}[]`, type: type.element };
    return eachOf(value, (item) => check(item, found.valueType, element));
  }
  if (type.kind === "struct" && "entryNames" in found) {
    const fields = Object.entries<ColumnType>(type.fields).map(([name, field]) => {
      const index = found.entryNames.findIndex((entry) => entry.toLowerCase() === name.toLowerCase());
      if (index < 0) return accept("null");
      const inner = { ...target, column: `${column}.${name}`, type: field };
      return check(`struct_extract(${value}, ${literal(name)})`, found.entryTypes[index] as Found, inner);
    });
    return { value, fault: firstFault(fields) };
  }
  const only = convertScalar(value, found, type, { rounds: false })?.only;
  if (!only) return accept(value);
  const refusal = refuser(column, `cast(${value} as varchar)`);
  return firstOf(
    [[only.when, accept(value)]],
    refusal(only.otherwise, only.remedy ?? "Declare a type that holds the value."),
  );
}
