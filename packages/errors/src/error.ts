import { redact, redactTokens } from "./redaction/known-secrets.js";
import { redactValue } from "./redaction/redact-value.js";

/** What an error is about. Each field is present where it applies. */
export interface Subject {
  readonly pipeline?: string;
  readonly asset?: string;
  readonly check?: string;
  readonly job?: string;
  readonly partition?: string;
  readonly table?: string;
  readonly file?: string;
  readonly line?: number;
  readonly row?: number;
  readonly column?: string;
  readonly [other: string]: string | number | undefined;
}

/** An error as plain data, as it appears in results, events and JSON output. */
export interface Problem {
  /** Stable: programs may branch on it. */
  readonly code: string;
  readonly subject: Subject;
  readonly message: string;
  /** What to try. */
  readonly remedy: string;
}

export interface PipelineErrorOptions {
  readonly code: string;
  readonly message: string;
  readonly remedy: string;
  readonly subject?: Subject;
  readonly cause?: unknown;
  /** Whether the same work may succeed if it is simply tried again. Default: false. */
  readonly transient?: boolean;
}

const BRAND = Symbol.for("segmentstream.error");

/** The fields of a subject that programs compare with their own names. */
const NAMES = ["pipeline", "asset", "check", "job", "schedule", "partition", "table", "column", "input", "connection"];

const redactedSubject = (subject: Subject): Subject =>
  Object.fromEntries(
    Object.entries(subject).map(([key, value]) => [
      key,
      redactValue(value, NAMES.includes(key) ? redactTokens : redact),
    ]),
  );

/**
 * The base of every error that the SegmentStream packages throw. The secrets that this process has read are redacted in
 * it, and a `cause` that holds one is replaced by a redacted copy.
 */
export class PipelineError extends Error implements Problem {
  override readonly name: string = "PipelineError";
  readonly code: string;
  readonly subject: Subject;
  readonly remedy: string;
  readonly transient: boolean;

  constructor(options: PipelineErrorOptions) {
    super(
      redactValue(options.message),
      options.cause === undefined ? undefined : { cause: redactValue(options.cause) },
    );
    this.code = options.code;
    this.subject = redactedSubject(options.subject ?? {});
    this.remedy = redactValue(options.remedy);
    this.transient = options.transient ?? false;
    Object.defineProperty(this, BRAND, { value: true });
  }

  /** Like `instanceof`, but also true for an error from another installed copy of this package. */
  static is(error: unknown): error is PipelineError {
    return typeof error === "object" && error !== null && BRAND in error;
  }

  toJSON(): Problem {
    return { code: this.code, subject: this.subject, message: this.message, remedy: this.remedy };
  }
}
