import { didYouMean, preview } from "@segmentstream/errors";
import { type ColumnType, Misfit } from "@segmentstream/schema";
import { isRecord, quickEpochMicros, strictValue } from "@segmentstream/schema/internal";
import { columnOf, type Field, type FieldType } from "../contract/fields.js";
import { Fraction, type Unreadable } from "./parse-event.js";

/** One way in which an event does not keep its contract. */
export interface Violation {
  readonly code:
    | "missing_selector"
    | "unknown_schema"
    | "missing_payload"
    | "unknown_field"
    | "invalid_value"
    | Unreadable["code"];
  /** Such as `payload.items[2].price`. */
  readonly path: string;
  readonly message: string;
}

const MAX_VIOLATIONS = 20;

/** Gathers the first violations, and spends nothing on describing the rest. */
export class Findings {
  readonly violations: Violation[] = [];
  readonly path: (string | number)[] = [];

  add(code: Violation["code"], describe: () => string, place?: string): void {
    if (this.violations.length >= MAX_VIOLATIONS) return;
    const steps = place === undefined ? this.path : [...this.path, place];
    const path = steps.map(stepText).join("").replace(/^\./, "").toWellFormed();
    this.violations.push({ code, path, message: describe().toWellFormed() });
  }
}

const stepText = (step: string | number): string =>
  typeof step === "string" && /^[\p{L}\p{N}_$-]{1,80}$/u.test(step) ? `.${step}` : `[${preview(step)}]`;

/** Gives a parsed value as the views may read it: itself, or null if it does not fit. It changes objects in place. */
export type Fit = (value: unknown, findings: Findings) => unknown;

/** Whether every warehouse can store this text. */
export const isStorable = (text: string): boolean => text.isWellFormed() && !text.includes("\0");

export function structFit(fields: readonly Field[]): Fit {
  const fits = new Map(fields.map(({ name, type }) => [name, fitOf(type)]));
  return (value, findings) => {
    if (!isRecord(value)) return misfit(findings, value, "is not an object");
    for (const name of Object.keys(value)) {
      const fit = fits.get(name);
      if (fit) fitAt(value, name, fit, findings);
      else {
        findings.add(
          "unknown_field",
          () => `${preview(name)} is not in the schema.${didYouMean(name.slice(0, 80), fits.keys())}`,
          name,
        );
        keepUndeclared(value, name);
      }
    }
    return value;
  };
}

function fitAt<Place extends string | number>(
  holder: Record<Place, unknown>,
  place: Place,
  fit: Fit,
  findings: Findings,
): void {
  const value = holder[place];
  if (value === null) return;
  findings.path.push(place);
  const fitted = fit(value, findings);
  findings.path.pop();
  if (fitted !== value) holder[place] = fitted;
}

function fitOf(type: FieldType): Fit {
  if (type.kind === "struct") return structFit(type.fields);
  if (type.kind !== "array") return scalarFit(columnOf(type));
  const element = fitOf(type.element);
  return (value, findings) => {
    if (!Array.isArray(value)) return misfit(findings, value, "is not an array");
    for (let index = 0; index < value.length; index++) fitAt(value, index, element, findings);
    return value;
  };
}

function scalarFit(type: ColumnType): Fit {
  const exact: Fit = (value, findings) => {
    try {
      return strictValue(type, value);
    } catch (error) {
      if (error instanceof Misfit) return misfit(findings, value, error.reason);
      throw error;
    }
  };
  const ofText =
    (fit: (text: string, findings: Findings) => unknown, wanted: string): Fit =>
    (value, findings) =>
      typeof value === "string" ? fit(value, findings) : misfit(findings, value, `is not ${wanted}`);

  switch (type.kind) {
    case "string":
      return ofText(
        (text, findings) =>
          isStorable(text) ? text : misfit(findings, text, "holds a NUL or half of a surrogate pair"),
        "a string",
      );
    case "decimal": {
      const { precision, scale } = type;
      const isExact =
        precision === scale
          ? undefined
          : new RegExp(`^(?:0|-?[1-9]\\d{0,${precision - scale - 1}})${scale > 0 ? `\\.\\d{${scale}}` : ""}$`);
      return ofText(
        (text, findings) => (isExact?.test(text) ? text : exact(text, findings)),
        'a string: send a decimal as one, such as "12.50", so that no digit is lost',
      );
    }
    case "timestamp":
      return ofText(
        (text, findings) => (Number.isNaN(quickEpochMicros(text)) ? exact(text, findings) : text),
        'a timestamp such as "2024-03-01T09:30:00Z"',
      );
    case "bytes":
      return ofText((text, findings) => exact(text, findings) && text, "base64");
    case "float64":
      return (value, findings) => {
        const float = typeof value === "bigint" ? Number(value) : value instanceof Fraction ? value.float : value;
        return Number.isFinite(float) ? float : misfit(findings, value, "is not a number within the range of float64");
      };
    case "int64":
      return (value, findings) => {
        if (Number.isSafeInteger(value)) return value;
        return Number.isInteger(value)
          ? misfit(findings, value, "is beyond 2^53, where an integer must be written with no point or exponent")
          : exact(value, findings);
      };
    default:
      return exact;
  }
}

function misfit(findings: Findings, value: unknown, reason: string): null {
  findings.add("invalid_value", () => `${preview(value)} ${reason}.`);
  return null;
}

/** A later version may declare a field, so it stays, without what some warehouse could not parse. */
function keepUndeclared(holder: Record<string, unknown>, name: string): void {
  const value = holder[name];
  if (!isStorable(name) || name === "__proto__") delete holder[name];
  else if (typeof value === "string") holder[name] = isStorable(value) ? value : null;
  else if (value instanceof Fraction) holder[name] = value.float;
  else if (typeof value === "object" && value !== null)
    for (const inner of Object.keys(value)) keepUndeclared(value as Record<string, unknown>, inner);
  else if (typeof value === "number" || (typeof value === "bigint" && BigInt.asIntN(64, value) !== value))
    holder[name] = Number.isFinite(Number(value)) ? Number(value) : null;
}
