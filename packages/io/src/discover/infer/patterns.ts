/** Matches just this text. */
export const literalPattern = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** With no choices, it matches nothing. */
export const anyOf = (choices: readonly string[]): string => (choices.length > 0 ? `(?:${choices.join("|")})` : "(?!)");
