export { type ComponentRow, type ComponentsOptions, connectedComponents } from "./components/connected-components.js";
export type { DeterministicKey, IdentityOptions, IdentityRules, ProbabilisticKey } from "./resolve/options.js";
export { type PersonRow, resolveIdentities } from "./resolve/resolve-identities.js";
