import { randomUUID } from "node:crypto";
import { columnOf, type Field, type FieldType, type SchemaSnapshot } from "../contract/fields.js";
import { Findings, scalarFit } from "./fit-payload.js";
import { isName, type Verdict } from "./validate-event.js";

// Most events are valid, and written as JSON.stringify writes them. Then the payload's text is already what the views
// read, and to parse it and write it again would be most of the work. Whatever is in doubt is left to the validator.

// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON allows none in a string.
const ESCAPE_OR_CONTROL = /[\\\0-\x1f]/;
const ENVELOPE = /^\{(?:"event_id":"([^"]*)",)?"event_type":"([^"]*)","schema_version":(\d+),"payload":(?=\{)/;
const [QUOTE, COMMA, COLON, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('",:[]{}');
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
  const skip =
    type.kind === "struct"
      ? skipStruct(type.fields)
      : type.kind === "array"
        ? skipArray(type.element)
        : skipScalar(type);
  return (text, start) => (text.startsWith("null", start) ? start + 4 : skip(text, start));
}

function skipStruct(fields: readonly Field[]): Skip {
  const members = new Map(fields.map(({ name, type }) => [name, { skip: skipOf(type), lastSeenIn: 0 }]));
  let visit = 0;
  return (text, start) => {
    if (text.charCodeAt(start) !== OPEN_OBJECT) return DOUBT;
    if (text.charCodeAt(start + 1) === CLOSE_OBJECT) return start + 2;
    visit++;
    let at = start;
    do {
      if (text.charCodeAt(at + 1) !== QUOTE) return DOUBT;
      const nameEnd = text.indexOf('"', at + 2);
      const member = members.get(text.slice(at + 2, nameEnd));
      // Warehouses disagree on which of two members of one name counts.
      if (!member || member.lastSeenIn === visit || text.charCodeAt(nameEnd + 1) !== COLON) return DOUBT;
      member.lastSeenIn = visit;
      at = member.skip(text, nameEnd + 2);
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

function skipScalar(type: FieldType): Skip {
  const fit = scalarFit(columnOf(type));
  // A misfit gives null, and the validator will say why.
  const unread = new Findings();
  return (text, start) => {
    const isString = text.charCodeAt(start) === QUOTE;
    const end = isString ? text.indexOf('"', start + 1) + 1 : wordEnd(text, start);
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
