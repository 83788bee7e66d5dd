import type { Executor } from "@segmentstream/core";
import { type Driver, invalidOption, type Project } from "@segmentstream/core/internal";
import { preview } from "@segmentstream/errors";
import { type Duration, toMilliseconds } from "@segmentstream/runtime";
import type { Sharing } from "@segmentstream/warehouse";
import type { TemporalServer } from "../connect.js";
import { openShared } from "../records/open-shared.js";
import { follow } from "./follow.js";
import { Server } from "./server.js";
import { requireSubmittable, submit } from "./submit.js";

export interface TemporalOptions extends TemporalServer {
  /** After this long without a sign from its worker, a step goes to another. From `"2s"`. Default: `"30s"`. */
  readonly lostAfter?: Duration | undefined;
  /** After this many events in its history, a run's workflow goes on in a new execution. Up to 30,000. Default: 15,000. */
  readonly historyEvents?: number | undefined;
}

const DEFAULT_CONCURRENCY = 64;

/**
 * Has Temporal's workers run a plan. It does no I/O until it is used.
 *
 * @example
 * await shop.run("nightly", { partitions: "stale", executor: temporal({ address: "localhost:7233" }) });
 */
export function temporal(options: TemporalOptions = {}): Executor {
  const { address, lostAfter = "30s", historyEvents = 15_000 } = options;
  const lostAfterMs = Math.round(toMilliseconds(lostAfter));
  if (lostAfterMs < 2000) throw invalidOption(`lostAfter is ${lostAfter}.`, 'Give "2s" or more.');
  if (!(Number.isInteger(historyEvents) && historyEvents >= 1 && historyEvents <= 30_000))
    throw invalidOption(`historyEvents is ${preview(historyEvents)}.`, "Give a whole number from 1 to 30,000.");
  const location = `temporal${address ? ` ${address}` : ""}`;

  async function connected<Result>(
    project: Project,
    stateDir: string,
    use: (server: Server, sharing: Sharing) => Promise<Result>,
  ): Promise<Result> {
    const handle = await openShared(project, stateDir, `the follower of a run of pipeline "${project.name}"`);
    try {
      const server = await Server.connect(options);
      return await use(server, handle.sharing).finally(() => server.close());
    } finally {
      await handle.close();
    }
  }

  const driver: Driver = {
    concurrency: DEFAULT_CONCURRENCY,
    async submit(project, request) {
      requireSubmittable(project, request);
      return connected(project, request.stateDir, (server, sharing) =>
        submit(server, sharing, project, request, { lostAfterMs, historyEvents }),
      );
    },
    follow: (project, runId, following) =>
      connected(project, following.stateDir, (server, sharing) => follow(server, sharing, runId, location, following)),
  };
  return Object.freeze({ location, "~driver": driver });
}
