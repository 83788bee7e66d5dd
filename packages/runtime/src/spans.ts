import { createRequire } from "node:module";
import type * as OpenTelemetry from "@opentelemetry/api";
import { PipelineError } from "@segmentstream/errors";

/** Names a span as plain data, so that another process can continue its trace. */
export interface SpanId {
  readonly traceId: string;
  readonly spanId: string;
  readonly traceFlags: number;
}

type Attributes = Readonly<Record<string, string | number | undefined>>;

export interface SpanStart {
  readonly name: string;
  readonly attributes: Attributes;
  /** Default: the caller's active span. */
  readonly parent?: SpanId | undefined;
  /** True for a request to another service. */
  readonly isClient?: boolean;
}

export interface SpanEnd {
  readonly attributes?: Attributes;
  /** Present if it failed. A message may quote a row, so a span has only the code. */
  readonly errorType?: string | undefined;
}

/** Where every copy of the API keeps the provider that an SDK has registered. */
const REGISTERED = Symbol.for("opentelemetry.js.api.1");
const FLUSH_MS = 5000;

let loaded: typeof OpenTelemetry | undefined;

/** Undefined while nothing listens, so that a run does not pay for importing it. */
function api(): typeof OpenTelemetry | undefined {
  if (!(globalThis as { [REGISTERED]?: { trace?: unknown } })[REGISTERED]?.trace) return undefined;
  loaded ??= createRequire(import.meta.url)("@opentelemetry/api");
  return loaded;
}

const thrownEnd = (error: unknown): SpanEnd => ({ errorType: PipelineError.is(error) ? error.code : "_OTHER" });

/** Calls `work` in a span of its own. While nothing listens, it calls nothing else. */
export function inSpan<Result>(
  start: () => SpanStart,
  work: (span?: SpanId) => Promise<Result>,
  endOf: (result: Result) => SpanEnd,
  endOfThrown: (error: unknown) => SpanEnd | undefined = thrownEnd,
): Promise<Result> {
  const listening = api();
  if (!listening) return work();
  const { context, trace, SpanKind, SpanStatusCode } = listening;
  const { name, attributes, parent, isClient } = start();
  const outer = parent ? trace.setSpanContext(context.active(), parent) : context.active();
  const kind = isClient ? SpanKind.CLIENT : SpanKind.INTERNAL;
  const span = trace.getTracer("segmentstream").startSpan(name, { attributes, kind }, outer);
  function end({ attributes, errorType }: SpanEnd): void {
    span.setAttributes({ ...attributes, "error.type": errorType });
    if (errorType !== undefined) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end();
  }
  const { traceId, spanId, traceFlags } = span.spanContext();
  return context
    .with(trace.setSpan(outer, span), () => work({ traceId, spanId, traceFlags }))
    .then(
      (result) => {
        end(endOf(result));
        return result;
      },
      (error: unknown) => {
        end(endOfThrown(error) ?? thrownEnd(error));
        throw error;
      },
    );
}

/** Sends the spans that an SDK still holds, before the process exits. It gives up on an exporter that is down. */
export async function flushSpans(): Promise<void> {
  const provider = api()?.trace.getTracerProvider() as OpenTelemetry.ProxyTracerProvider | undefined;
  const flushed = (provider?.getDelegate?.() as { forceFlush?(): Promise<void> } | undefined)?.forceFlush?.();
  if (flushed) await Promise.race([flushed.catch(() => {}), new Promise((resolve) => setTimeout(resolve, FLUSH_MS))]);
}
