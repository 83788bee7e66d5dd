/** With no choices, it matches nothing. */
export const anyOf = (choices: readonly string[]): string => (choices.length > 0 ? `(?:${choices.join("|")})` : "(?!)");
