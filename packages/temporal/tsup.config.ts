import { rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { build, type Options } from "tsup";
import { packageBuild } from "../../tsup.base.js";

/** A worker would otherwise spend seconds on this at each start. Tree-shaking first leaves nothing of Node in it. */
async function bundleWorkflow(): Promise<void> {
  const outDir = "dist/shaken";
  const entry = ["src/workflow/run-workflow.ts"];
  await build({
    config: false,
    silent: true,
    entry,
    outDir,
    format: "esm",
    noExternal: [/^@segmentstream\//],
    external: [/^@temporalio\//],
  });
  const { bundleWorkflowCode, DefaultLogger } = await import("@temporalio/worker");
  const { code } = await bundleWorkflowCode({
    workflowsPath: resolve(outDir, "run-workflow.js"),
    logger: new DefaultLogger("ERROR"),
  });
  writeFileSync("dist/workflow-bundle.txt", code);
  rmSync(outDir, { recursive: true });
}

export default { ...packageBuild(["index"]), onSuccess: bundleWorkflow } satisfies Options;
