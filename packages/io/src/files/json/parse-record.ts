import { JSON_CHARACTERS } from "../text/strings.js";

/** Takes the place of NaN and Infinity, which a parser of JSON refuses. */
export const NAN_STAND_IN = "-0e-000";

/** DuckDB also takes these, which JSON forbids. */
const LAX = new RegExp(
  String.raw`"${JSON_CHARACTERS}"|,(?=\s*[\]}])(?<![[{,]\s*,)|(?<![\w.-])-?(?:nan|inf(?:inity)?)\b|^[\f\v]+|[\f\v]+$`,
  "gi",
);
/** It refuses an escape that is half of a surrogate pair, which is the only kind that this captures. */
const ESCAPE = /\\(?:ud[89ab]..\\ud[c-f]|(ud[89a-f])|.)/gi;

/** Takes the text that DuckDB takes. Undefined if it is not JSON. */
export function parseLax(json: string, parse: (json: string) => unknown = JSON.parse): unknown {
  if (/\\ud[89a-f]/i.test(json)) for (const [, half] of json.matchAll(ESCAPE)) if (half) return undefined;
  try {
    return parse(json);
  } catch {
    const strict = json.replace(LAX, (token) => (token.startsWith('"') ? token : /\w/.test(token) ? NAN_STAND_IN : ""));
    return strict === json ? undefined : parseLax(strict, parse);
  }
}

/** What parsing valid JSON does not tell: its depth, and each of an object's own keys with where its value starts. */
export function outlineOf(json: string): { depth: number; members: [key: string, at: number][] } {
  const members: [string, number][] = [];
  let [depth, level, start, end] = [0, 0, 0, 0];
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') {
      for (start = at++; json[at] !== '"'; at++) if (json[at] === "\\") at++;
      end = at + 1;
    } else if (character === "{" || character === "[") depth = Math.max(depth, ++level);
    else if (character === "}" || character === "]") level--;
    else if (character === ":" && level === 1) members.push([JSON.parse(json.slice(start, end)), at + 1]);
  }
  return { depth, members };
}
