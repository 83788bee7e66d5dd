import { setTimeout as sleep } from "node:timers/promises";
import { PipelineError } from "@segmentstream/errors";
import { backoffDelay, toMilliseconds } from "@segmentstream/runtime";
import type { Authenticator } from "../auth/authenticator.js";
import type { ConnectOptions } from "../define/builder-types.js";
import { DEFAULTS, type Definition, type OutgoingRequest } from "../define/definition.js";
import type { Session } from "../session.js";
import { type BatchWrites, batchWrites } from "../to-api/batch-writes.js";
import { signOfRefusal } from "../to-api/sign-of-refusal.js";
import { baseOf, isSafeToSend, pathBelow } from "./address.js";
import type { HttpResponse, RequestOptions } from "./client-types.js";
import { misuse } from "./errors.js";
import { errorOf, type Failure, isTurnedAway, mayPass, summaryOf } from "./failure.js";
import { isRead, prepare, withIdempotencyKey } from "./prepare.js";
import { type Reply, readAnswer } from "./read-answer.js";
import { inRequestSpan } from "./request-span.js";
import { exchange, Fault } from "./transport.js";
import { warnOfVersionEnd } from "./version-warning.js";

const MAX_REDIRECTS = 5;
const MAX_BACKOFF_MS = 30_000;

export interface Arrival extends HttpResponse<unknown> {
  /** The address that gave the answer, without its credentials. */
  readonly url: URL;
  /** Whether an earlier try may have been carried out, though no usable answer came of it. */
  readonly followsLostAnswer: boolean;
}

/** Finds fault with a success, so that it is tried again. */
type Check = (reply: Reply) => Failure | undefined;

/** Sends the requests of one call to a client: within its APIs, at the connection's pace, and again when that is safe. */
export class Sender {
  readonly #session: Session;
  readonly #authenticator: Authenticator;
  readonly #bases: readonly URL[];

  constructor(
    readonly definition: Definition,
    private readonly options: ConnectOptions,
    session: Session,
    authenticator: Authenticator,
  ) {
    this.#session = session;
    this.#authenticator = authenticator;
    // The innermost first, where one API is below another.
    this.#bases = Object.values(definition.apis)
      .map(baseOf)
      .sort((a, b) => b.href.length - a.href.length);
  }

  /** Names a request in a message. The query is left out, as it may hold anything. */
  label(method: string, url: URL): string {
    return this.redacted(`${method} ${url.origin}${url.pathname}`);
  }

  redacted(text: string): string {
    return this.#session.secrets.redactor.message(text);
  }

  /** Where a link in an answer leads, without whatever credentials the API wrote into it. */
  follow(link: string, from: URL): URL | null {
    const url = URL.parse(link, from.href);
    const base = url && this.#baseOf(url);
    return url && base ? this.#authenticator.withoutCredentials(url, base) : url;
  }

  async send(method: string, url: URL, options: RequestOptions, check?: Check): Promise<Arrival> {
    const { key } = this.definition;
    const base = this.#baseOf(url);
    if (!base) {
      const remedy = `Stay below ${this.#bases.map((base) => base.href).join(" or ")}, or declare another with api(name, url).`;
      throw misuse(key, `${this.label(method, url)} is outside its APIs, so nothing was sent.`, remedy, "outside_api");
    }
    let request = prepare(this.definition, method, url, options);
    warnOfVersionEnd(this.definition, pathBelow(base, url) as string, this.#session.warned, this.options.log);
    let followsLostAnswer = false;
    for (let hops = 0; ; hops++) {
      const { reply, hasLostAnswer } = await this.#persist(request, options, hops > 0, check);
      const { status, headers, body, location } = reply;
      followsLostAnswer ||= hasLostAnswer;
      if (location === undefined) return { status, headers, body, url: request.url, followsLostAnswer };
      request = this.#redirected(request, status, location, hops);
    }
  }

  #baseOf(url: URL): URL | undefined {
    return this.#bases.find((base) => pathBelow(base, url) !== undefined);
  }

  /** Only a plain GET follows a redirect out of the APIs, as to a signed download, and it takes nothing along. */
  #redirected(request: OutgoingRequest, status: number, location: string, hops: number): OutgoingRequest {
    const url = this.follow(location, request.url);
    const becomesGet = status === 303 || (status < 303 && request.method === "POST");
    const next = becomesGet ? { method: "GET", headers: { ...request.headers, "content-type": "" } } : request;
    const refuse = (why: string) =>
      misuse(
        this.definition.key,
        `${this.label(request.method, request.url)} was redirected ${why}.`,
        "Ask for the final address, or declare it with api(name, url).",
        "outside_api",
      );
    if (!url || hops === MAX_REDIRECTS)
      throw refuse(url ? `more than ${MAX_REDIRECTS} times` : "to something that is no URL");
    // It would lose its body, and look as if it had worked.
    if (becomesGet && status !== 303) throw refuse(`with HTTP ${status}, which would turn it into a GET`);
    if (this.#baseOf(url))
      return {
        ...next,
        headers: Object.fromEntries(Object.entries(next.headers).filter(([, value]) => value !== "")),
        url,
      };
    if (next.method !== "GET" || !isSafeToSend(url) || url.username || this.redacted(url.href) !== url.href) {
      throw refuse(`outside its APIs, to ${this.redacted(url.origin)}`);
    }
    return { method: "GET", url, headers: {} };
  }

  async #persist(
    asked: OutgoingRequest,
    options: RequestOptions,
    isRedirected: boolean,
    check: Check | undefined,
  ): Promise<{ reply: Reply; hasLostAnswer: boolean }> {
    const { definition } = this;
    const {
      attempts = DEFAULTS.attempts,
      backoff = DEFAULTS.backoff,
      maxWait = DEFAULTS.maxWait,
    } = definition.retry ?? {};
    const { redactor } = this.#session.secrets;
    const maxWaitMs = toMilliseconds(maxWait);
    const signals = [this.options.signal, options.signal].filter((signal) => signal !== undefined);
    const signal = signals.length > 1 ? AbortSignal.any(signals) : signals[0];
    const base = this.#baseOf(asked.url);
    const reads = !base || isRead(definition, asked, pathBelow(base, asked.url) as string);
    const what = () => this.label(asked.method, asked.url);
    if (!reads && definition.readOnly) {
      const remedy = "Add allowWrites() to the connection, or if this changes nothing name it in reads().";
      throw misuse(
        definition.key,
        `${what()} may write, and the connection is read-only. Nothing was sent${isRedirected ? " there" : ""}.`,
        remedy,
        "read_only_connection",
      );
    }
    const request = reads ? asked : withIdempotencyKey(definition, asked);
    const isRepeatable = reads || (options.idempotent ?? (request !== asked || /^(PUT|DELETE)$/.test(request.method)));
    const batch = reads ? undefined : batchWrites();
    if (batch && !isRedirected) batch.count++;

    let [hasRenewed, hasLostAnswer] = [false, false];
    for (let tries = 1; ; tries++) {
      const backoffMs = backoffDelay(
        { initialMs: toMilliseconds(backoff), maxMs: MAX_BACKOFF_MS },
        tries,
        Math.random(),
      );
      const { outcome: tried, token } = await this.#try(
        request,
        base,
        { ...options, signal },
        { maxWaitMs, backoffMs },
        batch,
      );
      const outcome = ("status" in tried && tried.location === undefined && check?.(tried)) || tried;
      if ("status" in outcome) return { reply: outcome, hasLostAnswer };
      if (
        outcome.kind === "unauthorized" &&
        token !== undefined &&
        !hasRenewed &&
        (await this.#authenticator.discard(token))
      ) {
        hasRenewed = true;
        continue;
      }
      const isLost = mayPass(outcome) && !outcome.unsent && outcome.kind !== "throttled";
      hasLostAnswer ||= isLost;
      // Only a page is incomplete, and asking for one is a read by any method, unless the call says otherwise.
      const isInDoubt = isLost && !(outcome.kind === "incomplete" ? (options.idempotent ?? true) : isRepeatable);
      const waitMs = outcome.waitMs ?? backoffMs;
      if (!mayPass(outcome) || isInDoubt || tries >= attempts || (outcome.waitMs ?? 0) > maxWaitMs) {
        const note =
          mayPass(outcome) && outcome.waitMs ? ` It asks for a wait of ${Math.ceil(outcome.waitMs / 1000)} s.` : "";
        throw errorOf(definition, what(), outcome, redactor, { tries, isInDoubt, note });
      }
      this.options.log?.(
        `Connection "${definition.key}", ${what()}: ${summaryOf(outcome, redactor)}. Trying again in ${(waitMs / 1000).toFixed(1)} s.`,
      );
      await sleep(waitMs, undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  }

  async #try(
    request: OutgoingRequest,
    base: URL | undefined,
    options: RequestOptions,
    waits: { maxWaitMs: number; backoffMs: number },
    batch: BatchWrites | undefined,
  ): Promise<{ outcome: Reply | Failure; token?: string | undefined }> {
    const { definition } = this;
    const { limiter } = this.#session;
    const { signal } = options;
    if (!(await limiter.enter(waits.maxWaitMs, signal))) {
      return {
        outcome: {
          kind: "throttled",
          message: "not sent, as the API is throttling the connection",
          waitMs: limiter.coolingMs,
        },
      };
    }
    let coolMs = 0;
    try {
      const rewritten = (base && definition.rewrite?.(request)) || request;
      if (base && pathBelow(base, rewritten.url) === undefined)
        throw misuse(definition.key, "Its rewrite() led outside the API.", "Keep the base URL.", "outside_api");
      // After the wait, so that neither a token nor a signature has aged.
      const { signed, token } = base
        ? await this.#authenticator.sign(rewritten, base, signal)
        : { signed: request, token: undefined };
      const timeoutMs = toMilliseconds(options.timeout ?? definition.timeout ?? DEFAULTS.timeout);
      if (batch) batch.mayHaveArrived++;
      const limits = { timeoutMs, maxBytes: definition.maxResponseBytes ?? DEFAULTS.maxResponseBytes, signal };
      // Outside the APIs, the path of a signed download may itself be the credential.
      const path = () => base && this.redacted(request.url.pathname);
      const answer = await inRequestSpan(definition.key, request, path, () => exchange(signed, limits));
      const outcome = readAnswer(answer, {
        key: definition.key,
        // An answer from outside the APIs follows none of their conventions.
        interpret: base && definition.interpret,
        as: options.as,
        label: () => this.label(request.method, request.url),
        redactor: this.#session.secrets.redactor,
      });
      if ("kind" in outcome && mayPass(outcome))
        coolMs = outcome.waitMs ?? (outcome.kind === "throttled" ? waits.backoffMs : 0);
      if (batch && "kind" in outcome && isTurnedAway(outcome)) batch.mayHaveArrived--;
      if (batch && !("kind" in outcome)) batch.signOfRefusal ??= signOfRefusal(outcome);
      return { outcome, token };
    } catch (error) {
      if (batch && error instanceof Fault && isTurnedAway(error)) batch.mayHaveArrived--;
      if (error instanceof Fault) return { outcome: error };
      // The token endpoint is down, so the request itself has not been sent.
      if (PipelineError.is(error) && error.code === "token_unavailable")
        return { outcome: { kind: "failed", message: error.message, unsent: true } };
      throw error;
    } finally {
      limiter.leave(coolMs);
    }
  }
}
