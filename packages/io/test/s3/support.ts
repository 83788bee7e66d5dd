import { readdirSync } from "node:fs";
import { type Reader, t } from "@segmentstream/core";
import { onTestFinished, vi } from "vitest";
import { folder, project } from "../files/support.js";

export const schema = { id: t.int32() };

export const csv = (...ids: (number | string)[]): string => `id\n${ids.join("\n")}\n`;

/** A source of ids in a warehouse of its own. */
export function idsFrom(reader: Reader, { incremental = false, warehouse = project() } = {}) {
  const source = warehouse((s) => (incremental ? s.schema(schema).incremental() : s.schema(schema)).load(reader));
  const ids = async () => (await source.rows()).map(({ id }) => id as number);
  return { ...source, ids, load: () => source.run().then(ids) };
}

/** Gives the test a temporary folder of its own, and a way to list the copies that are there. */
export function ownTemporaryFolder(): { path: string; copies(): string[] } {
  const path = folder();
  vi.stubEnv("TMPDIR", path);
  onTestFinished(() => void vi.unstubAllEnvs());
  return {
    path,
    copies: () => (readdirSync(path, { recursive: true }) as string[]).filter((name) => name.includes("staging")),
  };
}
