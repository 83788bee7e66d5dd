import { type Schema, t } from "@segmentstream/schema";
import { identifier } from "@segmentstream/warehouse/local";
import type { ReadSession } from "../read-session.js";
import { type Input, PATH, runsOf, type Scan, typedSql } from "../scan.js";
import { firstFault } from "../values/rule.js";
import { type FileRecord, type FilteredFile, type RejectedRecord, readFault } from "./rejected-record.js";

interface Misfit extends Pick<RejectedRecord, "column" | "reason" | "values" | "isLatest"> {
  /** Among the records that DuckDB gives of its file, from 1. */
  readonly position: number;
}

/**
 * Gives `take` each record of a filtered scan that has no row, in order, and yields each input once it has had all of
 * that input's. The engine is busy until the end.
 */
export async function* findRejectedRecords(
  scan: Scan,
  session: ReadSession,
  take: (input: Input, rejected: RejectedRecord) => void,
): AsyncGenerator<{ input: Input; hasMisfits: boolean }> {
  const runs = misfitsOf(scan, session);
  try {
    let run = await runs.next();
    for (const input of scan.inputs) {
      const filtered = input.filtered as FilteredFile;
      const [waiting, finder] = [filtered.malformed.toReversed(), filtered.finder()];
      const takeMalformed = (before: number) => {
        while ((waiting.at(-1)?.record ?? before) < before) take(input, waiting.pop() as RejectedRecord);
      };
      let hasMisfits = false;
      try {
        for (; !run.done && run.value.path === input.path; run = await runs.next()) {
          const records = await finder.find(run.value.misfits.map(({ position }) => position));
          for (const [index, { position, ...why }] of run.value.misfits.entries()) {
            const record = records[index] as FileRecord;
            takeMalformed(record.record);
            take(input, { ...record, ...why });
          }
          hasMisfits = true;
        }
      } finally {
        await finder.close?.();
      }
      takeMalformed(Number.POSITIVE_INFINITY);
      yield { input, hasMisfits };
    }
    if (!run.done) throw new Error(`The records of ${run.value.path} came out of order.`);
  } finally {
    await runs.return(undefined);
  }
}

/** Streams, so that a hopeless file is not read to its end. */
async function* misfitsOf(scan: Scan, session: ReadSession): AsyncGenerator<{ path: unknown; misfits: Misfit[] }> {
  if (scan.suspects && !scan.suspects.rows) return;
  const columns = Object.keys(session.schema);
  const engine = await session.engine();
  let before = 0;
  for await (const page of engine.pages(await typedSql(misfitsSql(scan), misfitSchema(session.schema), engine))) {
    for (const rows of runsOf(page, (row) => row[PATH])) {
      if (rows[0]._ss_position !== null) before = Number(rows[0]._ss_number) - Number(rows[0]._ss_position);
      const misfits = rows.flatMap((row): Misfit[] => {
        const faults = row._ss_faults as (string | null)[];
        const fault = faults.find((json) => json !== null);
        if (fault === undefined) return [];
        const { column, what, option } = readFault(fault);
        const values = Object.fromEntries(
          columns.filter((_, index) => faults[index] === null).map((name) => [name, row[name]]),
        );
        const isLatest = session.deadLetterOrder.rejected(values, Number(row._ss_number));
        const reason = option ? `${what} See the option "${option}".` : what;
        return [{ position: Number(row._ss_number) - before, column, reason, values, isLatest }];
      });
      if (misfits.length > 0) yield { path: rows[0][PATH], misfits };
    }
  }
}

/** The records that do not fit, and the first of each file, from which the others are counted. */
function misfitsSql({ rules, cells, inputs, suspects }: Scan): string {
  const faults = [...rules.values()].map(({ fault }) => fault);
  const position = `case when ${PATH} is distinct from lag(${PATH}) over () then 1 end`;
  const numbered =
    suspects?.rows ??
    `select row_number() over () as _ss_number, ${position} as _ss_position, * from (${cells(inputs)})`;
  const filter = `where _ss_position = 1 or ${firstFault([...rules.values()])} is not null`;
  const found = `select *, [${faults.join(", ")}] as _ss_faults from (${numbered}) ${filter}`;
  const values = [...rules].map(
    ([name, { value }], index) => `case when _ss_faults[${index + 1}] is null then ${value} end as ${identifier(name)}`,
  );
  return `select _ss_number, _ss_position, _ss_faults, ${PATH}, ${values.join(", ")} from (${found})`;
}

const misfitSchema = (schema: Schema): Schema => ({
  _ss_number: t.int64(),
  _ss_position: t.int64(),
  _ss_faults: t.array(t.string()),
  [PATH]: t.string(),
  ...Object.fromEntries(Object.entries(schema).map(([name, type]) => [name, { ...type, nullable: true }])),
});
