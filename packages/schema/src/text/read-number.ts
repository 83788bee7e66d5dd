import { type ColumnType, type DecimalShape, typeName } from "../column-types.js";
import { FLOAT_NOISE } from "../values/float-noise.js";
import { Misfit } from "../values/misfit.js";
import { DECIMAL, formatDecimal, INTEGER_BITS, toUnscaled } from "../values/numbers.js";

const SHORT_INTEGER = /^-?\d{1,15}$/;
const ONE_GROUP = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;
/** How a spreadsheet shows a number that is too long for its cell. */
export const SHORTENED: RegExp = /^-?\d(\.\d{1,5})?E\+1[1-9]$/;

/** The digits of a number, without its sign, point, exponent, and the zeros around them. */
const significant = (number: string): string => number.replace(/[eE].*|[-+.]/g, "").replace(/^0+|(?<!0)0+$/g, "");

/** How many places a number that matches `DECIMAL` needs after the point. It is negative for 1200. */
function placesOf(number: string): number {
  const [, , whole = "", fraction = "", exponent = "0"] = DECIMAL.exec(number) ?? [];
  return (whole + fraction).replace(/(?<!0)0+$/, "").length - whole.length - Number(exponent);
}

/** An integer, a decimal or a float from text. Throws a `Misfit` if it does not fit. */
export function readNumber(type: ColumnType, written: string): number | bigint | string {
  const text = written.replace("−", "-");
  if (type.kind === "float64") return readFloat(text);
  if (SHORTENED.test(text)) {
    const reason = "is how a spreadsheet shortens a long number, whose last digits are lost";
    throw new Misfit(text, reason, "Have it written with all its digits, or declare the column t.float64().");
  }
  if (type.kind === "decimal") return readDecimal(text, type);
  const integer = SHORT_INTEGER.test(text) ? BigInt(text) : readInteger(text, type);
  if (BigInt.asIntN(INTEGER_BITS[type.kind as keyof typeof INTEGER_BITS], integer) === integer) return integer;
  throw outsideRange(text, type);
}

const outsideRange = (text: string, type: ColumnType): Misfit =>
  new Misfit(text, `is outside the range of ${typeName(type)}`);

function readInteger(text: string, type: ColumnType): bigint {
  if (ONE_GROUP.test(text))
    throw new Misfit(text, "is ambiguous: its mark may be a decimal mark or a thousands separator");
  if (!DECIMAL.test(text) || (significant(text) !== "" && placesOf(text) > 0))
    throw new Misfit(text, "is not a whole number");
  if (Math.abs(Number(text)) > 2 ** 64) throw outsideRange(text, type);
  return toUnscaled(text, { kind: "decimal", precision: 38, scale: 0 });
}

function readDecimal(text: string, type: DecimalShape): string {
  const { digits, places } = FLOAT_NOISE.text;
  const isPrintedFloat =
    !type.round &&
    DECIMAL.test(text) &&
    placesOf(text) >= type.scale + places &&
    significant(text).length <= digits &&
    Number(text) !== 0;
  return formatDecimal(toUnscaled(isPrintedFloat ? Number(text) : text, type), type.scale);
}

function readFloat(text: string): number {
  if (/^nan$/i.test(text)) return Number.NaN;
  if (/^[+-]?inf(inity)?$/i.test(text)) return Number(text.replace(/inf.*/i, "Infinity"));
  if (!DECIMAL.test(text)) throw new Misfit(text, "is not a number");
  const float = Number(text);
  if (!Number.isFinite(float) || (float === 0 && significant(text) !== ""))
    throw new Misfit(text, "is outside the range of float64");
  // A long whole number must be its float's exact value, or its shortest spelling.
  const isLong = /^[+-]?\d{16,}(\.0*)?$/.test(text);
  if (isLong && ![BigInt(float), float].some((spelling) => significant(String(spelling)) === significant(text)))
    throw new Misfit(text, "is a whole number that float64 cannot hold exactly");
  return float;
}
