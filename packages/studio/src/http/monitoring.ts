import type { IncomingMessage } from "node:http";
import type { PageFile } from "../page-files.js";
import type { Guard } from "./guard.js";

/** What `/health` and `/metrics` answer. */
export interface Monitoring {
  /** Anyone may read it. The status `unavailable` is answered with 503. */
  health(): Promise<{ readonly status: string }>;
  /** In Prometheus's text format. */
  metrics(): Promise<string>;
}

export interface Answer extends PageFile {
  readonly status?: number;
}

export const json = (value: unknown): Answer => ({
  type: "application/json",
  body: Buffer.from(JSON.stringify(value)),
});

/** Undefined for any other path. */
export async function monitoringAnswer(
  monitoring: Monitoring,
  guard: Guard,
  request: IncomingMessage,
  path: string,
): Promise<Answer | undefined> {
  // A probe asks by whatever name it has for the machine.
  if (path === "/health") {
    const health = await monitoring.health();
    return { ...json(health), status: health.status === "unavailable" ? 503 : 200 };
  }
  if (path !== "/metrics") return undefined;
  guard.requireOwnHost(request);
  guard.requireOwnPage(request);
  return { type: "text/plain; version=0.0.4; charset=utf-8", body: Buffer.from(await monitoring.metrics()) };
}
