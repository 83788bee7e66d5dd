import type { Manageable } from "@segmentstream/connections/internal";
import type { AssetStatus, ListedConnection } from "@segmentstream/core";
import type { StreamsPlace } from "@segmentstream/events";
import { preview } from "@segmentstream/schema/internal";
import { problemOf, Refusal } from "../problems.js";
import type { AssetTally, ConnectionRow, Failure, Reading } from "../protocol.js";
import { lastChecks } from "../watch/last-checks.js";
import type { Launcher } from "./launcher.js";
import type { Routes } from "./routes.js";
import type { Setting } from "./setting.js";
import { cellText, shortened } from "./shown-values.js";

type Looking = Omit<Routes, "plan" | "start" | "rerun" | "replay" | "cancel" | "pause">;

const SAMPLE_ROWS = 50;
const MOST_LETTERS = 200;

/** The routes that change nothing. */
export function lookingRoutes(setting: Setting, launcher: Launcher, streams?: StreamsPlace["streams"]): Looking {
  const { pipeline, place, signal, manifest, watch, readings, waiting, status } = setting;
  const manager = async () =>
    streams && (await import("@segmentstream/events")).manageStreams({ streams, ...pipeline.locate(place) });

  function assetNamed(name: string) {
    const asset = manifest.assets.find((each) => each.name === name);
    if (asset) return asset;
    throw new Refusal(404, "unknown_asset", `There is no asset ${preview(name)}.`, "Choose one in the graph.");
  }

  return {
    pipeline: () => ({ manifest, params: Object.keys(place.params ?? {}) }),
    pulse: async () => ({ ...(await watch.pulse()), isStopping: launcher.isDraining }),
    status: async ({ refresh }) =>
      mapped(await status(refresh), ({ assets }) => assets.map((each) => tallyOf(each, watch.failures.of(each.asset)))),
    async asset({ name, refresh }) {
      assetNamed(name);
      const reading = mapped(
        await status(refresh),
        ({ assets }) => assets.find(({ asset }) => asset === name) as AssetStatus,
      );
      return { ...reading, failures: watch.failures.of(name) };
    },
    sample({ name, refresh }) {
      const { columns } = assetNamed(name);
      return readings.get(`sample ${name}`, refresh, async () => {
        const rows: Record<string, unknown>[] = await pipeline.read(name, {
          ...place,
          ...waiting(),
          limit: SAMPLE_ROWS + 1,
        });
        return {
          rows: rows.slice(0, SAMPLE_ROWS).map((row) => columns.map((column) => cellText(row[column.name]))),
          hasMore: rows.length > SAMPLE_ROWS,
        };
      });
    },
    checks: ({ name }) => lastChecks(pipeline, place, assetNamed(name).name),
    runs: ({ limit }) => pipeline.listRuns({ ...place, limit }),
    run: ({ runId, position }) => pipeline.getRunExcerpt(runId, { ...place, position }),
    schedules: () => pipeline.listSchedules(place),
    letters({ source, refresh }) {
      const select = source === undefined ? undefined : [assetNamed(source).name];
      return readings.get(`letters ${source ?? ""}`, refresh, async () => {
        const letters = await pipeline.listDeadLetters({ ...place, ...waiting(), select, limit: MOST_LETTERS + 1 });
        return {
          letters: letters.slice(0, MOST_LETTERS).map((letter) => ({ ...letter, raw: shortened(letter.raw) })),
          hasMore: letters.length > MOST_LETTERS,
        };
      });
    },
    streams: async () => (await manager())?.list() ?? [],
    activity: ({ refresh }) =>
      readings.get("activity", refresh, async () => (await manager())?.activity(waiting()) ?? []),
    connections: () => Promise.all(pipeline.listConnections(place).map((listed) => connectionRow(listed, signal))),
  };
}

const mapped = <From, To>(reading: Reading<From>, map: (value: From) => To): Reading<To> => ({
  ...reading,
  value: reading.value && map(reading.value),
});

function tallyOf({ asset, state, fresh, stale, missing }: AssetStatus, failures: readonly Failure[]): AssetTally {
  const failed = new Set(failures.flatMap(({ keys }) => keys));
  const count = (keys: readonly string[]) => (failed.size > 0 ? keys.filter((key) => !failed.has(key)) : keys).length;
  return {
    asset,
    state: failures.length > 0 ? "failed" : state,
    keys: { fresh: count(fresh), stale: count(stale), missing: count(missing), failed: failed.size },
  };
}

async function connectionRow(
  { connection, assets, stateDir }: ListedConnection,
  signal: AbortSignal,
): Promise<ConnectionRow> {
  const row = { key: connection.key, assets, status: null, problem: null };
  try {
    const management = (connection as Partial<Manageable>).manage?.({ stateDir, signal });
    return { ...row, status: (await management?.status()) ?? null };
  } catch (error) {
    return { ...row, problem: problemOf(error) };
  }
}
