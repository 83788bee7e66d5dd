import { FLOAT_NOISE } from "@segmentstream/schema/internal";

/** SQL expressions about one float. */
export interface RoundedFloat {
  /** The float, and the decimal that it rounds to, both as float64. */
  readonly float: string;
  readonly nearest: string;
  /** The float's shortest spelling. */
  readonly text: string;
}

/** A float32 has 29 bits fewer. Splitting by this factor drops them, with no cast to a type that some warehouses lack. */
const SPLIT = `${2 ** 29 + 1}e0`;

const constant = (number: number): string => number.toExponential();

/** Schema's `isFloatNoise`, in SQL that every warehouse takes. The float must be within the decimal's range. */
export function isFloatNoise({ float, nearest, text }: RoundedFloat, scale: number): string {
  const { writtenDigits, difference, sum, float64, float32 } = FLOAT_NOISE;
  const error = `abs(${float} - ${nearest})`;
  const withinUnits = (units: number) => `${error} * 1e${scale} < ${constant(units)}`;
  const withinSize = (relative: number) => `${error} / ${constant(relative)} < abs(${float})`;
  const tests = [
    `${error} < ${constant(difference.absolute)} and ${withinUnits(difference.units)}`,
    `${withinSize(sum.relative)} and ${withinUnits(sum.units)}`,
    withinSize(float64.relative),
    `${withinSize(float32.relative)} and ${withinUnits(float32.units)} and ${float} * ${SPLIT} - (${float} * ${SPLIT} - ${float}) = ${float}`,
  ];
  const digits = `trim(replace(regexp_replace(${text}, '[eE].*', ''), '.', ''), '-0')`;
  return `(length(${digits}) > ${writtenDigits} and (${tests.map((test) => `(${test})`).join(" or ")}))`;
}
