/** A position in the write-ahead log, from Postgres's spelling, such as `16/B374D848`. */
export function lsnOf(text: unknown): bigint {
  const [high, low] = String(text).split("/");
  return (BigInt(`0x${high}`) << 32n) + BigInt(`0x${low}`);
}

export const lsnText = (lsn: bigint): string =>
  `${(lsn >> 32n).toString(16)}/${BigInt.asUintN(32, lsn).toString(16)}`.toUpperCase();
