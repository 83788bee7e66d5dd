import { listNames, preview } from "@segmentstream/errors";
import { isRecord } from "@segmentstream/schema/internal";
import { identifier } from "@segmentstream/warehouse/local";
import { fileError } from "../file-error.js";
import type { ReadSession } from "../read-session.js";
import { pathsSql } from "../scan.js";
import { Text } from "../text/read-text.js";
import { nestedText } from "../values/json-value.js";
import { isTooLong, parseError } from "./json-errors.js";
import { type JsonInput, jsonSettings } from "./json-input.js";
import { recordsHint, structureSql } from "./shapes.js";

/** A document is parsed whole, which takes many times its size in memory. */
const MAX_DOCUMENT_BYTES = 64 * 2 ** 20;

/** The records in the array that each of a file's documents has at a dotted path, as a copy in JSON Lines. */
export async function unwrap(input: JsonInput, records: string, session: ReadSession): Promise<JsonInput> {
  const text = new Text(input.file, session);
  const [key = "", ...inner] = records.split(".");
  const settings = `${jsonSettings(input.framing, MAX_DOCUMENT_BYTES)}, auto_detect = false, records = true`;
  const documents = `read_json(${pathsSql([input])}, ${settings}, columns = {${identifier(key)}: 'JSON'}) as documents(key)`;
  const arrays = `select ${nestedText("key", inner)} as json from ${documents}`;
  const items = `list_transform(json_transform(json, '["JSON"]'), lambda item: coalesce(cast(item as varchar), 'null'))`;
  // `unnest` takes quadratic time over one long array.
  const sql = `select case when starts_with(json, '[') then array_to_string(${items}, chr(10)) || chr(10) end as lines from (${arrays})`;

  let lacksArray = false;
  async function* blocks(): AsyncGenerator<Buffer> {
    for await (const page of (await session.engine()).pages(sql)) {
      lacksArray = page.some(({ lines }) => lines === null);
      if (lacksArray) return;
      for (const { lines } of page) yield Buffer.from(lines as string);
    }
  }
  const path = await session.scratch
    .write(blocks())
    .catch(session.failing((cause) => (isTooLong(cause) ? documentTooLong(input) : input.parseError(cause))));
  if (lacksArray) throw await noArray(input, arrays, records, session);

  const unwrapped: JsonInput = {
    ...input,
    path,
    framing: "newline_delimited",
    placeOf: async (record) => ({ record }),
    parseError: (error) => parseError(error, text, unwrapped),
  };
  return unwrapped;
}

const documentTooLong = ({ file }: JsonInput): Error =>
  fileError(file, {
    code: "limit_exceeded",
    what: `a document is longer than the limit of ${MAX_DOCUMENT_BYTES / 2 ** 20} MiB for the option "records".`,
    remedy: "Split it, or save its records as a bare array or as JSON Lines, which may be of any size.",
  });

/** Says what the first document that lacks the array has instead. */
async function noArray(input: JsonInput, arrays: string, records: string, session: ReadSession): Promise<Error> {
  const engine = await session.engine();
  const numbered = `select row_number() over () as position, json from (${arrays})`;
  const [first] = await engine.all(
    `select position from (${numbered}) where starts_with(json, '[') is not true order by position limit 1`,
  );
  const position = Number(first?.position);
  const documents = `read_json_objects(${pathsSql([input])}, ${jsonSettings(input.framing, MAX_DOCUMENT_BYTES)})`;
  const [document] = await engine.all(
    `select ${structureSql("json")} as shape from (select cast(json as varchar) as json from ${documents} limit 1 offset ${position - 1})`,
  );
  const names = isRecord(document?.shape) ? Object.keys(document.shape) : [];
  const hint = recordsHint(document?.shape);
  const near = hint === undefined || hint === records ? "" : ` Did you mean ${preview(hint)}?`;
  const { line } = await input.placeOf(position);
  return fileError(input.file, {
    code: "missing_records",
    line,
    what: `${line || position === 1 ? "the document" : `document ${position}`} has no array at ${preview(records)}.${near} Its fields are ${listNames(names)}.`,
    remedy: "Correct the path, or check that the file is the one you expect and not an error reply.",
    option: "records",
  });
}
