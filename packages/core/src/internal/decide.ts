// For sibling packages only: no compatibility promise. It imports nothing of Node, so a sandbox can run it.
export { advance, attempted, type Board, began, createBoard, type Order, probed } from "../execute/decide/board.js";
export type { Failure } from "../execute/decide/retry.js";
export type { AssetPolicy, Policies } from "../plan/policies.js";
export type { Step } from "../plan/steps/step.js";
