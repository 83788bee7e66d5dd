// For sibling packages only: no compatibility promise.

export { holdsKind, storedJson } from "./column-types.js";
export { isCodeName, isIdName, isMoneyName, snakeCase } from "./discovery/column-names.js";
export { Evidence, Numeral, parseNumerals, type Seen } from "./discovery/evidence.js";
export { areIntegers, digitsNeeded, fitsFloat, NOT_FINITE, numberType, PLAIN_NUMBER } from "./discovery/number-type.js";
export { type Loading, MAX_DEPTH, MAX_FIELDS, type Place, proposeType } from "./discovery/propose-type.js";
export { hasFallbackForm, INTEGER_DIGITS, isFallback, widens } from "./evolution.js";
export { asDeclared, evolveSchema, MAP, MIXED, tooManyColumns, UNKNOWN } from "./inference/evolve-schema.js";
export { MAX_COLUMNS, MAX_SCALE } from "./inference/limits.js";
export { isExactNumber, SeenValues } from "./inference/seen-values.js";
export { isTextless, strayTextMarker, strayTextRestorer } from "./inference/stray-texts.js";
export { schemaOfSeen } from "./inference/type-of-seen.js";
export { fromText, NO_VALUE } from "./text/from-text.js";
export { nullTextReplacer, nullTextTest } from "./text/null-texts.js";
export { PRINTED_INTERVAL } from "./text/read-interval.js";
export { SHORTENED } from "./text/read-number.js";
export { schemaFaults } from "./validate-schema.js";
export { bytesAsText, formatBytes, mapLeaves, toBytes, withBytesAsText } from "./values/bytes.js";
export { type Deletion, deletedKey, deletion } from "./values/deletion.js";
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
export { formatInterval, INTERVAL_TOO_LONG, MAX_INTERVAL, toIntervalParts } from "./values/intervals.js";
export { isRecord, MAX_JSON_DEPTH, memberText, parseJsonOfFloats, WrittenJson } from "./values/json.js";
export { formatLocalTimestamp, toDayMicros, toLocalMicros } from "./values/local-times.js";
export { misfitAt } from "./values/misfit.js";
export { INTEGER_BITS, toFloat64, toInt64, tooManyPlaces, toSmallInteger } from "./values/numbers.js";
export { DAY_MS, formatTime, MAX_TIME_MS, quickEpochMicros } from "./values/times.js";
