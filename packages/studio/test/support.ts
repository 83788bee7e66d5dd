import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Pipeline } from "@segmentstream/core";
import { onTestFinished } from "vitest";
import { type StudioOptions, startStudio } from "../src/index.js";

export function scratchPlace(): { stateDir: string } {
  const stateDir = mkdtempSync(join(tmpdir(), "segmentstream-studio-"));
  onTestFinished(() => rmSync(stateDir, { recursive: true, force: true }));
  return { stateDir };
}

/** A page for the length of a test, and a way to call its routes. */
export async function serving(pipeline: Pipeline, options: StudioOptions) {
  const studio = await startStudio(pipeline, { port: 0, ...options });
  let closing: Promise<void> | undefined;
  const close = (cancel?: AbortSignal) => (closing ??= studio.close(cancel));
  onTestFinished(() => close(AbortSignal.abort()));
  async function call(name: string, input: object = {}): Promise<ReturnType<typeof JSON.parse>> {
    const headers = { "content-type": "application/json" };
    return (await fetch(`${studio.url}/api/${name}`, { method: "POST", headers, body: JSON.stringify(input) })).json();
  }
  return { url: studio.url, close, call };
}

/** A promise, and the function that fulfils it. */
export function gate(): { opened: Promise<void>; open(): void } {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
