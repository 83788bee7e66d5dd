// For sibling packages only: no compatibility promise.
export { durationText, oneLine, printable, waitingText } from "./display.js";
export { countText, nearestName } from "./messages.js";
export { findInTexts } from "./redaction/find-text.js";
export { echoedTokenIn, hasEchoedTokens, type KnownSecret, REDACTED, redactTokens } from "./redaction/known-secrets.js";
export { redactValue } from "./redaction/redact-value.js";
export { Redactor } from "./redaction/redactor.js";
export { isKeyShaped, roleOfName, type SecretRole } from "./redaction/token-rule.js";
export { requireKnownFormat } from "./stored-format.js";
