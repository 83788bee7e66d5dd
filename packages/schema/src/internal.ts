// For sibling packages only: no compatibility promise.
export * from "./discovery/column-names.js";
export * from "./discovery/evidence.js";
export * from "./discovery/number-type.js";
export * from "./discovery/propose-type.js";
export * from "./messages.js";
export * from "./secrets/names.js";
export * from "./secrets/redactor.js";
export * from "./secrets/secrets-file.js";
export * from "./stdout.js";
export * from "./timers.js";
export * from "./validate-schema.js";
export * from "./values/exact-value.js";
export * from "./values/from-text.js";
export * from "./values/json.js";
export * from "./values/misfit.js";
export * from "./values/numbers.js";
export * from "./values/times.js";
