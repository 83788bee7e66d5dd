import {
  didYouMean,
  listNames,
  messageOf,
  PipelineError,
  type Problem,
  plural,
  preview,
  type Subject,
} from "@segmentstream/errors";

/** The call itself is wrong, such as an unknown job or a bad option. Nothing has run. */
export class UsageError extends PipelineError {
  override readonly name: string = "UsageError";
}

/** The pipeline is invalid. Nothing has run. */
export class DefinitionError extends PipelineError {
  override readonly name: string = "DefinitionError";

  constructor(
    pipeline: string,
    readonly problems: readonly Problem[],
  ) {
    super({
      code: "invalid_definition",
      subject: { pipeline },
      message: [`Pipeline "${pipeline}" has ${plural(problems.length, "problem")}:`, ...problems.map(bullet)].join(
        "\n",
      ),
      remedy: "Correct the definitions. validate() lists each problem with its remedy.",
    });
  }
}

export const bullet = ({ message }: Problem): string => `- ${message.replaceAll("\n", "\n  ")}`;

export function invalidOption(message: string, remedy: string, subject?: Subject): UsageError {
  return new UsageError({ code: "invalid_option", message, remedy, subject });
}

/** The same error, saying where it happened. */
export function inContext(error: PipelineError, lead: string, subject: Subject): PipelineError {
  const { code, remedy, transient, cause } = error;
  const message = `${lead}: ${error.message}`;
  return new PipelineError({ code, remedy, transient, cause, message, subject: { ...subject, ...error.subject } });
}

export function unknownName(
  what: "asset" | "job" | "schedule" | "target" | "parameter",
  name: unknown,
  known: Iterable<string>,
): UsageError {
  const names = [...known];
  return new UsageError({
    code: `unknown_${what}`,
    subject: { [what]: String(name) },
    message: `There is no ${what} ${preview(name)}.${didYouMean(name, names)}`,
    remedy: `The ${what}s are: ${listNames(names)}.`,
  });
}

export function problemOf(error: unknown): Problem {
  if (PipelineError.is(error)) return error.toJSON();
  return { code: "internal_error", subject: {}, message: messageOf(error), remedy: "Report this if it recurs." };
}
