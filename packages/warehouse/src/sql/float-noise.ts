import { FLOAT_NOISE, noiseBounds } from "@segmentstream/schema/internal";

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
  const { least, float64, float32 } = noiseBounds(scale);
  const isFloat32 = `${float} * ${SPLIT} - (${float} * ${SPLIT} - ${float}) = ${float}`;
  const share = ({ share, limit }: typeof float64) => `least(abs(${float}) * ${constant(share)}, ${constant(limit)})`;
  const bySize = `case when ${isFloat32} then ${share(float32)} else ${share(float64)} end`;
  const error = `abs(${float} - ${nearest})`;
  // The least error is tested first, since Postgres refuses to multiply a tiny float down to zero.
  const isNear = `case when ${error} < ${constant(least)} then true else ${error} < greatest(${bySize}, abs(${float}) * ${constant(FLOAT_NOISE.lastBits)}) end`;
  const digits = `trim(replace(regexp_replace(${text}, '[eE].*', ''), '.', ''), '-0')`;
  return `(length(${digits}) > ${FLOAT_NOISE.writtenDigits} and ${isNear})`;
}
