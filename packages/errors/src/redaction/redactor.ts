import { type KnownSecret, REDACTED, rememberSecret, spellingsOf, withoutSecrets } from "./known-secrets.js";
import { isToken, type SecretRole } from "./token-rule.js";

/** How many values of a secret that rotates are kept. */
const MOST_VALUES = 8;

/** Knows the secrets that one connection or program has used. It tells the whole process of them too. */
export class Redactor {
  #secrets: KnownSecret[] = [];

  /** `label` names the secret in a message. With no `role`, its form alone says whether it is a token. */
  learn(value: string, label: string, role: SecretRole | undefined): void {
    if (value === "") return;
    const fresh = { value, label, isToken: isToken(value, role) };
    const known = this.#secrets.find((each) => each.value === value);
    const secret = known && (known.isToken || !fresh.isToken) ? known : fresh;
    const outdated = this.#secrets.filter((each) => each.label === label && each !== known).slice(0, 1 - MOST_VALUES);
    this.#secrets = [...this.#secrets.filter((each) => each !== known && !outdated.includes(each)), secret];
    rememberSecret(secret);
  }

  /** For errors and logs. */
  message(text: string): string {
    return withoutSecrets(text, this.#secrets);
  }

  /** Whether the text is one of its tokens, and no more. */
  isToken(text: string): boolean {
    return (
      withoutSecrets(
        text,
        this.#secrets.filter((secret) => secret.isToken),
      ) === REDACTED
    );
  }

  /**
   * Looks through what the caller's code is about to get, so that rows are searched only for a token that may be in them.
   * Undefined stands for content that cannot be looked through.
   */
  watch(text: string | undefined): void {
    for (const secret of this.#secrets)
      if (secret.isToken && (text === undefined || spellingsOf(secret).isIn(text))) rememberSecret(secret, true);
  }
}
