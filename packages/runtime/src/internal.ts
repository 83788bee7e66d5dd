// For sibling packages only: no compatibility promise.
export { pinFiles, readPinned } from "./pinned-files.js";
export {
  commandLoader,
  commandPlace,
  currentRunScope,
  inRunScope,
  keepCommandLoader,
  keepCommandPlace,
  OPENED_BY_RUN,
  type RunScope,
  trackRunScopes,
} from "./run-scope.js";
export { isSecret, variableOf } from "./secrets/names.js";
export { SECRETS_FILE, secretStoreFailure, secretsIn, secretsText } from "./secrets/secrets-file.js";
export { flushSpans, inSpan, type SpanEnd, type SpanId } from "./spans.js";
export { keepStdout, type StdoutKeeper, stdoutKeeper } from "./stdout.js";
export { LONGEST_TIMER_MS } from "./timers.js";
