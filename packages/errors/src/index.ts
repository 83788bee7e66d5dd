export { PipelineError, type PipelineErrorOptions, type Problem, type Subject } from "./error.js";
export { didYouMean, listNames, messageOf, plural, preview } from "./messages.js";
export { redact } from "./redaction/known-secrets.js";
