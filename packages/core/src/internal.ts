// For sibling packages only: no compatibility promise.

export { definitionOf } from "./api/definition-of.js";
export { stateDirOf } from "./api/options.js";
export { fromDefinition } from "./api/pipeline.js";
export { projectOf, resolvedProjectOf, runnableProjectOf } from "./api/place.js";
export { invalidOption } from "./errors.js";
export type { Driver, FollowOptions, RunRequest } from "./execute/executor.js";
export { Failures } from "./execute/record/failures.js";
export { newRunId } from "./execute/record/run-file.js";
export { RunRecorder, type StepEnding, withGaps } from "./execute/record/run-recorder.js";
export { resultsByAsset } from "./execute/record/table-results.js";
export { watchRun } from "./execute/record/watch-run.js";
export { RowSpool } from "./execute/source/inference/row-spool.js";
export type { Outcome } from "./execute/step/outcome.js";
export { type HandedResult, type RemoteWorker, remoteSteps, uncachedInputs } from "./execute/step/remote-steps.js";
export { describeProject } from "./plan/manifest.js";
export { holderFor, leasedBy, writtenBy } from "./plan/ownership/leased.js";
export { paramsAsText } from "./plan/params.js";
export { keyOfValue } from "./plan/partitions.js";
export { policiesOf } from "./plan/policies.js";
export type { Project } from "./plan/project.js";
export { fitsPattern } from "./plan/selectors.js";
export { assetsIn } from "./plan/steps/joint-steps.js";
export { namesOf, readsKey } from "./plan/steps/step.js";
export { readRecords } from "./preview/records.js";
