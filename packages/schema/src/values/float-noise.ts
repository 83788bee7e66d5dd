/** The error that a float may have: a share of its size, up to a limit. */
interface Bound {
  readonly share: number;
  readonly limit: number;
}

/** How far from a decimal of some scale a float may lie, and still be meant as that decimal. */
export interface NoiseBounds {
  /** At any size, since a subtraction keeps the error of its operands however small its result. */
  readonly least: number;
  /** A long sum gathers error in proportion to its size. */
  readonly float64: Bound;
  /** For a value that a float32 holds. Its limit keeps out short binary fractions, such as eighths. */
  readonly float32: Bound;
}

export const noiseBounds = (scale: number): NoiseBounds => ({
  least: Math.min(5e-9, Number(`5e-${scale + 5}`)),
  float64: { share: 1e-13, limit: Number(`5e-${scale + 2}`) },
  float32: { share: 2 ** -22, limit: Number(`12e-${scale + 2}`) },
});

export const FLOAT_NOISE = {
  /** A number that so few digits spell was written that way, and not computed. */
  writtenDigits: 9,
  /** The share of a float64 that its last bits are. They are noise whatever the limit. */
  lastBits: 2 ** -50,
  /** Text that a program printed from a float has at most these digits, and its noise reaches this far past the scale. */
  text: { digits: 17, places: 3 },
} as const;

export const AMBIGUOUS_FLOAT = {
  /** A float keeps any number of so many digits apart from its neighbours. */
  sureDigits: 15,
  /** A float whose exact value has more places than these was computed, and nobody wrote it so. */
  places: 4,
} as const;

/**
 * Whether a float could be two decimals of a scale: its shortest spelling, and its exact value. 900719925474099.25 is spelt
 * 900719925474099.2, and nothing tells which was meant. `digits` are the significant ones of that spelling. The warehouses
 * make the same test in SQL.
 */
export function isAmbiguousFloat(float: number, digits: string, scale: number): boolean {
  if (digits.length <= AMBIGUOUS_FLOAT.sureDigits) return false;
  if (Number.isInteger(float)) return !Number.isSafeInteger(float);
  // A binary fraction that is spelt in full ends in 5.
  return Number.isInteger(float * 2 ** Math.min(scale, AMBIGUOUS_FLOAT.places)) && !digits.endsWith("5");
}

const BOUNDS: NoiseBounds[] = [];

/**
 * Whether all that parts a float from the `nearest` decimal of a scale is the error of float arithmetic. The warehouses
 * make the same test in SQL.
 */
export function isFloatNoise(float: number, nearest: number, scale: number): boolean {
  BOUNDS[scale] ??= noiseBounds(scale);
  const { least, float64, float32 } = BOUNDS[scale];
  const { share, limit } = Math.fround(float) === float ? float32 : float64;
  const size = Math.abs(float);
  const tolerance = Math.max(least, Math.min(size * share, limit), size * FLOAT_NOISE.lastBits);
  return Math.abs(float - nearest) < tolerance && Number(float.toPrecision(FLOAT_NOISE.writtenDigits)) !== float;
}
