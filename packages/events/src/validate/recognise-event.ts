import { randomUUID } from "node:crypto";
import { columnOf, type Field, type FieldType, type SchemaSnapshot } from "../contract/fields.js";
import { Findings, scalarFit } from "./fit-payload.js";
import { isName, type Verdict } from "./validate-event.js";

// Most events are valid, and written as JSON.stringify writes them. Then the payload's text is already what the views
// read, and to parse it and write it again would be most of the work. Whatever is in doubt is left to the validator.

// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON allows none in a string.
const ESCAPE_OR_CONTROL = /[\\\0-\x1f]/;
const ENVELOPE = /^\{(?:"event_id":"([^"]*)",)?"event_type":"([^"]*)","schema_version":(\d+),"payload":(?=\{)/;
const [QUOTE, COMMA, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('",[]{}');
const DOUBT = -1;

/** Gives the end of the value that begins at `start`, if it fits its type as it is written. */
type Skip = (text: string, start: number) => number;

/** Gives the verdict that the validator would, for a valid event in its plainest spelling, and else nothing. */
export function eventRecogniser(schemas: readonly SchemaSnapshot[]): (text: string) => Verdict | undefined {
  const payloads = new Map(schemas.map(({ name, version, fields }) => [`${version} ${name}`, skipStruct(fields)]));
  return (text) => {
    const envelope = ENVELOPE.exec(text);
    if (!envelope || !text.endsWith("}") || ESCAPE_OR_CONTROL.test(text)) return undefined;
    const [{ length: start }, id = randomUUID(), type, version] = envelope;
    if (!isName(id) || payloads.get(`${version} ${type}`)?.(text, start) !== text.length - 1) return undefined;
    return { id, type: type as string, version: Number(version), violations: [], payload: text.slice(start, -1) };
  };
}

function skipOf(type: FieldType): Skip {
  if (type.kind === "struct") return orNull(skipStruct(type.fields));
  if (type.kind === "array") return orNull(skipArray(type.element));
  return orNull(type.kind === "string" ? skipString : skipScalar(type));
}

function orNull(skip: Skip): Skip {
  return (text, start) => (text[start] === "n" && text.startsWith("null", start) ? start + 4 : skip(text, start));
}

function skipStruct(fields: readonly Field[]): Skip {
  const members = fields.map(({ name, type }, index) => ({
    label: `${JSON.stringify(name)}:`,
    skip: skipOf(type),
    index,
    lastSeenIn: 0,
  }));
  const byLabel = new Map(members.map((member) => [member.label, member]));
  let visit = 0;
  return (text, start) => {
    if (text.charCodeAt(start) !== OPEN_OBJECT) return DOUBT;
    if (text.charCodeAt(start + 1) === CLOSE_OBJECT) return start + 2;
    visit++;
    let [at, next] = [start, members[0]];
    do {
      // Members mostly come in their declared order.
      const member =
        next && text.startsWith(next.label, at + 1) ? next : byLabel.get(text.slice(at + 1, text.indexOf(":", at) + 1));
      // Warehouses disagree on which of two members of one name counts.
      if (!member || member.lastSeenIn === visit) return DOUBT;
      member.lastSeenIn = visit;
      next = members[member.index + 1];
      at = member.skip(text, at + 1 + member.label.length);
    } while (text.charCodeAt(at) === COMMA);
    return text.charCodeAt(at) === CLOSE_OBJECT ? at + 1 : DOUBT;
  };
}

function skipArray(element: FieldType): Skip {
  const skip = skipOf(element);
  return (text, start) => {
    if (text.charCodeAt(start) !== OPEN_ARRAY) return DOUBT;
    if (text.charCodeAt(start + 1) === CLOSE_ARRAY) return start + 2;
    let at = start;
    do at = skip(text, at + 1);
    while (text.charCodeAt(at) === COMMA);
    return text.charCodeAt(at) === CLOSE_ARRAY ? at + 1 : DOUBT;
  };
}

/** Without escapes, UTF-8 holds no text that a warehouse would refuse. */
function skipString(text: string, start: number): number {
  const close = text.charCodeAt(start) === QUOTE ? text.indexOf('"', start + 1) : DOUBT;
  return close < 0 ? DOUBT : close + 1;
}

function skipScalar(type: FieldType): Skip {
  const fit = scalarFit(columnOf(type));
  // A misfit gives null, and the validator will say why.
  const unread = new Findings();
  return (text, start) => {
    const isString = text.charCodeAt(start) === QUOTE;
    const end = isString ? skipString(text, start) : wordEnd(text, start);
    if (end <= start) return DOUBT;
    const value = isString ? text.slice(start + 1, end - 1) : valueOfWord(text.slice(start, end));
    return value !== undefined && fit(value, unread) === value ? end : DOUBT;
  };
}

function wordEnd(text: string, start: number): number {
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === COMMA || code === CLOSE_ARRAY || code === CLOSE_OBJECT) return at;
  }
  return DOUBT;
}

function valueOfWord(word: string): boolean | number | undefined {
  if (word === "true" || word === "false") return word === "true";
  const number = Number(word);
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER && String(number) === word ? number : undefined;
}
