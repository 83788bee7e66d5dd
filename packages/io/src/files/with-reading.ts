import type { Piece } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/schema";
import { messageOf, preview } from "@segmentstream/schema/internal";
import { literal } from "@segmentstream/warehouse/internal";
import { invalidOption } from "../options/rules.js";
import type { FromFilesOptions } from "./options.js";
import { Reading, type ReadingContext } from "./reading.js";

/** The pieces that `read` gives, with a reading that is closed after them. */
export async function* withReading(
  options: FromFilesOptions,
  context: ReadingContext,
  read: (reading: Reading) => AsyncIterable<Piece>,
): AsyncGenerator<Piece> {
  const reading = new Reading(options, context);
  try {
    await checkAgainstEngine(reading);
    yield* read(reading);
    reading.warnOfAbsentFields();
  } finally {
    await reading.close();
  }
}

/** DuckDB has the last word on formats and zones. */
async function checkAgainstEngine(reading: Reading): Promise<void> {
  const { options } = reading;
  for (const option of ["dateFormat", "timestampFormat", "timezone"] as const) {
    const value = options[option];
    if (value === undefined) continue;
    const [trial, remedy] =
      option === "timezone"
        ? [`timezone(${literal(value)}, now())`, 'Give a zone such as "Europe/Berlin" or "UTC".']
        : [`try_strptime('', ${literal(value)})`, 'Give a strptime format, such as "%d/%m/%Y".'];
    await (await reading.engine()).run(`select ${trial}`).catch(
      reading.failing((error) => {
        const why = messageOf(error).replace(/^[\w ]+ Error: |\n.*/gs, "");
        return new PipelineError(
          invalidOption(option, `The option ${option} cannot be ${preview(value)}: ${why}`, remedy),
        );
      }),
    );
  }
}
