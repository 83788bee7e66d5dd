import type { Piece } from "@segmentstream/core";
import { messageOf, PipelineError, preview } from "@segmentstream/errors";
import { literal } from "@segmentstream/warehouse/local";
import { invalidOption } from "../options/rules.js";
import type { FromFilesOptions } from "./options.js";
import { ReadSession, type ReadSessionContext } from "./read-session.js";

/** The pieces that `read` gives, with a session that is closed after them. */
export async function* withReadSession(
  options: FromFilesOptions,
  context: ReadSessionContext,
  read: (session: ReadSession) => AsyncIterable<Piece>,
): AsyncGenerator<Piece> {
  const session = new ReadSession(options, context);
  try {
    await checkAgainstEngine(session);
    yield* read(session);
    session.warnOfAbsentFields();
  } finally {
    await session.close();
  }
}

/** DuckDB has the last word on formats and zones. */
async function checkAgainstEngine(session: ReadSession): Promise<void> {
  const { options } = session;
  for (const option of ["dateFormat", "timestampFormat", "timezone"] as const) {
    const value = options[option];
    if (value === undefined) continue;
    const [trial, remedy] =
      option === "timezone"
        ? [`timezone(${literal(value)}, now())`, 'Give a zone such as "Europe/Berlin" or "UTC".']
        : [`try_strptime('', ${literal(value)})`, 'Give a strptime format, such as "%d/%m/%Y".'];
    await (await session.engine()).run(`select ${trial}`).catch(
      session.failing((error) => {
        const why = messageOf(error).replace(/^[\w ]+ Error: |\n.*/gs, "");
        return new PipelineError(
          invalidOption(option, `The option ${option} cannot be ${preview(value)}: ${why}`, remedy),
        );
      }),
    );
  }
}
