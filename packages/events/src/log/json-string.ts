/** A text as JSON. Most ids and names need no escape, and a call of JSON.stringify costs more than finding that out. */
export const jsonString = (text: string): string => (/^[\w.:-]*$/.test(text) ? `"${text}"` : JSON.stringify(text));
