import { listNames } from "@segmentstream/errors";
import { literal } from "@segmentstream/warehouse/local";
import type { Field } from "../fields.js";
import { fileError } from "../file-error.js";
import { headerFor } from "../match-columns.js";
import type { ReadSession } from "../read-session.js";
import { pathsSql } from "../scan.js";
import { type JsonInput, jsonSettings } from "./json-input.js";

/** Spellings that differ only in case each cost a reading of the file. */
const MAX_SPELLINGS = 8;

/**
 * Of the fields that could be a column, those to read: each record's own match. No record has two of them, since one
 * that has shows them to be different fields.
 */
export async function spellingsOf(
  column: string,
  candidates: readonly Field[],
  input: JsonInput,
  session: ReadSession,
): Promise<readonly Field[]> {
  if (candidates.length < 2) return candidates;
  const ambiguous = (fields: readonly Field[]) =>
    fileError(input.file, {
      code: "ambiguous_column",
      column,
      what: `it could be any of ${listNames(fields.map(({ name }) => name))}.`,
      remedy: "Name the one to read in columns, exactly as the file spells it, or declare a column for each.",
      option: "columns",
    });
  if (candidates.length > MAX_SPELLINGS) throw ambiguous(candidates);

  const pointers = literal(candidates.map(({ path }) => pointerTo(path)));
  const records = `read_json_objects(${pathsSql([input])}, ${jsonSettings(input.framing)})`;
  const sql = `select distinct json_exists(json, ${pointers}) as has from ${records} order by has`;
  const rows = await (await session.engine()).all(sql).catch(session.failing(input.parseError));
  const together = rows.map(({ has }) => candidates.filter((_, index) => (has as boolean[])[index]));
  const matches = together.flatMap((fields) => {
    const exact = fields.filter(({ name }) => name === headerFor(column, session));
    return exact.length > 0 ? exact : fields;
  });
  for (const fields of together) {
    const rivals = fields.filter((field) => matches.includes(field));
    if (rivals.length > 1) throw ambiguous(rivals);
  }
  return candidates.filter((field) => matches.includes(field));
}

const pointerTo = (path: readonly string[]): string =>
  path.map((name) => `/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
