import { PipelineError } from "@segmentstream/errors";
import { postgresWords } from "@segmentstream/warehouse/internal";

const AGAIN = "Check that the server is up, then try again. A step's retry() does so by itself.";
const CREDENTIALS = "Check the user, the password, the database and the sslmode in the URL.";
const NOT_UTF8 =
  "The database holds text that is not UTF-8, as the encoding SQL_ASCII allows. Postgres refuses the whole read, so no dead " +
  "letter can stand for the row. Correct the value, or read the column in a query as encode(convert_to(name, 'SQL_ASCII'), 'escape').";

/** By SQLSTATE, the first that matches. */
const KINDS: [states: RegExp, code: string, remedy: string, transient?: boolean][] = [
  [/^(28|3D)/, "access_denied", CREDENTIALS],
  [/^42501/, "access_denied", "Grant that to the user of the URL."],
  [/^42P01/, "unknown_table", "Correct the name, and give its schema if that is not on the user's search_path."],
  [/^(08|57P0[1-35]|53300|40|55P03|55006)/, "postgres_failed", AGAIN, true],
  [/^53400/, "postgres_failed", "Raise that limit of the server, or free what uses it up."],
  [/^57014/, "postgres_failed", "If it timed out, raise the user's statement_timeout."],
  [/^(53|58|XX|57P)/, "postgres_failed", "Check the server's free disk, memory and log."],
  [/^25006/, "read_only", "A source's query may only read, and a destination needs a server that can write."],
  [/^22021/, "invalid_value", NOT_UTF8],
  [/^23/, "query_failed", "Correct the rows, or the table's constraint."],
  [/^(42|0A|3F)/, "invalid_sql", "Correct the SQL, or the table."],
  [/^/, "query_failed", "Correct the SQL or the data that it reads."],
];

type Details = Partial<Record<"code" | "severity" | "detail" | "hint", string>> & { errors?: unknown[] };

/** Classifies a failure of the driver. `location` names the server. */
export function failureOf(cause: unknown, location: string): PipelineError {
  if (PipelineError.is(cause)) return cause;
  const { code: state = "", severity, detail, hint, errors } = cause as Details;
  const said = postgresWords(errors?.[0] ?? cause);
  if (severity === undefined) {
    const isSetUp = /SSL|SASL|CERT|password|ENOENT/i.test(`${state} ${said}`);
    return new PipelineError({
      code: isSetUp ? "access_denied" : "postgres_failed",
      message: `The connection to Postgres at ${location} failed: ${said}.`,
      remedy: isSetUp ? CREDENTIALS : AGAIN,
      transient: !isSetUp,
      cause,
    });
  }
  const [, code, remedy, transient] = KINDS.find(([states]) => states.test(state)) as (typeof KINDS)[number];
  const message = [`Postgres at ${location}: ${said}`, detail, hint].filter(Boolean).join("\n");
  return new PipelineError({ code, message, remedy, transient, cause });
}

/** Of an error that `failureOf` gave. Empty for any other. */
export const sqlStateOf = (error: unknown): string =>
  (PipelineError.is(error) && (error.cause as Details | undefined)?.code) || "";

/** Gives a failure with this SQLSTATE a better remedy, and passes on anything else. */
export const remedied =
  (state: string, remedy: string) =>
  (error: unknown): never => {
    if (!PipelineError.is(error) || sqlStateOf(error) !== state) throw error;
    throw new PipelineError({ ...error.toJSON(), remedy, cause: error.cause });
  };

/** For a refusal for want of a privilege. */
export const denied = (remedy: string): ((error: unknown) => never) => remedied("42501", remedy);
