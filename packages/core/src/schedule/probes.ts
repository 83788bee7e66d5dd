// What a server asks of its warehouse and its sources for whoever monitors it, at a cost that does not grow with their asking.
import { PipelineError } from "@segmentstream/errors";
import { inRunScope } from "@segmentstream/runtime/internal";
import { untilAborted, type WarehouseHandle } from "@segmentstream/warehouse";
import type { SlotLag } from "../define/reader.js";
import { listRuns } from "../execute/record/run-history.js";
import { countDeadLetters } from "../inspect/list-dead-letters.js";
import { sendsBatches } from "../plan/delivery-tables.js";
import type { Project } from "../plan/project.js";
import { cached } from "./cached.js";

export interface Backlogs {
  /** How many each asset has now, of those that keep any. While the warehouse cannot be asked, the last count. */
  readonly deadLetters: readonly { readonly asset: string; readonly count: number }[];
  /** Without those whose servers cannot be reached. */
  readonly slots: readonly SlotLag[];
}

/** How long a server may take to answer at all, and to count. */
const [REACH_MS, COUNT_MS] = [5000, 120_000];
/** How long a caller waits for what is slow but sound. */
const PATIENCE_MS = 2000;
/** A count is a billed query, and only a run changes it. This is for runs that another state folder records. */
const RECOUNT_MS = 3_600_000;
const RECENT_RUNS = 20;

const isBusy = (error: unknown): boolean => PipelineError.is(error) && error.code === "warehouse_busy";

function within<Result>(ms: number, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const signal = AbortSignal.timeout(ms);
  return untilAborted(work(signal), signal);
}

export class Probes {
  /** Opening it runs no billed query. One that is busy has been reached. */
  readonly reachesWarehouse: () => Promise<boolean>;
  readonly #keptDeadLetters = cached([], PATIENCE_MS, () => this.#deadLetters());
  readonly #keptSlots = cached([], PATIENCE_MS, () => this.#slots());
  #openedStamp: string | undefined;
  #counted: { runs: string; at: number; counts: Backlogs["deadLetters"] } | undefined;

  constructor(private readonly project: Project) {
    // An embedded engine shares its threads with the runs, so it is slow to answer while they are hard at work.
    this.reachesWarehouse = project.warehouse.stamp
      ? cached(true, PATIENCE_MS, () => this.#opensFile().catch(isBusy))
      : cached(false, 2 * REACH_MS, () =>
          within(REACH_MS, (signal) => this.#look(async () => true, signal)).catch(isBusy),
        );
  }

  async backlogs(): Promise<Backlogs> {
    const [deadLetters, slots] = await Promise.all([this.#keptDeadLetters(), this.#keptSlots()]);
    return { deadLetters, slots };
  }

  /** An open file keeps writers out, so one that has opened before and has not changed since is left alone. */
  async #opensFile(): Promise<boolean> {
    const stamp = this.project.warehouse.stamp?.(this.project.setting.stateDir);
    if (stamp !== this.#openedStamp) this.#openedStamp = await this.#look(async () => stamp);
    return true;
  }

  /** It neither waits for a holder nor asks a run to make way. */
  async #look<Result>(use: (handle: WarehouseHandle) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const { warehouse, name, setting } = this.project;
    const opening = { holder: `a probe of pipeline "${name}"`, stateDir: setting.stateDir, brief: false, waitMs: 0 };
    const handle = await warehouse.open({ ...opening, access: "read", signal });
    return use(handle).finally(() => handle.close());
  }

  async #deadLetters(): Promise<Backlogs["deadLetters"]> {
    const { graph, name, setting } = this.project;
    const assets = [...graph.assets.values()].filter(
      (asset) => (asset.kind === "source" && asset.deadLetters) || sendsBatches(asset),
    );
    if (assets.length === 0) return [];
    const recent = await listRuns(setting.stateDir, name, RECENT_RUNS);
    const runs = recent.flatMap(({ runId, status }) => (status === "running" ? [] : runId)).join();
    const at = performance.now();
    if (this.#counted?.runs !== runs || at - this.#counted.at > RECOUNT_MS)
      this.#counted = {
        runs,
        at,
        counts: await within(COUNT_MS, (signal) =>
          this.#look((handle) => countDeadLetters(this.project, handle, assets), signal),
        ),
      };
    return this.#counted.counts;
  }

  async #slots(): Promise<SlotLag[]> {
    const { stateDir } = this.project.setting;
    // The tables of one reader share its slot.
    const readers = new Map(
      [...this.project.graph.assets.values()].flatMap((asset) =>
        asset.kind === "source" && asset.body && "reader" in asset.body && asset.body.reader.slots
          ? [[asset.member?.of ?? asset, asset.body.reader] as const]
          : [],
      ),
    );
    const found = await Promise.all(
      [...readers.values()].map((reader) =>
        within(REACH_MS, async (signal) =>
          inRunScope({ stateDir }, () => reader.slots?.({ stateDir, signal }) ?? []),
        ).catch(() => []),
      ),
    );
    return [...new Map(found.flat().map((each) => [`${each.server} ${each.slot}`, each])).values()];
  }
}
