import { messageOf, PipelineError } from "@segmentstream/errors";
import { notASelect, unknownTable } from "../../publish/refusals.js";
import { guardFailure } from "./sql/guard.js";
import { HOLDS_NUL, REMOVE_NUL } from "./sql/spelling.js";

/** By SQLSTATE, the first that matches. */
const KINDS: [states: RegExp, code: string, remedy: string, transient?: boolean][] = [
  [/^(28|3D)/, "warehouse_failed", "Check the user, the password and the database in the URL."],
  [
    /^42501/,
    "warehouse_failed",
    "Grant that to the user. A run needs CREATE and TEMP on the database, and to own the pipeline's tables.",
  ],
  [
    /^54000/,
    "query_failed",
    "If this is about an index, use a merge key of under 2,700 bytes, such as a hash of the long one.",
  ],
  [/^(08|57P0[1-35]|53300|40|55P03)/, "warehouse_failed", "Try again. A step's retry() does so by itself.", true],
  [/^(53|58|XX|57P)/, "warehouse_failed", "Check the server's free disk, memory and log."],
  [/^(42|0A|3F)/, "invalid_sql", "Correct the SQL."],
  [/^/, "query_failed", "Correct the SQL or the data it reads."],
];

/** What the driver said, in plain words where its own are not. */
export const postgresWords = (cause: unknown): string =>
  messageOf(cause).replace(
    /^SASL: .*client password must be a.*/,
    "the server asks for a password, but the URL has none",
  );

/** Classifies a failure of the driver. `location` names the server. */
export function postgresError(cause: unknown, location: string): PipelineError {
  if (PipelineError.is(cause)) return cause;
  const {
    code: state = "",
    severity,
    detail,
    hint,
    where = "",
    errors,
  } = cause as Partial<Record<"code" | "severity" | "detail" | "hint" | "where", string>> & { errors?: unknown[] };
  const said = postgresWords(errors?.[0] ?? cause);
  if (severity === undefined) {
    const isSetUp = /SSL|SASL|CERT|password/i.test(`${state} ${said}`);
    return new PipelineError({
      code: "warehouse_failed",
      message: `The connection to Postgres at ${location} failed: ${said}.`,
      remedy: isSetUp
        ? "Check the password and the sslmode in the URL."
        : "Check the URL and that the server is up, then try again.",
      transient: !isSetUp,
      cause,
    });
  }

  const guarded = state === "22P02" && guardFailure(said);
  if (guarded) return guarded;
  if (state === "25006") return notASelect();
  const table = state === "42P01" && /^relation "(.+)" does not exist/.exec(said)?.[1];
  if (table) return unknownTable(table, cause);
  if (where.startsWith("COPY") && ((state === "22021" && said.includes("0x00")) || state === "22P05")) {
    const row = Number(/, \D+ (\d+)/.exec(where)?.[1]);
    return new PipelineError({
      code: "invalid_value",
      subject: { row },
      message: `Row ${row} ${HOLDS_NUL}.`,
      remedy: REMOVE_NUL,
      cause,
    });
  }
  const [, code, remedy, transient] = KINDS.find(([states]) => states.test(state)) as (typeof KINDS)[number];
  const message = [`Postgres: ${said}`, detail, hint].filter(Boolean).join("\n");
  return new PipelineError({ code, message, remedy, transient, cause });
}
