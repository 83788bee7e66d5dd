import { type ColumnType, type DecimalShape, typeName } from "@segmentstream/schema";
import { FLOAT_NOISE, tooManyPlaces } from "@segmentstream/schema/internal";
import { isFloatNoise } from "@segmentstream/warehouse/internal";
import { literal, sqlType } from "@segmentstream/warehouse/local";
import { literalPattern } from "../text/strings.js";
import { decimalMark, groupingOf, isUnstated, type Marks, mayGroupByPoint, oneGroup } from "./marks.js";
import { type Notation, notationOf, rewritesOf } from "./notation.js";
import { accept, bind, type Case, firstOf, matches, type Refuser, type Rule } from "./rule.js";
import type { Target } from "./text-value.js";

// DuckDB's casts round 1.5 to 2 and read 0x10 and 1_0, so only text that has been checked reaches one.

/** How many digits always fit. */
const INTEGER_DIGITS: Partial<Record<ColumnType["kind"], number>> = { int8: 2, int16: 4, int32: 9, int64: 18 };
const FLOAT_DIGITS = 15;
/** No text matches in two ways, or a mismatch late in a row would try every combination of them. */
const PLAIN_NUMBERS: Partial<Record<ColumnType["kind"], string>> = {
  int8: String.raw`-?(?:1[01]|\d)?\d`,
  int16: String.raw`-?(?:\d{1,4}|(?:[12]\d|3[01])\d{3})`,
  int32: String.raw`-?(?:\d{1,9}|(?:1\d|20)\d{8})`,
  int64: String.raw`-?(?:\d{1,18}|[1-8]\d{18})`,
  float64: String.raw`-?\d{1,${FLOAT_DIGITS}}(?:\.\d{1,30})?(?:[eE][+-]?\d\d?)?`,
};
const NUMBER = String.raw`[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?`;
/** What follows loses no digit in a float, unless it is a whole number. For JavaScript only. */
export const IS_SHORT: string = String.raw`(?!-?(?=\d*\.)[\d.]{${FLOAT_DIGITS + 2}})`;
const OTHER_TYPE = "Correct the value, or declare a type that holds it.";

export const isNumeric = ({ kind }: ColumnType): boolean =>
  kind in INTEGER_DIGITS || kind === "decimal" || kind === "float64";

/** How many digits are sure to fit, before the decimal mark and after it. */
function digitsOf(type: ColumnType): readonly [whole: number | undefined, places: number] {
  if (type.kind === "decimal") return [type.precision - type.scale, type.scale];
  return type.kind === "float64" ? [FLOAT_DIGITS, 30] : [INTEGER_DIGITS[type.kind], 0];
}

function sureToFit(type: ColumnType, mark: string): string {
  const [whole, places] = digitsOf(type);
  return `-?${whole === 0 ? "0" : `\\d{1,${whole}}`}${places === 0 ? "" : `(?:[${mark}]\\d{1,${places}})?`}`;
}

/** Nobody has chosen an inferred float, so it takes only the numbers that it gives back. */
export const mustKeepDigits = ({ kind }: ColumnType, { isInferred }: Marks): boolean =>
  kind === "float64" && isInferred === true;

/** The value of plain digits that are sure to fit, and otherwise null. */
export function quickNumber(text: string, type: ColumnType, marks: Marks): string {
  const [[, places], mark] = [digitsOf(type), decimalMark(marks)];
  const plain = mark === "." || places === 0 ? text : `replace(${text}, ',', '.')`;
  const isClear = places >= 3 && mayGroupByPoint(marks) ? ` and not ${matches(text, oneGroup("[.]"))}` : "";
  const cast = `cast(${plain} as ${sqlType(type)})`;
  const isKept = `strlen(${text}) <= ${FLOAT_DIGITS + 1} or cast(${cast} as varchar) = ${plain}`;
  const value = mustKeepDigits(type, marks) ? `case when ${isKept} then ${cast} end` : cast;
  return `case when ${matches(text, sureToFit(type, mark))}${isClear} then ${value} end`;
}

/** The same for the usual spelling of an amount, with its groups and its currency. Undefined if the options give neither. */
export function quickAmount(text: string, { column, type, options: marks }: Target): string | undefined {
  const {
    currency: [sign],
  } = notationOf(column, marks);
  const [[whole = 0, places], mark, { thousands }] = [digitsOf(type), decimalMark(marks), marks];
  if (whole < 6 || mustKeepDigits(type, marks) || (sign ?? thousands) === undefined) return undefined;
  const groups =
    thousands === undefined ? "" : String.raw`|[1-9]\d{0,2}(?:[${thousands}]\d{3}){1,${Math.floor(whole / 3) - 1}}`;
  // Three places may be a group.
  const digits = String.raw`(?:\d{1,${whole}}${groups})${places === 0 ? "" : String.raw`(?:[${mark}]\d{1,${Math.min(places, 2)}})?`}`;
  const pattern =
    sign === undefined
      ? `-?${digits}`
      : `-?(?:(?:${literalPattern(sign)})?${digits}|${digits} ?${literalPattern(sign)})`;
  const bare = [sign, thousands, sign && " "].reduce(
    (sql, part) => (part ? `replace(${sql}, ${literal(part)}, '')` : sql),
    text,
  );
  const plain = mark === "." ? bare : `replace(${bare}, ',', '.')`;
  return `case when ${matches(text, pattern)} then cast(${plain} as ${sqlType(type)}) end`;
}

/** The same for JSON text as DuckDB writes it, whose grammar leaves less to check. */
export function quickJsonNumber(json: string, type: ColumnType): string {
  if (type.kind === "decimal") return quickNumber(json, type, {});
  const cast = `try_cast(${json} as ${sqlType(type)})`;
  // Only the text of a fraction has a point or an exponent. A number too large for a float keeps the text it had.
  const fits =
    type.kind === "float64"
      ? `(strlen(${json}) <= ${FLOAT_DIGITS} or strlen(${json}) < 25 and contains(${json}, '.')) and not contains(${json}, 'E')`
      : `not contains(${json}, '.')`;
  return `case when ${fits} and not contains(${json}, 'e') then ${cast} end`;
}

/** A pattern of the JSON numbers that an integer or a float is sure to hold. */
export const plainJsonNumber = ({ kind }: ColumnType): string | undefined => PLAIN_NUMBERS[kind];

/** The same for text, and for a decimal too. Undefined where a point may not be the decimal mark. */
export function plainNumberText(type: ColumnType, marks: Marks): string | undefined {
  const isPointInDoubt = decimalMark(marks) !== "." || mayGroupByPoint(marks);
  if (isPointInDoubt && !(type.kind in INTEGER_DIGITS)) return undefined;
  const number = plainJsonNumber(type) ?? sureToFit(type, ".");
  return mustKeepDigits(type, marks) ? IS_SHORT + number : number;
}

/** A number as a person or a spreadsheet wrote it, or where the condition `isPlain` holds, as JSON does. */
export function writtenNumber(text: string, target: Target, refusal: Refuser, isPlain = "false"): Rule {
  const notation = notationOf(target.column, target.options);
  const bare = rewritesOf(notation).reduce(
    (sql, [pattern, replacement]) => `regexp_replace(${sql}, ${literal(pattern)}, ${literal(replacement)})`,
    text,
  );
  const read = (digits: string) => markedNumber({ text, digits, isPlain }, notation, target, refusal);
  return bare === text ? read(text) : bind(bare, read);
}

/** SQL expressions about a cell. */
interface Written {
  readonly text: string;
  /** The text without its currency or percent sign, and with any minus in front. */
  readonly digits: string;
  readonly isPlain: string;
}

function markedNumber({ text, digits, isPlain }: Written, notation: Notation, target: Target, refusal: Refuser): Rule {
  const { type, options: marks } = target;
  const grouping = groupingOf(marks);
  let plain = `replace(${digits}, '−', '-')`;
  if (grouping) {
    const { grouper, grouped } = grouping;
    plain = `case when ${matches(digits, grouped)} then regexp_replace(${plain}, ${literal(grouper)}, '', 'g') else ${plain} end`;
  }
  // Swapped, so that a stray point cannot pass for the decimal mark.
  if (decimalMark(marks) === ",") plain = `translate(${plain}, ',.', '.,')`;
  // An exponent moves the point and loses no digit, as a division would.
  if (notation.isPercent) plain = `${plain} || if(contains(${text}, '%'), 'e-2', '')`;

  const isInteger = type.kind in INTEGER_DIGITS;
  const sayHow =
    'Say how numbers are written: decimal: "." for 1234.5, thousands: "," for 1,234.5, or decimal: "," and thousands: "." for 1.234,5.';
  return bind(`case when ${isPlain} then ${text} else ${plain} end`, (number) => {
    const unparsed = (pattern: string) => `not ${matches(number, NUMBER)} and ${matches(digits, `[+−-]?${pattern}`)}`;
    const hasOneGroup = matches(digits, oneGroup(isInteger || mayGroupByPoint(marks) ? "[.,]" : ","));
    // Money seldom has three places.
    const isGroupedMoney = notation.currency.map(
      (sign) => ` or contains(${text}, ${literal(sign)}) and ${matches(digits, oneGroup("[.]"))}`,
    );
    const doubts: (Case | false)[] = [
      notation.isPercent &&
        !marks.hasNumberCells && [
          `not contains(${text}, '%') and try_cast(${number} as double) <> 0`,
          refusal(
            "is ambiguous: it has no percent sign, in a column of percentages",
            "Write the sign, or take the column out of percent if it holds plain numbers.",
            "percent",
          ),
        ],
      isUnstated(marks) && [
        `(${hasOneGroup}${isGroupedMoney.join("")})`,
        refusal("is ambiguous: its mark may be a decimal mark or a thousands separator", sayHow, "thousands"),
      ],
      [
        unparsed(String.raw`\d*[.,]\d+`),
        refusal("does not have the expected decimal mark or grouping", sayHow, "decimal"),
      ],
      [
        unparsed(String.raw`\d[\d.,'’_ \x{a0}\x{202f}]*\d`),
        refusal("does not have the expected thousands separator", sayHow, "thousands"),
      ],
      type.kind !== "float64" && [
        matches(number, String.raw`-?\d(\.\d{1,5})?E\+(1[1-9])`),
        refusal(
          "is how a spreadsheet shortens a long number, whose last digits are lost",
          "Export the column as text. If the lost digits do not matter, declare it t.float64().",
        ),
      ],
    ];
    const asText = doubts.map((doubt): Case | false => doubt && [`not (${isPlain}) and ${doubt[0]}`, doubt[1]]);
    const notANumber = refusal(
      "is not a number",
      "Correct the value, or declare the column as a string and convert it in a model.",
      undefined,
      notation,
    );
    return firstOf(asText, plainNumber(number, target, refusal, notANumber, isPlain));
  });
}

/** A number as programs write it: a point, no grouping, perhaps an exponent. */
function plainNumber(
  text: string,
  { type, options }: Target,
  refusal: Refuser,
  notANumber: Rule,
  isJsonNumber: string,
): Rule {
  const outside = refusal(`is outside the range of ${typeName(type)}`, OTHER_TYPE);
  if (type.kind !== "float64")
    return firstOf([[matches(text, NUMBER), exactNumber(text, type, outside, refusal, isJsonNumber)]], notANumber);

  const float = `try_cast(${text} as double)`;
  const fits = `isfinite(${float}) and (${float} <> 0 or not regexp_matches(${text}, '^[^eE]*[1-9]'))`;
  const isStrict = mustKeepDigits(type, options);
  const tooLong = isStrict
    ? refusal(
        "has more digits than float64 holds, which is the type that was inferred",
        'To keep them, run with --full-refresh. To round them, declare the column as t.float64() with { rest: "infer" }.',
      )
    : refusal(
        "is a whole number that float64 cannot hold exactly",
        "Declare the column as t.int64(), t.decimal() or t.string().",
      );
  return firstOf(
    [
      [
        matches(text, NUMBER),
        firstOf([[fits, firstOf([[losesDigits(text, float, isStrict), tooLong]], accept(float))]], outside),
      ],
      [matches(text, "(?i)nan|[+-]?inf(inity)?"), accept(float)],
    ],
    notANumber,
  );
}

/** Whether text is a long number that is neither its float's exact value nor its shortest digits, padded with zeros. */
function losesDigits(text: string, float: string, withFractions: boolean): string {
  const significant = (number: string) => `trim(regexp_replace(${number}, '[eE].*|[-+.]', '', 'g'), '0')`;
  const spellings = [`cast(abs(${float}) as bignum)`, float].map((number) => significant(`cast(${number} as varchar)`));
  const isLong = withFractions
    ? `strlen(${significant(text)}) > ${FLOAT_DIGITS}`
    : matches(text, String.raw`[+-]?\d{${FLOAT_DIGITS + 1},}(\.0*)?`);
  return `case when ${isLong} then ${significant(text)} not in (${spellings.join(", ")}) end`;
}

/** Moves the point by hand, as text, since the cast mishandles exponents. */
function exactNumber(text: string, type: ColumnType, outside: Rule, refusal: Refuser, isJsonNumber: string): Rule {
  const scale = type.kind === "decimal" ? type.scale : 0;
  const split = String.raw`regexp_extract(${text}, '^\+?(-?)(\d*)\.?(\d*)(?:[eE]([+-]?\d{1,4}))?$', ['sign', 'whole', 'part', 'power'])`;
  // A decimal keeps one place more, by which its cast rounds.
  const places = type.kind === "decimal" ? scale + 1 : 0;
  return bind(split, (parts) => {
    const all = `${parts}.whole || ${parts}.part`;
    const point = `coalesce(try_cast(${parts}.power as integer), 0) + length(${parts}.whole)`;
    const kept = `rpad(${all}, cast(greatest(${point} + ${places}, 0) as integer), '0')`;
    const pointed = String.raw`regexp_replace('${"0".repeat(places + 1)}' || ${kept}, '(\d{${places}})$', '.\1')`;
    // In one binding, since each costs much to plan.
    const found = {
      value: `try_cast(${parts}.sign || ${pointed} as ${sqlType(type)})`,
      digits: `length(trim(${all}, '0'))`,
      spare: `length(rtrim(${all}, '0')) - (${point}) - ${scale}`,
    };
    const packed = Object.entries(found).map(([name, sql]) => `${name} := ${sql}`);
    return bind(`struct_pack(${packed})`, (number) => {
      const [value, digits, spare] = [`${number}.value`, `${number}.digits`, `${number}.spare`];
      const tooFine =
        type.kind === "decimal"
          ? roundedOff({ text, digits, spare, value, isJsonNumber }, type, refusal)
          : refusal("is not a whole number", OTHER_TYPE);
      return firstOf(
        [
          [`${value} is null`, outside],
          [`${digits} > 0 and ${spare} > 0`, tooFine],
        ],
        accept(value),
      );
    });
  });
}

/** SQL expressions about a number that has more places than its decimal. */
interface LongNumber {
  readonly text: string;
  /** How many significant digits it has, and how many places past the scale. */
  readonly digits: string;
  readonly spare: string;
  /** What it rounds to. */
  readonly value: string;
  readonly isJsonNumber: string;
}

/** Takes the rounded value if the type asks for that, or if a program printed a float with its noise. */
function roundedOff(
  { text, digits, spare, value, isJsonNumber }: LongNumber,
  type: DecimalShape,
  refusal: Refuser,
): Rule {
  if (type.round) return accept(value);
  const { reason, remedy } = tooManyPlaces(type);
  const [float, nearest] = ["_ss_float", "_ss_nearest"];
  const shortest = `cast(${float} as varchar)`;
  const isPrinted = `${spare} >= ${FLOAT_NOISE.text.places} and ${digits} <= ${FLOAT_NOISE.text.digits} or ${isJsonNumber} and cast(try_cast(${text} as double) as varchar) = ${text}`;
  // A float's 17 digits may be the long spelling of the decimal itself.
  const test = `${float} = ${nearest} and ${float} <> 0 or ${isFloatNoise({ float, nearest, text: shortest }, type.scale)}`;
  const isNoise = `invoke(lambda ${float}, ${nearest}: ${test}, try_cast(${text} as double), cast(cast(${value} as varchar) as double))`;
  return firstOf([[`(${isPrinted}) and ${isNoise}`, accept(value)]], refusal(reason, remedy));
}
