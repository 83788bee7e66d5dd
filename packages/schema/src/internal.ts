// For sibling packages only: no compatibility promise.

export { storedJson } from "./column-types.js";
export { isCodeName, isIdName, snakeCase } from "./discovery/column-names.js";
export { Evidence } from "./discovery/evidence.js";
export { areIntegers, NOT_FINITE, numberType, PLAIN_NUMBER } from "./discovery/number-type.js";
export { type Loading, proposeType } from "./discovery/propose-type.js";
export { fromText, NO_VALUE } from "./text/from-text.js";
export { nullTextReplacer, nullTextTest } from "./text/null-texts.js";
export { schemaFaults } from "./validate-schema.js";
export {
  fieldOf,
  misfitOf,
  nullMisfit,
  strictValue,
  toArray,
  toBoolean,
  toRecord,
  toText,
} from "./values/exact-value.js";
export { AMBIGUOUS_FLOAT, FLOAT_NOISE, noiseBounds } from "./values/float-noise.js";
export { isRecord, MAX_JSON_DEPTH, memberText, parseJsonOfFloats, WrittenJson } from "./values/json.js";
export { misfitAt } from "./values/misfit.js";
export { INTEGER_BITS, toFloat64, toInt64, tooManyPlaces, toSmallInteger } from "./values/numbers.js";
export { DAY_MS, MAX_TIME_MS, quickEpochMicros } from "./values/times.js";
