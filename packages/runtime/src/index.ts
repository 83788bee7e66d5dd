export { type Backoff, backoffDelay } from "./backoff.js";
export { type Duration, toMilliseconds } from "./duration.js";
