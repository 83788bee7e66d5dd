import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import type { Problem } from "@segmentstream/schema";
import type { Boundary } from "./boundaries.js";
import { BLOCK_BYTES, type Fault } from "./faults.js";
import type { Setup, Start } from "./setup.js";

export interface Orders {
  readonly setup: Setup;
  readonly start: Start;
  readonly fault?: Fault | undefined;
}

export type News =
  | { readonly type: "ready" | "paused" | "waiting" | "cut" }
  | { readonly type: "started"; readonly runId: string }
  | ({ readonly type: "boundary" } & Boundary)
  | { readonly type: "ended"; readonly error: Problem | undefined };

const STDERR_KEPT = 2000;

/** A run in a process of its own. It loads the pipeline at once, and begins when it is told to. */
export class Victim {
  runId: string | undefined;
  /** How many boundaries it has passed. */
  passed = 0;
  /** The last of them. */
  reached: string | undefined;
  /** The asset that it was then at. */
  asset: string | undefined;
  /** Set if its connection was cut, to the last boundary before that. */
  cut: { readonly reached: string | undefined } | undefined;
  /** All that it has been at. */
  readonly assets: Set<string> = new Set();
  /** The steps that have started and not finished. */
  readonly underWay: Set<string> = new Set();
  hasPaused = false;
  hasWaited = false;
  /** Set if its run came to an end. */
  ending: { readonly error: Problem | undefined } | undefined;
  stderr = "";
  /** Resolves also if it ends first. */
  readonly ready: Promise<unknown>;
  readonly exited: Promise<unknown>;
  readonly #child: ChildProcess;

  constructor(orders: Orders) {
    const { fault } = orders;
    const node = [process.execPath, fileURLToPath(new URL("run-victim.js", import.meta.url))];
    const limit =
      fault?.kind === "disk" ? ["sh", "-c", `ulimit -f ${fault.bytes / BLOCK_BYTES} && exec "$@"`, "sh"] : [];
    const [command, ...args] = [...limit, ...node];
    this.#child = spawn(command as string, args, {
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      serialization: "advanced",
    });
    this.#child.stderr?.on("data", (text) => (this.stderr = (this.stderr + text).slice(-STDERR_KEPT)));
    this.#child.on("message", (news: News) => this.#hear(news));
    this.exited = once(this.#child, "close");
    this.ready = Promise.race([once(this.#child, "message"), this.exited]);
    this.#send(orders);
  }

  get wasKilled(): boolean {
    return this.#child.signalCode === "SIGKILL" && !this.ending;
  }

  /** Begins the run, or ends its pause. */
  go(): void {
    this.#send({});
  }

  kill(): void {
    this.#child.kill("SIGKILL");
  }

  /** Calls `act` once, as soon as the condition holds. */
  when(holds: (victim: Victim) => boolean, act: () => void): void {
    const look = () => {
      if (!holds(this)) return;
      this.#child.off("message", look);
      act();
    };
    this.#child.on("message", look);
    look();
  }

  /** One that has died cannot be told, and `exited` says so. */
  #send(message: object): void {
    this.#child.send(message, () => {});
  }

  #hear(news: News): void {
    if (news.type === "started") this.runId = news.runId;
    else if (news.type === "paused") this.hasPaused = true;
    else if (news.type === "waiting") this.hasWaited = true;
    else if (news.type === "cut") this.cut = { reached: this.reached };
    else if (news.type === "ended") {
      this.ending = news;
      // Node can deadlock as it exits, which must not pass for a run that hangs.
      this.kill();
    } else if (news.type === "boundary") {
      this.passed++;
      this.reached = news.name;
      this.asset = news.asset ?? this.asset;
      if (news.asset) this.assets.add(news.asset);
      if (news.opens) this.underWay.add(news.opens);
      if (news.closes) this.underWay.delete(news.closes);
    }
  }
}
