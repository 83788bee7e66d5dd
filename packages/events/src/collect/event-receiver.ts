import type { IncomingMessage, ServerResponse } from "node:http";
import type { PipelineError } from "@segmentstream/errors";
import type { StreamDefinition } from "../contract/event-stream.js";
import { jsonString } from "../log/json-string.js";
import { LogWriter } from "../log/log-writer.js";
import { encodeRecord } from "../log/records.js";
import { storeFailed } from "../store/files.js";
import { bodyValidator, type Validated } from "../validate/validate-body.js";
import { AccessCheck } from "./access-check.js";
import type { Flusher } from "./flusher.js";
import type { Settings } from "./options.js";
import { BodyReader, refusalOfBody } from "./read-body.js";
import { type Refusal, refuse, replyHeaders } from "./refusals.js";

const VALID = JSON.stringify({ status: "valid", errors: [] });

function receiptOf({ verdict: { id, violations } }: Validated): string {
  const validation = violations.length === 0 ? VALID : JSON.stringify({ status: "invalid", errors: violations });
  return `{"event_id":${jsonString(id)},"validation":${validation}}`;
}

/** Takes one stream's requests, and answers each once its events are on disk. */
export class EventReceiver {
  readonly accepted = { valid: 0, invalid: 0 };
  readonly refused: Map<Refusal["code"], number> = new Map();
  /** Why the last write failed, if it did. */
  failure: PipelineError | undefined;
  readonly bodies: BodyReader;
  readonly #access: AccessCheck;
  readonly #log: LogWriter;
  #validate: ReturnType<typeof bodyValidator>;
  readonly #arrivals: { request: IncomingMessage; response: ServerResponse; body: Buffer }[] = [];
  #time = 0;
  #isClosed = false;

  constructor(
    private definition: StreamDefinition,
    private readonly flusher: Flusher,
    private readonly settings: Settings,
  ) {
    this.bodies = new BodyReader(definition.maxBodyBytes, settings.timeoutMs);
    this.#access = new AccessCheck(flusher.store);
    this.#log = new LogWriter(flusher.store.stateDir, flusher.store.log, () => this.#now());
    this.#validate = bodyValidator(definition.schemas, flusher.store.history());
  }

  /** Requests under way go on, and are judged by the new contract. */
  redefine(definition: StreamDefinition): void {
    this.definition = definition;
    this.bodies.limit = definition.maxBodyBytes;
    this.#validate = bodyValidator(definition.schemas, this.flusher.store.history());
  }

  receive(request: IncomingMessage, response: ServerResponse, key: string | undefined): void {
    const { maxBodyBytes } = this.definition;
    const refusal = this.#refusalOf(key) ?? refusalOfBody(request, maxBodyBytes);
    if (refusal) {
      this.#refuse(request, response, refusal);
      return;
    }
    this.bodies.read(request, (body) => {
      if (!Buffer.isBuffer(body)) this.#refuse(request, response, body);
      else if (this.#arrivals.push({ request, response, body }) === 1) setImmediate(() => this.#admit());
    });
  }

  /** Takes a turn's arrivals together: the same code is slower with a system call between each two. */
  #admit(): void {
    const time = this.#now();
    for (const { request, response, body } of this.#arrivals.splice(0)) {
      const refusal = this.#obstacle() ?? this.#store(request, response, body, time);
      if (refusal) this.#refuse(request, response, refusal);
    }
    this.#log.commit();
  }

  /** Resolves when every event that was let in has been answered. */
  close(): Promise<void> {
    this.#admit();
    this.#isClosed = true;
    return this.#log.close();
  }

  /** Finds out whether a failure is over. A load balancer that heeds the health check sends no event that would show it. */
  recheck(): void {
    if (!this.failure) return;
    try {
      this.#access.refusalOf(undefined);
      this.flusher.store.probe();
      this.failure = undefined;
    } catch {
      // The log itself may be what fills the disk.
      this.flusher.flushSoon();
    }
  }

  get isFull(): boolean {
    return this.flusher.backlogBytes + this.#log.queuedBytes >= this.settings.maxBacklogBytes;
  }

  #refusalOf(key: string | undefined): Refusal | undefined {
    try {
      return this.#access.refusalOf(key);
    } catch (error) {
      return this.#failed(error);
    }
  }

  #obstacle(): Refusal | undefined {
    if (this.#isClosed) return { code: "shutting_down", message: "The collector is shutting down." };
    return this.isFull
      ? { code: "backlog_full", message: "Too many events are waiting for the warehouse." }
      : undefined;
  }

  #store(request: IncomingMessage, response: ServerResponse, body: Buffer, time: number): Refusal | undefined {
    const validated = this.#validate(body, request.headers["content-type"]);
    if (!("events" in validated)) return validated;
    const { events, isBatch } = validated;
    const records = events.map(({ verdict: { id, type, version, violations, payload }, text }) =>
      encodeRecord({ time, id, type, version, violations, payload, body: text }),
    );
    const receipts = events.map(receiptOf).join();
    const reply = isBatch ? `{"results":[${receipts}]}` : receipts;
    const invalid = events.reduce((count, { verdict }) => count + Math.sign(verdict.violations.length), 0);
    const [valid, bytes] = [events.length - invalid, records.reduce((sum, { length }) => sum + length, 0)];
    this.#log.append(records, (error) => {
      if (error) return this.#refuse(request, response, this.#failed(error));
      this.failure = undefined;
      this.accepted.valid += valid;
      this.accepted.invalid += invalid;
      response.writeHead(202, replyHeaders(request, reply)).write(reply);
      // Otherwise `end` adds an empty write, and the two go by a slower call.
      response.uncork();
      response.end();
      this.flusher.added(bytes);
    });
    return undefined;
  }

  /** Never goes back, even if the clock does, since the earliest of two events counts. */
  #now(): number {
    this.#time = Math.max(this.#time, Date.now());
    return this.#time;
  }

  #failed(error: unknown): Refusal {
    const isNews = !this.failure;
    this.failure = storeFailed(this.flusher.store.log, error);
    if (isNews) this.settings.warn(this.failure);
    this.flusher.flushSoon();
    return { code: "cannot_store", message: "The event could not be stored." };
  }

  #refuse(request: IncomingMessage, response: ServerResponse, refusal: Refusal): void {
    this.refused.set(refusal.code, (this.refused.get(refusal.code) ?? 0) + 1);
    refuse(request, response, refusal);
  }
}
