// A Vitest reporter for CI, which installs every tool that a test needs: there, a skipped test is a failure.
import { existsSync } from "node:fs";
import { join } from "node:path";

// CI may not download DuckDB's extensions. The same tests run there on a DuckDB file.
const DUCKLAKE = {
  module: "packages/io/test/duckdb/to-duckdb.test.ts",
  suite: "in ducklake",
  note: "DuckDB's ducklake extension is not installed",
};

export default class ForbidSkips {
  onInit(vitest) {
    this.hasSharedData = existsSync(join(vitest.config.root, "../shared"));
  }

  onTestRunEnd(modules) {
    for (const module of modules)
      for (const test of module.children.allTests("skipped")) {
        const { note = "it does not say why" } = test.result();
        // The public data sets lie beside the repository, and CI cannot install them.
        if (note.includes("../shared") && !this.hasSharedData) continue;
        const isOfDucklake = module.relativeModuleId === DUCKLAKE.module && test.parent.name === DUCKLAKE.suite;
        if (isOfDucklake && note === DUCKLAKE.note) continue;
        console.error(`No test may skip here, but ${module.relativeModuleId} > ${test.fullName} did: ${note}`);
        process.exitCode = 1;
      }
  }
}
