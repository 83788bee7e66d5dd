import { randomUUID } from "node:crypto";
import type { Alert, AlertEvent } from "../define/alerts.js";
import { type Condition, conditionsOf } from "./conditions.js";
import type { MonitorState } from "./monitor-file.js";

const [MOST_LINES, LONGEST_LINE] = [5, 600];

const HEADINGS: Record<Alert["event"], string> = {
  failed: "has failed",
  warned: "has a warning",
  late: "is late",
  blocked: "is blocked",
  drift: "has a source that changed",
  recovered: "has recovered",
  heartbeat: "is well",
};

/** What is remembered of a condition that the channels have been told of. */
export type Announced = Pick<Condition, "event" | "version" | "since" | "asset" | "ending">;

export type Place = Pick<Alert, "pipeline" | "target">;

/** Puts an alert in the outbox for each kind of thing that has begun or ended since the last call. */
export function announce(state: MonitorState, place: Place, now: Date): void {
  const { announced, outbox } = state;
  const conditions = conditionsOf(state);
  const present = new Set(conditions.map(({ key }) => key));
  const begun = conditions.filter(({ key, version }) => announced.get(key)?.version !== version);
  const ended = [...announced].filter(([key]) => !present.has(key));
  for (const [key] of ended) announced.delete(key);
  for (const { key, event, version, since, asset, ending } of begun)
    announced.set(key, { event, version, since, asset, ending });

  const endings = ended.flatMap(([key, { ending, since, ...rest }]): Condition | [] => {
    const line = `${ending} That began at ${since}.`;
    return ending ? { ...rest, key, line, since: now.toISOString(), runId: null, command: "status" } : [];
  });
  for (const [some, isEnd] of [
    [endings, true],
    [begun, false],
  ] as const)
    for (const event of new Set(some.map((each) => each.event))) {
      const group = some.filter((each) => each.event === event);
      const alert = alertOf(place, isEnd ? "recovered" : event, group, isEnd ? event : undefined);
      outbox.set(alert.id, { alert, keys: group.map(({ key }) => key), queuedAt: +now, deliveredTo: [] });
    }
}

type Cause = Pick<Condition, "since" | "asset" | "runId" | "line" | "command" | "error">;

export function alertOf(place: Place, event: Alert["event"], causes: readonly Cause[], of?: AlertEvent): Alert {
  const { pipeline, target } = place;
  const [{ runId, error, command: words }] = causes as [Cause];
  const since = causes.map((each) => each.since).sort()[0] as string;
  const command = `segmentstream ${words}${target === null ? "" : ` --target ${target}`}`;
  // The tables of one reader fail with one error.
  const lines = [
    ...new Set(
      causes.map(({ line }) => (line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE).toWellFormed()}…` : line)),
    ),
  ];
  const text = [
    `Pipeline "${pipeline}"${target === null ? "" : ` on "${target}"`} ${HEADINGS[event]}, since ${since}.`,
    ...lines.slice(0, MOST_LINES).filter(Boolean),
    ...(lines.length > MOST_LINES ? [`And ${lines.length - MOST_LINES} more.`] : []),
    `Next: ${command}`,
  ].join("\n");
  const assets = [...new Set(causes.flatMap(({ asset }) => asset ?? []))];
  return {
    id: randomUUID(),
    event,
    ...(of && { of }),
    pipeline,
    target,
    text,
    since,
    assets,
    runId,
    command,
    ...(error && { error }),
  };
}
