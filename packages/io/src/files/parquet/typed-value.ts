import type { ColumnType } from "@segmentstream/schema";
import { convertScalar } from "@segmentstream/warehouse/internal";
import { literal } from "@segmentstream/warehouse/local";
import { jsonValue } from "../values/json-value.js";
import { isNumeric } from "../values/numbers.js";
import { accept, eachOf, firstFault, firstOf, type Rule, refuser } from "../values/rule.js";
import { missing, type Target } from "../values/text-value.js";
import { type FoundType, mapChildren } from "./nested.js";

/** A value that has a type of its own. The warehouse converts it, and `fault` says where the warehouse would refuse. */
export const typedValue = (value: string, found: FoundType, target: Target): Rule => ({
  value: withJsonNumbersRead(value, found, target),
  fault: check(value, found, target).fault,
});

/** A decimal of over 38 digits comes as JSON, which the warehouse would not make a number of. */
function jsonNumber(value: string, found: FoundType, target: Target): Rule | undefined {
  return found.alias === "JSON" && isNumeric(target.type)
    ? jsonValue(`cast(${value} as varchar)`, target, false)
    : undefined;
}

function withJsonNumbersRead(value: string, found: FoundType, target: Target): string {
  const { column, type } = target;
  if (type.kind === "array") {
    const element = { ...target, column: `${column}[]`, type: type.element };
    return mapChildren(value, found, (item, child) => withJsonNumbersRead(item, child.type, element));
  }
  if (type.kind !== "struct") return jsonNumber(value, found, target)?.value ?? value;
  return mapChildren(value, found, (sql, child) => {
    const [name, field] =
      Object.entries(type.fields).find(([key]) => key.toLowerCase() === child.name.toLowerCase()) ?? [];
    return field ? withJsonNumbersRead(sql, child.type, { ...target, column: `${column}.${name}`, type: field }) : sql;
  });
}

function check(value: string, found: FoundType, target: Target): Rule {
  return firstOf(
    [[`${value} is null`, missing(target)]],
    jsonNumber(value, found, target) ?? checkPresent(value, found, target),
  );
}

function checkPresent(value: string, found: FoundType, target: Target): Rule {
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
      return check(`struct_extract(${value}, ${literal(name)})`, found.entryTypes[index] as FoundType, inner);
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
