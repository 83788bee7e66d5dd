import { AMBIGUOUS_FLOAT, FLOAT_NOISE, noiseBounds } from "@segmentstream/schema/internal";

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

const digitsOf = (text: string): string => `trim(replace(regexp_replace(${text}, '[eE].*', ''), '.', ''), '-0')`;

/** Schema's `isFloatNoise`, in SQL that every warehouse takes. The float must be within the decimal's range. */
export function isFloatNoise({ float, nearest, text }: RoundedFloat, scale: number): string {
  const { least, float64, float32 } = noiseBounds(scale);
  const isFloat32 = `${float} * ${SPLIT} - (${float} * ${SPLIT} - ${float}) = ${float}`;
  const share = ({ share, limit }: typeof float64) => `least(abs(${float}) * ${constant(share)}, ${constant(limit)})`;
  const bySize = `case when ${isFloat32} then ${share(float32)} else ${share(float64)} end`;
  const error = `abs(${float} - ${nearest})`;
  // The least error is tested first, since Postgres refuses to multiply a tiny float down to zero.
  const isNear = `case when ${error} < ${constant(least)} then true else ${error} < greatest(${bySize}, abs(${float}) * ${constant(FLOAT_NOISE.lastBits)}) end`;
  return `(length(${digitsOf(text)}) > ${FLOAT_NOISE.writtenDigits} and ${isNear})`;
}

/** Schema's `isAmbiguousFloat`, likewise. */
export function isAmbiguousFloat({ float, text }: Omit<RoundedFloat, "nearest">, scale: number): string {
  const { sureDigits, places } = AMBIGUOUS_FLOAT;
  const [digits, shifted] = [digitsOf(text), `${float} * ${2 ** Math.min(scale, places)}`];
  const hasOtherValue = `case when ${float} = trunc(${float}) then abs(${float}) > ${Number.MAX_SAFE_INTEGER} else ${shifted} = trunc(${shifted}) and ${digits} not like '%5' end`;
  // A smaller float is spelt in full if it has so few places, which spares the usual ones the cost of their text.
  return `case when abs(${float}) < ${constant(10 ** (sureDigits - places))} then false else length(${digits}) > ${sureDigits} and ${hasOtherValue} end`;
}
