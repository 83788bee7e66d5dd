import { plural } from "@segmentstream/errors";
import type { StreamManager, StreamStatus } from "@segmentstream/events";
import type { Command } from "commander";
import { EXIT } from "../errors.js";
import { loadPipeline } from "../load/load-pipeline.js";
import { loadStreams } from "../load/load-streams.js";
import { accessOf, addWarehouseOptions, type WarehouseFlags } from "../options.js";
import type { Context, Outcome } from "../outcome.js";
import { withTarget } from "../output/advice.js";
import { problemText } from "../output/report.js";
import { section } from "../output/section.js";
import { table } from "../output/table.js";
import type { Act } from "../program.js";

export function defineEvents(program: Command, act: Act): void {
  const events = addWarehouseOptions(program.command("events").description("show and steer event streams"));
  const onOne = (name: string, description: string) =>
    events.command(name).description(description).argument("<stream>", "the stream's key");
  act(events.command("list", { isDefault: true }).description("list the streams (the default)"), list);
  act(onOne("get", "show a stream's endpoint, tables and schemas"), get);
  act(onOne("rotate-key", "issue a write key, and void the old one"), rotateKey);
  act(onOne("pause", "refuse a stream's events until it is resumed"), steer("pause"));
  act(onOne("resume", "take a paused stream's events again"), steer("resume"));
  act(
    events
      .command("flush")
      .description("deliver every acknowledged event to the warehouse")
      .argument("[stream]", "only this stream"),
    flush,
  );
}

async function load(flags: WarehouseFlags, context: Context): Promise<StreamManager> {
  const place = await loadStreams(await loadPipeline(flags, context), flags, context);
  return (await import("@segmentstream/events")).manageStreams(place);
}

const stateText = ({ state, wasRemoved }: StreamStatus): string =>
  state === "paused" && wasRemoved ? "paused, since it was once removed" : state;

const waitingText = ({ backlogBytes, setAside }: StreamStatus): string =>
  plural(backlogBytes, "byte") + (setAside > 0 ? `, and ${plural(setAside, "event")} set aside` : "");

async function list(flags: WarehouseFlags, context: Context): Promise<Outcome> {
  const streams = (await load(flags, context)).list();
  const rows = streams.map((stream) => [
    stream.key,
    stateText(stream),
    stream.keyIssuedAt ? "issued" : "none",
    waitingText(stream),
    stream.endpoint,
  ]);
  return {
    json: streams,
    text: () =>
      rows.length === 0
        ? ["There are no streams."]
        : table(["stream", "state", "write key", "waiting", "endpoint"], rows),
  };
}

async function get(flags: WarehouseFlags, context: Context, key: string): Promise<Outcome> {
  const stream = (await load(flags, context)).get(key);
  const { maxBodyBytes, retentionDays } = stream;
  const facts = {
    endpoint: stream.state === "removed" ? null : `POST ${stream.endpoint}`,
    key: stream.keyIssuedAt
      ? `issued at ${stream.keyIssuedAt}`
      : withTarget(flags.target, `none yet: segmentstream events rotate-key ${key}`),
    body: maxBodyBytes === null ? null : `up to ${plural(maxBodyBytes, "byte")}`,
    kept: retentionDays === null ? "for ever" : `for ${plural(retentionDays, "day")}`,
    table: stream.table,
    views: stream.views.join("\n"),
    schemas: stream.schemas
      .map(({ name, version, active }) => `${name} version ${version}${active ? "" : " (retired)"}`)
      .join("\n"),
    waiting: waitingText(stream),
  };
  return { json: stream, text: () => section(`${key}: ${stateText(stream)}`, facts).slice(1) };
}

async function rotateKey(flags: WarehouseFlags, context: Context, key: string): Promise<Outcome> {
  const writeKey = await (await load(flags, context)).rotateKey(key);
  context.terminal.say(`The write key of "${key}" is shown only this once. Any earlier one no longer works.`);
  return { json: { writeKey }, text: () => [writeKey] };
}

const steer =
  (action: "pause" | "resume") =>
  async (flags: WarehouseFlags, context: Context, key: string): Promise<Outcome> => {
    const manager = await load(flags, context);
    await manager[action](key);
    const stream = manager.get(key);
    return { json: stream, text: () => [`Stream "${key}" is ${stream.state}.`] };
  };

async function flush(flags: WarehouseFlags, context: Context, stream?: string): Promise<Outcome> {
  const { wait, onWait, signal } = accessOf(flags, context);
  const results = await (await load(flags, context)).flush({
    stream,
    wait,
    onWait,
    signal,
    onWarning: (problem) => context.terminal.say(problemText(problem, "warning")),
  });
  const lines = results.map(
    ({ key, delivered, setAside }) =>
      `${key}: delivered ${plural(delivered, "event")}${setAside > 0 ? `; the warehouse refuses ${setAside}` : ""}.`,
  );
  return {
    json: results,
    text: () => (lines.length > 0 ? lines : ["There are no streams."]),
    exitCode: results.some(({ setAside }) => setAside > 0) ? EXIT.failed : 0,
  };
}
