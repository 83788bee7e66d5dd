import { hash } from "node:crypto";

/** For the names that we make, which must fit and must not collide. */
export const digestOf = (text: string): string => hash("sha256", text).slice(0, 24);
