import { isSecret } from "@segmentstream/runtime/internal";
import type { Secret } from "@segmentstream/schema";

/** A header's or a parameter's value: plain text, a secret, or secrets in a scheme. */
export type Credential =
  | string
  | Secret
  | { readonly kind: "prefixed"; readonly prefix: string; readonly secret: Secret }
  | { readonly kind: "basic"; readonly user: string | Secret; readonly password: string | Secret };

/** Text and then a secret, as in `prefixed("Token ", secret("token"))`. */
export const prefixed = (prefix: string, secret: Secret): Credential =>
  Object.freeze({ kind: "prefixed", prefix, secret });

/** `Bearer` and a token, for the `Authorization` header. */
export const bearer = (token: Secret): Credential => prefixed("Bearer ", token);

/** HTTP's basic scheme, for the `Authorization` header. */
export const basic = (user: string | Secret, password: string | Secret = ""): Credential =>
  Object.freeze({ kind: "basic", user, password });

/** Whatever stands where a credential has secrets, or may have. */
export function partsOf(credential: Credential): unknown[] {
  if (typeof credential !== "object" || credential === null || isSecret(credential)) return [credential];
  return credential.kind === "basic" ? [credential.user, credential.password] : [credential.secret];
}
