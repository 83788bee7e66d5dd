import { requireKnownFormat } from "@segmentstream/errors/internal";
import type { Json } from "@segmentstream/schema";
import { WrittenJson } from "@segmentstream/schema/internal";
import { rawColumns } from "../contract/tables.js";
import type { Received } from "../log/records.js";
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
  #last = { time: Number.NaN, at: new Date(0), day: "" };

  private constructor(
    private readonly delivery: Delivery,
    private state: State,
  ) {}

  static async open(delivery: Delivery): Promise<RawTable> {
    const stored = (await delivery.handle.state(delivery.raw, {}))?.value as State | undefined;
    if (stored) requireKnownFormat(`The state of ${delivery.raw.name}`, stored.format, FORMAT);
    return new RawTable(delivery, stored ?? { format: FORMAT, sequence: 0, positions: [], keptFrom: "" });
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
      verify: async () => ({ state: next() as unknown as Json }),
    });
    this.state = next();
  }

  #rowOf({ time, id, type, version, violations, payload, body }: Received, sequence: number) {
    // Many events share a millisecond.
    if (time !== this.#last.time) {
      const at = new Date(time);
      this.#last = { time, at, day: at.toISOString().slice(0, 10) };
    }
    return {
      event_id: id,
      event_type: type,
      schema_version: version,
      received_at: this.#last.at,
      received_date: this.#last.day,
      sequence,
      body,
      payload: payload === null ? null : new WrittenJson(payload),
      validation_status: violations.length === 0 ? "valid" : "invalid",
      validation_errors: violations.length === 0 ? null : violations,
    };
  }
}
