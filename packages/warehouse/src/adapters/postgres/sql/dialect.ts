import type { Dialect } from "../../../contract/dialect.js";
import { standardComparisons } from "../../../sql/comparisons.js";
import { daysIn } from "../../../sql/days.js";
import { SelectCompiler } from "../../../sql/select-compiler.js";
import { withInputs } from "../../../sql/with-inputs.js";
import { functions } from "./functions.js";
import { rowHash } from "./row-hash.js";
import { identifier, literal, sqlType, tableSql, timestampText } from "./spelling.js";

export const postgresDialect: Dialect = {
  name: "postgres",
  identifier,
  table: tableSql,
  literal,
  cast: (value, type) => `cast(${value} as ${sqlType(type)})`,
  ...daysIn({
    identifier,
    literal,
    sinceEpoch: (value, type) =>
      type === "date" ? `(${value} - date '1970-01-01')` : `cast(extract(epoch from ${value}) * 1000000 as bigint)`,
    divide: (dividend, divisor) => `${dividend} / ${divisor}`,
  }),
  compile: (query) => new SelectCompiler(literal).compileSelect(query),
  withInputs,
  ...standardComparisons(),
  rowHash,
  jsonString: (text) => `cast(to_json(${text}) as text)`,
  // As text, since a cast that fails cannot be caught.
  isTextAt: (value, { kind }, texts, index) =>
    `${kind === "timestamp" ? timestampText(value) : `cast(${value} as text)`} is not distinct from (cast(replace(${texts}, '\\u0000', '\\uffff') as json) ->> ${index})`,
  functions,
};
