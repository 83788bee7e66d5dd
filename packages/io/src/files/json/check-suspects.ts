import { findRejectedRecords } from "../dead-letters/find-rejected-records.js";
import { candidateFields } from "../fields.js";
import { headerFor } from "../match-columns.js";
import type { ReadSession } from "../read-session.js";
import type { Input, Scan } from "../scan.js";
import { plainKeysOf } from "./json-input.js";
import type { JsonProfile, Suspect } from "./json-profile.js";
import type { Located } from "./locate.js";
import { markLongNumbers, mayHaveLongNumber } from "./long-numbers.js";

/**
 * Has DuckDB read the files' suspects alone, and rejects those that do not fit. If any other record does not fit after
 * all, the load fails and starts over.
 */
export async function checkSuspects(
  profiles: readonly JsonProfile[],
  session: ReadSession,
  scanOf: (located: readonly Located[]) => Scan,
): Promise<void> {
  const located = new Map<JsonProfile, Located>();
  for (const profile of profiles) {
    // Which of several spellings a column reads is known only once DuckDB can read the whole file.
    if (profile.suspects.length === 0 || [...profile.screen.fields.values()].some(({ length }) => length > 1)) continue;
    // It is likely to be needed, and is made meanwhile.
    profile.copy().catch(() => {});
    located.set(profile, await suspectsOf(profile, session));
  }
  if (located.size === 0) return;
  const owners = new Map([...located].map(([profile, { input }]) => [input as Input, profile]));
  const scan = scanOf([...located.values()]);
  const misfits = findRejectedRecords(scan, session, (input, { record, column, reason, values }) => {
    const profile = owners.get(input) as JsonProfile;
    profile.reject(profile.suspects[record - 1] as Suspect, { column, reason, values });
  });
  for await (const _ of misfits);
  await Promise.all([...located.keys()].map((profile) => profile.copy()));
  orderRejected(profiles, session);
}

/** Puts each file's rejected records in order, and notes where each stands among the rows. */
function orderRejected(profiles: readonly JsonProfile[], session: ReadSession): void {
  let before = 0;
  for (const profile of profiles) {
    const leftOut = profile.leftOut.sort((a, b) => a.record - b.record);
    const rowsBefore = new Map(leftOut.map(({ record }, index) => [record, before + record - 1 - index]));
    for (const [index, rejected] of profile.rejected.sort((a, b) => a.record - b.record).entries()) {
      const { values, record } = rejected;
      const isLatest = values && session.deadLetterOrder.rejected(values, rowsBefore.get(record) as number);
      profile.rejected[index] = { ...rejected, isLatest };
    }
    profile.suspects = profile.suspects.filter(({ record }) => !rowsBefore.has(record));
    before += profile.screen.count - leftOut.length;
  }
}

async function suspectsOf(profile: JsonProfile, session: ReadSession): Promise<Located> {
  const { file, hint, screen, suspects } = profile;
  const lines = suspects.map(({ raw }) => raw.replace(/[\r\n]/g, " ")).join("\n");
  const finder = () => ({ find: async (at: readonly number[]) => at.map((record) => ({ raw: "", record })) });
  return {
    input: {
      file,
      path: await session.scratch.write(markLongNumbers([lines])),
      framing: "newline_delimited",
      marked: mayHaveLongNumber(lines),
      shape: screen.shape,
      plainKeys: plainKeysOf(profile),
      filtered: { hint, malformed: [], finder },
      placeOf: async () => ({}),
      parseError: async (error) => error as Error,
    },
    paths: [...candidateFields(screen.shape, session)].map(([column, [field]]) => [
      field?.path ?? [headerFor(column, session)],
    ]),
  };
}
