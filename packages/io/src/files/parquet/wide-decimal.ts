import { accept, bind, type Rule, seal } from "../values/rule.js";

/** A decimal with more digits than DuckDB's 38. */
export interface WideDecimal {
  readonly precision: number;
  readonly scale: number;
}

// DuckDB's widest integer has 38 digits, so a number is put together in limbs that leave room for a word times a limb.
const LIMB_DIGITS = 24;
const LIMB = 10n ** BigInt(LIMB_DIGITS);
const WORD_BITS = 32;
const WORD_HEX = WORD_BITS / 4;

/** The decimal in a blob, which is big-endian two's complement, as a JSON number with every digit. */
export function wideDecimalJson(blob: string, { precision, scale }: WideDecimal): string {
  const wordCount = Math.ceil((precision * Math.log2(10) + 1) / WORD_BITS);
  const limbCount = Math.ceil((wordCount * WORD_BITS * Math.log10(2)) / LIMB_DIGITS);
  const width = wordCount * WORD_HEX;

  const rule = bind(`hex(${blob}) >= '8'`, (isNegative) =>
    bind(`right(repeat(if(${isNegative}, 'F', '0'), ${width}) || hex(${blob}), ${width})`, (hex) => {
      // The magnitude of a negative number is its inverted bits, plus one.
      const word = (index: number) =>
        `xor(cast('0x' || substr(${hex}, ${width - (index + 1) * WORD_HEX + 1}, ${WORD_HEX}) as bigint), if(${isNegative}, ${2 ** WORD_BITS - 1}, 0))`;
      return bind(`[${Array.from({ length: wordCount }, (_, index) => word(index))}]`, (words) => {
        function addLimb(sums: readonly string[], carry: string): Rule {
          if (sums.length === limbCount) return accept(pointed(sums, isNegative, scale));
          const terms = Array.from({ length: wordCount }, (_, index) => {
            const weight = (2n ** BigInt(index * WORD_BITS) / LIMB ** BigInt(sums.length)) % LIMB;
            return weight === 0n ? [] : `${words}[${index + 1}] * ${hugeint(weight)}`;
          });
          return bind([carry, ...terms.flat()].join(" + "), (sum) =>
            addLimb([sum, ...sums], `${sum} // ${hugeint(LIMB)}`),
          );
        }
        return addLimb([], `cast(${isNegative} as hugeint)`);
      });
    }),
  );
  return `cast(${seal(rule).value} as json)`;
}

const hugeint = (value: bigint): string => `cast('${value}' as hugeint)`;

/** The number's text from the sums of its limbs, greatest first, with no zeros to spare. */
function pointed(sums: readonly string[], isNegative: string, scale: number): string {
  const limbs = sums.map((sum) => `lpad(cast(${sum} % ${hugeint(LIMB)} as varchar), ${LIMB_DIGITS}, '0')`);
  const digits = `'0' || ${limbs.join(" || ")}`;
  const whole = sums.length * LIMB_DIGITS + 1 - scale;
  const withPoint = `invoke(lambda _ss_digits: left(_ss_digits, ${whole}) || '.' || substr(_ss_digits, ${whole + 1}), ${digits})`;
  return String.raw`if(${isNegative}, '-', '') || regexp_replace(rtrim(rtrim(${withPoint}, '0'), '.'), '^0+(\d)', '\1')`;
}
