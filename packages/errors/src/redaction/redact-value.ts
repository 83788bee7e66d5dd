import { findInTexts } from "./find-text.js";
import { knowsSecrets, REDACTED, redact, redactTokens } from "./known-secrets.js";

/** As deep as an error is ever printed. */
const DEEPEST = 8;

/**
 * Any value that is to be shown, such as an error's cause: itself if it holds no secret, and otherwise a redacted copy.
 * An error keeps its class. What cannot be copied, such as a `URL` or a socket, is replaced whole.
 */
export function redactValue<Value>(value: Value, redactText: (text: string) => string = redact): Value {
  const holdsSecret = (item: unknown) => findInTexts(item, (text) => redactText(text) !== text || undefined);
  const copies = new Map<unknown, object>();

  function copyOf(item: unknown, depth: number): unknown {
    if (typeof item === "string") return redactText(item);
    if (copies.has(item)) return copies.get(item);
    if (!holdsSecret(item)) return item;
    const [prototype, isError] = [Object.getPrototypeOf(item), item instanceof Error];
    const isPlain = Array.isArray(item) || prototype === Object.prototype || prototype === null;
    if (depth > DEEPEST || !(isPlain || isError)) return REDACTED;

    const copy: object = isError ? new Error() : Array.isArray(item) ? [] : {};
    copies.set(item, copy);
    const fields = new Map(Object.entries(Object.getOwnPropertyDescriptors(item)));
    if (isError)
      for (const key of ["name", "message", "stack"] as const) fields.set(key, { value: (item as Error)[key] });
    if (Array.isArray(item)) fields.delete("length");
    for (const [key, { value, enumerable }] of fields) {
      const field = {
        value: key === "code" && typeof value === "string" ? redactTokens(value) : copyOf(value, depth + 1),
        enumerable,
        writable: true,
        configurable: true,
      };
      Object.defineProperty(copy, redactTokens(key), field);
    }
    // Such as the mark of a PipelineError.
    for (const symbol of Object.getOwnPropertySymbols(item))
      if (Object.getOwnPropertyDescriptor(item, symbol)?.value === true)
        Object.defineProperty(copy, symbol, { value: true });
    // The getters of a DOMException throw on anything but a real one.
    return isError && !(item instanceof DOMException) ? Object.setPrototypeOf(copy, prototype) : copy;
  }

  return knowsSecrets() ? (copyOf(value, 0) as Value) : value;
}
