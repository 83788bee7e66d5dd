import { join } from "node:path";
import { messageOf, PipelineError, type Problem } from "@segmentstream/errors";
import { readStateFile, writeStateFile } from "@segmentstream/runtime/internal/state-files";
import type { RunStatus } from "../execute/record/run-types.js";
import { digest } from "../plan/digest.js";

const FORMAT = 1;
const KEPT_TICKS = 100;

/** One time that a schedule was due. */
export interface Tick {
  /** ISO 8601, in UTC. */
  readonly at: string;
  /** `"crashed"`: its process died. `"missed"`: it was too late, and beyond `catchUp`. */
  readonly status: RunStatus | "running" | "crashed" | "missed";
  /** Null if no run began. */
  readonly runId: string | null;
  readonly endedAt?: string;
  /** How many ticks in a row were missed, up to this one. */
  readonly count?: number;
  readonly error?: Problem;
}

export interface TickLog {
  /** The timing that `through` is about. */
  readonly timing: string;
  /** Every tick up to this time has been begun or given up. */
  readonly through: number;
  /** Newest first. */
  readonly ticks: readonly Tick[];
}

export interface Pause {
  readonly paused: boolean;
  /** When it was paused or resumed. */
  readonly at: number;
}

/** A name may hold anything, and several pipelines may share a state folder. */
export const schedulesFolder = (stateDir: string, pipeline: string): string =>
  join(stateDir, "schedules", digest(pipeline));

/** A schedule's files. Only the server writes its ticks, and anyone its pause. */
export class ScheduleFiles {
  readonly #ticks: string;
  readonly #pause: string;

  constructor(
    private readonly stateDir: string,
    pipeline: string,
    schedule: string,
  ) {
    const folder = schedulesFolder(stateDir, pipeline);
    const name = Buffer.byteLength(schedule) > 128 ? digest(schedule) : schedule;
    this.#ticks = join(folder, `${name}.ticks.json`);
    this.#pause = join(folder, `${name}.pause.json`);
  }

  log(): TickLog | undefined {
    return read(this.#ticks);
  }

  saveLog(log: TickLog): void {
    write(this.stateDir, this.#ticks, { ...log, ticks: log.ticks.slice(0, KEPT_TICKS) });
  }

  pause(): Pause {
    return read(this.#pause) ?? { paused: false, at: 0 };
  }

  setPaused(paused: boolean): void {
    if (this.pause().paused !== paused) write(this.stateDir, this.#pause, { paused, at: Date.now() });
  }
}

export const unusable = (file: string, cause: unknown): PipelineError =>
  new PipelineError({
    code: "state_unwritable",
    subject: { file },
    message: `${file} cannot be used: ${messageOf(cause)}`,
    remedy: "Check the free disk space and the permissions. If the file is damaged, delete it.",
    cause,
  });

function read<Content>(file: string): Content | undefined {
  try {
    return readStateFile(file, FORMAT);
  } catch (error) {
    throw PipelineError.is(error) ? error : unusable(file, error);
  }
}

function write(stateDir: string, file: string, content: object): void {
  try {
    writeStateFile(stateDir, file, FORMAT, content);
  } catch (error) {
    throw unusable(file, error);
  }
}
