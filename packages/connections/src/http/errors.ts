import { PipelineError, type PipelineErrorOptions } from "@segmentstream/errors";

/** A request failed. It holds no secret, and for that reason no `cause`. */
export class HttpError extends PipelineError {
  override readonly name: string = "HttpError";
  /** Undefined if no answer came. */
  readonly status: number | undefined;
  /** The answer, parsed if it was JSON. */
  readonly body: unknown;
  /** The provider's own reference for the request, to quote to its support. */
  readonly requestId: string | undefined;

  constructor(options: Omit<PipelineErrorOptions, "cause"> & { status?: number; body?: unknown; requestId?: string }) {
    super(options);
    this.status = options.status;
    this.body = options.body;
    this.requestId = options.requestId;
  }
}

export const misuse = (connection: string, message: string, remedy: string, code = "invalid_request"): PipelineError =>
  new PipelineError({ code, subject: { connection }, message: `Connection "${connection}": ${message}`, remedy });
