/**
 * How far from a decimal a float may lie and still be meant as that decimal. The warehouses make the same test in SQL,
 * with these figures. A `unit` is one in the decimal's last place.
 */
export const FLOAT_NOISE = {
  /** A number that so few digits spell was written that way, and not computed. */
  writtenDigits: 9,
  /** A subtraction keeps the error of its operands, however small its result. */
  difference: { absolute: 5e-9, units: 5e-5 },
  /** A long sum gathers error in proportion to its size. */
  sum: { relative: 1e-13, units: 0.05 },
  /** The last bits of a float64, which no sum or product keeps. */
  float64: { relative: 2 ** -50 },
  /** The same for a float32. The limit in units keeps out short binary fractions, such as eighths. */
  float32: { relative: 2 ** -22, units: 0.12 },
  /** Text that a program printed from a float has at most these digits, and its noise reaches this far past the scale. */
  text: { digits: 17, places: 3 },
} as const;

/** Whether all that parts a float from the `nearest` decimal of a scale is the error of float arithmetic. */
export function isFloatNoise(float: number, nearest: number, scale: number): boolean {
  const { writtenDigits, difference, sum, float64, float32 } = FLOAT_NOISE;
  const [size, error] = [Math.abs(float), Math.abs(float - nearest)];
  const units = error * Number(`1e${scale}`);
  if (Number(float.toPrecision(writtenDigits)) === float) return false;
  return (
    (error < difference.absolute && units < difference.units) ||
    (error / sum.relative < size && units < sum.units) ||
    error / float64.relative < size ||
    (error / float32.relative < size && units < float32.units && Math.fround(float) === float)
  );
}
