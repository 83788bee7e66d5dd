// For sibling packages only: no compatibility promise.
export type { ConnectionStatus, Manageable, Management, SecretStatus } from "./manage.js";
