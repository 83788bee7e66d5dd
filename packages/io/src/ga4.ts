export { fromGa4 } from "./ga4/from-ga4.js";
export type { FromGa4Options } from "./ga4/options.js";
