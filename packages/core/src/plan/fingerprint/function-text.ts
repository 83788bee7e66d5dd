import jsTokens from "js-tokens";
import { digest } from "../digest.js";

const IS_LAYOUT = /Comment$|^WhiteSpace$|^LineTerminatorSequence$/;
/** A loader numbers a file's imports, so that a new one would change every function. */
const NUMBERED_IMPORT = /^__vi(te_ssr)?_import_\d+__$/;

/** The same for two functions that differ only in comments, layout, quotes and closing commas or semicolons. */
export function digestOfFunction(code: unknown): string {
  const tokens: string[] = [];
  for (const { type, value } of jsTokens(String(code))) {
    if (IS_LAYOUT.test(type)) continue;
    if (type === "Punctuator" && /^[)\]}]$/.test(value) && tokens.at(-1) === ",") tokens.pop();
    if (type === "StringLiteral")
      tokens.push(`"${value.slice(1, -1).replace(/\\([\\'"])/g, (all, mark) => (mark === "\\" ? all : mark))}`);
    else if (value !== ";") tokens.push(NUMBERED_IMPORT.test(value) ? "import" : value);
  }
  return digest(JSON.stringify(tokens));
}
