import { listNames, preview } from "@segmentstream/errors";
import { isRecord } from "@segmentstream/schema/internal";
import { candidateFields, type Field, undeclaredFields } from "../fields.js";
import { fileError } from "../file-error.js";
import type { LocalFile } from "../local-file.js";
import { claimField, headerFor, headersOf } from "../match-columns.js";
import type { ReadSession } from "../read-session.js";
import type { JsonInput } from "./json-input.js";
import { recordsHint, undeclaredIn } from "./shapes.js";
import { spellingsOf } from "./spellings.js";

/** For each declared column, in the schema's order, the places in a record where it may be. */
export type Paths = readonly (readonly Field["path"][])[];

export interface Located {
  readonly input: JsonInput;
  readonly paths: Paths;
}

/** Finds the declared columns in a file that has records, and tells what else it has. */
export async function locate(input: JsonInput, session: ReadSession): Promise<Paths> {
  const { shape } = input;
  const found = new Map<string, readonly Field[]>();
  for (const [column, candidates] of candidateFields(shape, session))
    found.set(column, await spellingsOf(column, candidates, input, session));
  const read = [...found.values()].flat();
  if (read.length === 0) throw noDeclaredField(input.file, shape, session);

  for (const [column, fields] of found) for (const { name } of fields) claimField(input.file, column, name, session);
  tellUndeclared(input.file, shape, found, session);
  for (const [column, fields] of found) session.searched(column, fields.length > 0);
  return [...found].map(([column, fields]) =>
    fields.length > 0 ? fields.map(({ path }) => path) : [[headerFor(column, session)]],
  );
}

/** `found` has the fields that each column reads. */
export function tellUndeclared(
  file: LocalFile,
  shape: unknown,
  found: ReadonlyMap<string, readonly Field[]>,
  session: ReadSession,
): void {
  session.ignore(undeclaredFields(shape, [...found.values()].flat(), session), file);
  for (const [column, type] of Object.entries(session.schema))
    for (const field of found.get(column) ?? []) session.ignoreNested(undeclaredIn(field.shape, type, column));
}

function noDeclaredField(file: LocalFile, shape: unknown, session: ReadSession): Error {
  const wanted = headersOf(session);
  const names = Object.keys(isRecord(shape) ? shape : {}).map((name) => name.slice(0, 60));
  const what = `no record has any of the declared fields (${listNames(wanted)}). The file has ${listNames(names)}.`;
  const wrapped = session.options.records === undefined ? recordsHint(shape) : undefined;
  return fileError(file, {
    code: "missing_column",
    ...(wrapped === undefined
      ? {
          what,
          remedy:
            "Check that the file is not an error reply. Otherwise correct the schema, or name the fields in columns.",
        }
      : {
          what: `${what} ${preview(wrapped)} holds an array of objects.`,
          remedy: `To read that array, set records: ${JSON.stringify(wrapped)}.`,
          option: "records",
        }),
  });
}
