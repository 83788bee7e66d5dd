import { PipelineError } from "@segmentstream/errors";
import { t } from "@segmentstream/schema";
import type { ResultColumn } from "@segmentstream/warehouse";
import type { Discovery } from "../define/discovery.js";

/** The schema of a result. Any value fits `json`, which so stands in for the types that `t` lacks. */
export function fromColumns(columns: readonly ResultColumn[], whereToCast: string): Discovery {
  const twice = columns.find(({ name }, index) => columns.findIndex((other) => other.name === name) < index);
  if (twice) {
    throw new PipelineError({
      code: "schema_mismatch",
      subject: { column: twice.name },
      message: `It selects "${twice.name}" twice.`,
      remedy: "Give each column a name of its own.",
    });
  }
  const notes = columns.flatMap(({ name, sqlType, type }) => {
    const choices = /TIMESTAMP|DATETIME/i.test(sqlType) ? "a date, or give it a time zone" : "text or a number";
    const message = `It is ${sqlType}, for which t has no type. In ${whereToCast}, cast it to ${choices}.`;
    return type ? [] : { column: name, message };
  });
  return { schema: Object.fromEntries(columns.map(({ name, type }) => [name, type ?? t.json()])), options: {}, notes };
}
