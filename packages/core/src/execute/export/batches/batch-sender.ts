import { hash } from "node:crypto";
import { PipelineError, plural, preview, redact } from "@segmentstream/errors";
import { isRecord } from "@segmentstream/schema/internal";
import type {
  BatchContext,
  BatchDestination,
  BatchResult,
  RowChange,
  RowResult,
} from "../../../define/batch-destination.js";
import type { ExportDefinition } from "../../../define/definitions.js";
import { DEFAULT_MAX_DEAD_LETTERS } from "../../../plan/policies.js";
import type { StepContext } from "../../step/step-context.js";
import { callUserCode, runInStep } from "../../step/user-code.js";
import { listedParams } from "./listed-params.js";
import type { Row, Span } from "./numbered-rows.js";
import type { Refusal } from "./refusals.js";

/** How many rows may be refused one by one, with none accepted, before the request itself takes the blame. */
const PATIENCE = 10;

/** The numbers of enough rows to try that patience, from all over `count` rows. The last row is one of them. */
export const sampleOf = (count: number): number[] =>
  Array.from({ length: PATIENCE + 1 }, (_, index) => Math.ceil(((index + 1) * count) / (PATIENCE + 1)) - 1);

/** Why rows may be refused in a row without a fault in the request. */
export interface Expectation {
  /** How many rows were refused last time, which are likely to be refused again. */
  readonly refusedBefore?: number;
  /** Whether the destination has just accepted a row of a sample. */
  readonly isProven?: boolean;
}

export interface Batch extends Span {
  readonly change: RowChange;
  /** Tells it from the batches with the same numbers in other deliveries. */
  readonly delivery: string;
}

/** A batch, or what halving has made of it. */
export type Part = { readonly start: number; readonly end: number; isInDoubt: boolean };

/** Whether a destination has accepted nothing. Either the request is wrong, or the first rows are, which a sample can tell. */
export const isRequestRefused = (error: unknown): boolean =>
  PipelineError.is(error) && error.code === "request_refused";

type RefusedWhole = Extract<BatchResult, { refused: string }>;

/** Sends batches to one destination, and finds the rows that it refuses. */
export class BatchSender {
  /** Whether any row of the latest batch has or may have arrived. */
  mayHaveArrived = false;
  /** The rows of the latest batch that were refused. */
  refusals: Refusal[] = [];
  /** How many rows it has accepted in halves, whose keys a new beginning might not use. */
  acceptedInHalves = 0;
  /** The parts of the latest batch that have no answer yet. */
  parts: Part[] = [];
  /** The rows that were refused alone, since a batch last had any accepted. */
  #fruitless = 0;
  /** Whether a row has been accepted, which shows that the request is right. */
  #isProven: boolean;
  readonly #refusedBefore: number;

  constructor(
    private readonly exported: ExportDefinition,
    private readonly destination: BatchDestination,
    private readonly about: Pick<BatchContext, "schema" | "primaryKey" | "connections">,
    private readonly context: StepContext,
    { refusedBefore = 0, isProven = false }: Expectation = {},
  ) {
    this.#refusedBefore = refusedBefore;
    this.#isProven = isProven;
  }

  /**
   * A part's key depends only on its numbers. `storeParts` is awaited before a half leaves: were the whole sent again after
   * a crash, and accepted that time, the half's rows would arrive under two keys.
   */
  async send(
    batch: Batch,
    rows: readonly Row[],
    parts: readonly Part[] = [{ start: batch.start, end: batch.end, isInDoubt: false }],
    storeParts?: () => Promise<void>,
  ): Promise<Refusal[]> {
    const { change } = batch;
    [this.mayHaveArrived, this.refusals, this.parts] = [false, [], parts.map((part) => ({ ...part }))];
    let stored = new Set(this.parts);
    for (let part = this.parts[0]; part; part = this.parts[0]) {
      if (!stored.has(part)) {
        await storeParts?.();
        stored = new Set(this.parts);
      }
      const { start, end, isInDoubt: isRepeat } = part;
      const result = await this.#try(batch, part, rows.slice(start - batch.start, end - batch.start));
      const refuse = (number: number, message: string, isInDoubt: boolean) =>
        this.refusals.push({
          number,
          change,
          row: rows[number - batch.start] as Row,
          reason: redact(message),
          isInDoubt,
        });
      const isHalved = "refused" in result && end - start > 1;
      if (isHalved && isRepeat && result.isLocal && this.destination.idempotent) throw this.#cannotRepeat(result);
      this.parts.shift();
      const { isInDoubt } = part;
      if (isHalved) {
        const middle = Math.ceil((start + end) / 2);
        this.parts.unshift({ start, end: middle, isInDoubt }, { start: middle, end, isInDoubt });
        // Going straight down to single rows soon shows a request that is wrong.
        if (!this.mayHaveArrived && !this.#isProven && this.#refusedBefore <= PATIENCE) continue;
      } else if ("refused" in result) {
        refuse(start, result.refused, isInDoubt);
        if (!this.mayHaveArrived && ++this.#fruitless > this.#patience) throw this.#gaveUp();
      } else {
        for (const [index, { accepted, message }] of result.entries())
          if (!accepted) refuse(start + index, String(message ?? "No reason was given."), isRepeat);
        if (end - start < rows.length) this.acceptedInHalves += result.filter(({ accepted }) => accepted).length;
      }
      // The largest next, so that the rows which are tried alone come from all over the batch, and parts are seldom stored.
      this.parts.sort((a, b) => b.end - b.start - (a.end - a.start));
    }
    if (this.refusals.length < rows.length) [this.#fruitless, this.#isProven] = [0, true];
    return this.refusals.toSorted((a, b) => a.number - b.number);
  }

  /** An API that has accepted rows may still begin to refuse them all, as when a quota is spent. */
  get #patience(): number {
    const allowed = Math.max(DEFAULT_MAX_DEAD_LETTERS, this.exported.deadLetters?.max ?? 0);
    return this.#refusedBefore + (this.#isProven ? allowed : PATIENCE);
  }

  #cannotRepeat({ refused }: RefusedWhole): PipelineError {
    const { id } = this.destination;
    return new PipelineError({
      code: "batch_in_doubt",
      subject: { destination: id },
      message: `A batch that may have reached ${id} cannot be sent again whole, and its halves would have other keys. ${redact(refused)}`,
      remedy:
        "Let body() take that row for one run. Or run once with changes({ resume: false }), after which the batch's other rows may be there twice.",
    });
  }

  #gaveUp(): PipelineError {
    const { id } = this.destination;
    const [rows, reason] = [plural(this.#fruitless, "row"), this.refusals.at(-1)?.reason];
    if (this.#isProven)
      return new PipelineError({
        code: "rows_refused",
        subject: { destination: id },
        message: `${id} refused ${rows} in a row, so the rest were not tried. It said: ${reason}`,
        remedy: "Leave such rows out of the table, or allow more with deadLetters({ max }).",
      });
    return new PipelineError({
      code: "request_refused",
      subject: { destination: id },
      message: `${id} accepted nothing, not even the rows that it got one by one. It said: ${reason}`,
      remedy:
        "Correct the request. If these rows are all at fault, leave them out of the table. With changes(), each further run also tries more rows.",
    });
  }

  /** Gives a result for each row, or why all were refused together. */
  async #try(
    { delivery, change }: Batch,
    part: Part,
    rows: readonly Row[],
  ): Promise<readonly RowResult[] | RefusedWhole> {
    const { destination, context } = this;
    const { log, signal } = context;
    const idempotencyKey = hash("sha256", `${delivery} ${part.start} ${part.end}`).slice(0, 32);
    const params = listedParams(destination, context);
    const before = [this.mayHaveArrived, part.isInDoubt] as const;
    const send = async (): Promise<unknown> => {
      [this.mayHaveArrived, part.isInDoubt] = [true, true];
      // Copies, since the rows may be sent again after the destination has altered them.
      const copies = rows.map((row) => ({ ...row }));
      const given: unknown = await destination.send(copies, {
        ...this.about,
        change,
        idempotencyKey,
        params,
        log,
        signal,
      });
      if (isRecord(given) && ("unsent" in given || (typeof given.refused === "string" && !given.mayHaveArrived)))
        [this.mayHaveArrived, part.isInDoubt] = before;
      if (isRecord(given) && "unsent" in given) throw given.unsent;
      return given;
    };
    const result = await runInStep(context, callUserCode(context, send));
    if (result === undefined) return rows.map(() => ({ accepted: true }));
    if (isRecord(result) && typeof result.refused === "string") return result as RefusedWhole;
    if (
      Array.isArray(result) &&
      result.length === rows.length &&
      result.every((each) => typeof each?.accepted === "boolean")
    )
      return result;
    throw new PipelineError({
      code: "invalid_response",
      subject: { destination: destination.id },
      message: `For a batch of ${plural(rows.length, "row")}, ${destination.id} gave ${redact(preview(result))}, which does not say what became of each.`,
      remedy: "Give { accepted, message } for each row in their order, or nothing if all were accepted.",
    });
  }
}
