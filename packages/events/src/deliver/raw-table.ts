import type { Json } from "@segmentstream/schema";
import { isRecord } from "@segmentstream/schema/internal";
import { newestOf } from "../contract/additive.js";
import type { SchemaSnapshot } from "../contract/fields.js";
import { rawColumns } from "../contract/tables.js";
import type { Received } from "../log/records.js";
import { requireKnownFormat } from "../store/files.js";
import { Findings, type Fit, structFit } from "../validate/fit-payload.js";
import { parseEvent } from "../validate/parse-body.js";
import { isName, isVersion } from "../validate/validate-event.js";
import { commit, type Delivery, select } from "./delivery.js";

const FORMAT = 1;
const DAY_MS = 86_400_000;
/** Of a segment that is forgotten and yet still on some disk, the events are delivered again. */
const REMEMBERED_SEGMENTS = 200;

/** What each commit stores with its rows. */
interface State {
  readonly format: number;
  /** The last that was given. */
  readonly sequence: number;
  /** Up to which byte the latest segments have been delivered, oldest first. */
  readonly positions: readonly (readonly [segment: string, end: number])[];
  /** No event of an earlier day is left. */
  readonly keptFrom: string;
}

/** A stream's table of events, and the position in the log that its rows have reached. */
export class RawTable {
  readonly #fits: Map<string, Fit>;
  readonly #undeclared = structFit([]);
  #last = { time: Number.NaN, at: "" };

  private constructor(
    private readonly delivery: Delivery,
    history: readonly SchemaSnapshot[],
    private state: State,
  ) {
    this.#fits = new Map(newestOf(history).map(({ name, fields }) => [name, structFit(fields)]));
  }

  static async open(delivery: Delivery, history: readonly SchemaSnapshot[]): Promise<RawTable> {
    const stored = (await delivery.handle.state(delivery.raw, {}))?.value as State | undefined;
    if (stored) requireKnownFormat(`The state of ${delivery.raw.name}`, stored.format, FORMAT);
    return new RawTable(delivery, history, stored ?? { format: FORMAT, sequence: 0, positions: [], keptFrom: "" });
  }

  positionIn(segment: string): number {
    return this.state.positions.find(([id]) => id === segment)?.[1] ?? 0;
  }

  /** Adds events, and moves the position to `reached`, in one commit. */
  async append(events: Iterable<Received>, reached: ReadonlyMap<string, number>): Promise<void> {
    let { sequence, keptFrom } = this.state;
    const rowOf = (event: Received) => {
      const row = this.#rowOf(event, ++sequence);
      if (row.received_date < keptFrom) keptFrom = row.received_date;
      return row;
    };
    function* rows() {
      for (const event of events) yield rowOf(event);
    }
    const positions = [...this.state.positions.filter(([id]) => !reached.has(id)), ...reached].slice(
      -REMEMBERED_SEGMENTS,
    );
    await this.#commit({ mode: { kind: "append" }, stage: (stage) => stage.write({ rows: rows() }) }, () => ({
      sequence,
      keptFrom,
      positions,
    }));
  }

  /** Deletes the days that ended more than `retentionDays` ago. It looks once a day. */
  async expire(retentionDays: number, now: number): Promise<void> {
    const keptFrom = new Date(now - retentionDays * DAY_MS).toISOString().slice(0, 10);
    if (keptFrom <= this.state.keptFrom) return;
    const { delivery } = this;
    const { dialect } = delivery.warehouse;
    const isOld = `received_at < ${dialect.literal(new Date(keptFrom))}`;
    const days = await select(
      delivery,
      `select distinct received_date from ${dialect.table(delivery.raw)} where ${isOld}`,
    );
    const mode =
      days.length > 0 ? ({ kind: "replaceBy", columns: ["received_date"] } as const) : ({ kind: "append" } as const);
    await this.#commit(
      {
        mode,
        async stage(stage) {
          for (const day of days) stage.clear(day);
        },
      },
      () => ({ keptFrom }),
    );
  }

  async #commit(
    change: Pick<Parameters<typeof commit>[1], "mode" | "stage">,
    changed: () => Partial<State>,
  ): Promise<void> {
    const next = () => ({ ...this.state, ...changed() });
    await commit(this.delivery, {
      ...change,
      table: this.delivery.raw,
      schema: rawColumns(),
      partitionByDate: "received_at",
      state: async () => next() as unknown as Json,
    });
    this.state = next();
  }

  #rowOf({ time, id, violations, body }: Received, sequence: number) {
    const text = body.toString();
    const { event_type: type, schema_version: version, payload } = parseEvent(text) as Record<string, unknown>;
    // Many events share a millisecond.
    if (time !== this.#last.time) this.#last = { time, at: new Date(time).toISOString() };
    const { at } = this.#last;
    return {
      event_id: id,
      event_type: isName(type) ? type : null,
      schema_version: isVersion(version) ? version : null,
      received_at: at,
      received_date: at.slice(0, 10),
      sequence,
      body: text,
      payload: isRecord(payload) ? (this.#fits.get(type as string) ?? this.#undeclared)(payload, new Findings()) : null,
      validation_status: violations.length === 0 ? "valid" : "invalid",
      validation_errors: violations.length === 0 ? null : violations,
    };
  }
}
