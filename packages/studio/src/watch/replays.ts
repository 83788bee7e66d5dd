import type { Manifest, Pipeline, PlaceOptions, RunSummary } from "@segmentstream/core";
import type { ListedRun } from "../protocol.js";

const MOST_REMEMBERED = 2000;

/** Tells replays of dead letters from loads. A summary does not say, so a run that may be one has its steps read, once. */
export class Replays {
  readonly #known = new Map<string, boolean>();
  readonly #sources: ReadonlySet<string>;

  constructor(
    private readonly pipeline: Pipeline,
    private readonly place: PlaceOptions,
    { assets }: Manifest,
  ) {
    this.#sources = new Set(assets.flatMap(({ name, kind }) => (kind === "source" ? name : [])));
  }

  async mark<Run extends RunSummary>(run: Run): Promise<Run & ListedRun> {
    const mayBe = run.job === null && run.assets.every((asset) => this.#sources.has(asset));
    return { ...run, isReplay: mayBe && (this.#known.get(run.runId) ?? (await this.#read(run.runId))) };
  }

  async #read(runId: string): Promise<boolean> {
    const [first] = (await this.pipeline.getRunExcerpt(runId, { ...this.place, position: 0 })).events;
    const isReplay = first?.type === "run.started" && first.steps[0]?.action === "replay";
    if (this.#known.size >= MOST_REMEMBERED) this.#known.clear();
    this.#known.set(runId, isReplay);
    return isReplay;
  }
}
