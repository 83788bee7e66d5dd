import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export async function inTemporaryFolder(use) {
  const folder = mkdtempSync(join(tmpdir(), "segmentstream-bench-"));
  try {
    return await use(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The default warehouse of a state folder. Floors write to the same place. */
export const warehouseIn = (folder) => join(folder, "warehouse.duckdb");
