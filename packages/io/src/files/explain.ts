import { readFault } from "./dead-letters/rejected-record.js";
import { fileError } from "./file-error.js";
import type { ReadSession } from "./read-session.js";
import type { Input, Scan } from "./scan.js";
import { firstFault } from "./values/rule.js";

export interface Hit {
  readonly input: Input;
  readonly record: number;
  readonly found: string;
}

/**
 * The first record for which the SQL expression `probe` is not null. Throws the first file's error where one does not
 * parse. Numbering rows doubles the cost of reading, so this is for after a failure.
 */
export async function findFirst(
  { inputs, cells }: Pick<Scan, "inputs" | "cells">,
  probe: string,
  session: ReadSession,
): Promise<Hit | undefined> {
  const engine = await session.engine();
  const numbered = `select row_number() over () as _ss_record, * from (${cells(inputs)})`;
  // DuckDB would not read the files at all for a probe that is always null.
  const found = `coalesce(${probe}, cast(nullif(_ss_record, _ss_record) as varchar))`;
  const sql = `select * from (select _ss_record as record, ${found} as found from (${numbered})) where found is not null limit 1`;
  const input = inputs[0] as Input;
  try {
    const [row] = await engine.all(sql);
    if (!row) return undefined;
    if (inputs.length === 1) return { input, record: Number(row.record), found: String(row.found) };
  } catch (error) {
    session.signal.throwIfAborted();
    if (inputs.length === 1) throw await input.parseError(error);
  }
  const half = inputs.length >> 1;
  return (
    (await findFirst({ inputs: inputs.slice(0, half), cells }, probe, session)) ??
    findFirst({ inputs: inputs.slice(half), cells }, probe, session)
  );
}

/** Why a scan's rows could not be loaded, with the file and line. Undefined if the files are not to blame. */
export async function explain(scan: Scan, session: ReadSession): Promise<Error | undefined> {
  if (session.signal.aborted) return undefined;
  try {
    // The misfits of a filtered scan were left out, but its files may not parse.
    const hit = await findFirst(
      scan,
      scan.inputs[0]?.filtered ? "null" : firstFault([...scan.rules.values()]),
      session,
    );
    if (!hit) return undefined;
    return fileError(hit.input.file, {
      code: "invalid_value",
      ...(await hit.input.placeOf(hit.record)),
      ...readFault(hit.found),
    });
  } catch (parseError) {
    return parseError as Error;
  }
}
