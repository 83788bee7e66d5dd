// The process that `exec` starts.
import { PipelineError } from "@segmentstream/errors";
import { redactValue } from "@segmentstream/errors/internal";
import { EXIT } from "./errors.js";
import { importFile } from "./load/import-file.js";
import { isDebugSet, report } from "./output/report.js";

// So that the script finds itself and its arguments where Node would have put them.
process.argv.splice(1, 1);
try {
  await importFile(process.argv[1] as string);
} catch (error) {
  if (!PipelineError.is(error)) throw redactValue(error);
  console.error(report(error, isDebugSet()));
  process.exit(EXIT.failed);
}
