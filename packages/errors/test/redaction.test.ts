import { inspect } from "node:util";
import fc from "fast-check";
import { afterEach, describe, expect, test } from "vitest";
import { messageOf, PipelineError, preview, redact } from "../src/index.js";
import { echoedTokenIn, Redactor, roleOfName } from "../src/internal.js";
import { isToken } from "../src/redaction/token-rule.js";

afterEach(() => void Reflect.deleteProperty(globalThis, Symbol.for("segmentstream.knownSecrets")));

function knowing(value: string, name = "token"): Redactor {
  const redactor = new Redactor();
  redactor.learn(value, name, roleOfName(name));
  return redactor;
}

const NAMED: Record<string, string> = { "/": "sol", "&": "amp", "<": "lt", '"': "quot", "+": "plus", é: "eacute" };
const hex = (code: number, width: number) => code.toString(16).padStart(width, "0");
const percent = (character: string) => [...Buffer.from(character)].map((byte) => `%${hex(byte, 2)}`).join("");
const ESCAPES: ((character: string) => string)[] = [
  (character) => character,
  percent,
  (character) => percent(character).toUpperCase(),
  (character) => (character === " " ? "+" : character),
  (character) => `&#${character.codePointAt(0)};`,
  (character) => `&#x${hex(character.codePointAt(0) as number, 4).toUpperCase()};`,
  (character) => (NAMED[character] ? `&${NAMED[character]};` : character),
  (character) => (character === "/" ? "\\/" : JSON.stringify(character).slice(1, -1)),
  (character) => character.replace(/./gs, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`),
];

describe("a secret is found", () => {
  const characters = fc.constantFrom(...'aZ259unx;#/&<"+ %\\=é😀\n');
  const spelt = fc.array(fc.tuple(characters, fc.constantFrom(...ESCAPES)), { minLength: 16, maxLength: 70 });

  test("in any mix of escapes, also inside JSON, and the text around it stays", () => {
    fc.assert(
      fc.property(spelt, (parts) => {
        const redactor = knowing(`k${parts.map(([character]) => character).join("")}k`);
        const text = `(k${parts.map(([character, spell]) => spell(character)).join("")}k)`;
        expect(redactor.message(`${text} and ${text}`)).toBe("(REDACTED) and (REDACTED)");
        expect(redactor.message(JSON.stringify(text))).toBe('"(REDACTED)"');
      }),
      { seed: 1, numRuns: 60, endOnFailure: true },
    );
  });

  test("however long it is, and where it overlaps another", () => {
    const long = Array.from({ length: 3000 }, (_, index) => index.toString(36)).join("/");
    expect(knowing(long).message(`a ${encodeURIComponent(long)} b`)).toBe("a REDACTED b");
    knowing("0123456789abcdefgh");
    knowing("efghijklmnopqrstuv");
    expect(redact("0123456789abcdefghijklmnopqrstuv")).toBe("REDACTED");
  });

  test.each(["\\", "%25", "&amp;", "a"])("after a long run of %s, in good time", (filler) => {
    const value = `${filler.repeat(8)}0123456789`;
    const body = filler.repeat(2e5 / filler.length);
    expect(knowing(value).message(`${body} ${value}`) === `${body} REDACTED`).toBe(true);
  });

  test("when it is cut short, but another token with its beginning stays", () => {
    knowing("sk_live_0123456789abcdef");
    expect(redact('sk_live_01234… "sk_live_0123456789ab" sk_live_01234...')).toBe('REDACTED… "REDACTED" REDACTED...');
    expect(redact("sk_live_0123456789zzzzzz sk_live_")).toBe("sk_live_0123456789zzzzzz sk_live_");
  });

  test("only as a word of its own, if it is short or word-like", () => {
    knowing("ann@example.com", "user");
    knowing("post", "password");
    knowing("7", "account_id");
    expect(redact("joann@example.com posted 7 rows")).toBe("joann@example.com posted 7 rows");
    expect(redact("ann%40example.com:post pw%3Dpost\\npost")).toBe("REDACTED:REDACTED pw%3DREDACTED\\nREDACTED");
  });
});

test.each([
  ["token", "k3y5ecret1", true],
  ["token", "abcdefghijklmnop", true],
  ["apiKey", "test-token", true],
  ["client_secret", "123456789012345", true],
  ["session_id", "a8Fk29dLq0", true],
  ["db_password", "x7!Lq0$wz", true],
  ["crm", "a8Fk29dLq0", true],
  ["token", "k3y5e", false],
  ["token", "production", false],
  ["token", "12345678", false],
  ["password", "postgres", false],
  ["password", "Administrator", false],
  ["password", "open sesame", false],
  ["user", "a8Fk29dLq0", false],
  ["account_id", "acct_1A2b3C4d5E6f7G8h", false],
  ["access_key_id", "AKIA0A1B2C3D4E5F6G7H", false],
  ["publishable_key", "pk_live_1A2b3C4d5E6f", false],
  ["who", "a1b2c3d4@example.com", false],
  ["crm", "analytics_2024", false],
  ["crm", "3f2b8c1e-9a4d-4e7b-8c21-5d6e7f8a9b0c", false],
])("the secret %s with the value %s is a token: %s", (name, value, expected) => {
  expect(isToken(value, roleOfName(name))).toBe(expected);
});

test("rows are searched for a token only once an answer has held it, and never for a name", () => {
  const [token, user] = [knowing("k3y5ecret1"), knowing("annabel-0123", "user")];
  for (const redactor of [token, user]) redactor.watch("annabel-0123");
  expect(echoedTokenIn("k3y5ecret1 annabel-0123")).toBeUndefined();
  token.watch("k3y%35ecret1");
  expect(echoedTokenIn("/botk3y5ecret1")?.label).toBe("token");
});

test("a secret that rotates does not push out one that does not", () => {
  const redactor = knowing("k3y5ecret1");
  for (let count = 0; count < 600; count++) redactor.learn(`rotated-${count}`, "OAuth", "token");
  expect(redactor.message("k3y5ecret1 rotated-599")).toBe("REDACTED REDACTED");
});

describe("no part of a secret is left", () => {
  const TOKEN = "CANARY/0123456789/CANARY";

  test("in a preview, wherever it is cut", () => {
    knowing(TOKEN);
    for (let length = 50; length < 85; length++) {
      const text = "x".repeat(length) + TOKEN;
      expect([preview(text), preview({ text }), messageOf([text])].join()).not.toMatch(/xC|CAN/);
    }
  });

  test("in an error, whose cause keeps its class and its other fields", () => {
    knowing(TOKEN);
    knowing("orders", "password");
    const details = {
      url: new URL(`http://a/?k=${TOKEN}`),
      [TOKEN]: [new Map([[1, TOKEN]])],
      body: Buffer.from(TOKEN),
    };
    const cause = Object.assign(new TypeError(TOKEN, { cause: new DOMException(TOKEN) }), { details, status: 400 });
    Object.assign(details, { cause });
    const subject = { asset: "orders", file: TOKEN };
    const error = new PipelineError({ code: "x", message: TOKEN, remedy: TOKEN, subject, cause });
    expect(inspect(error, { depth: null })).not.toMatch(/CANARY|43 41 4e/);
    expect(error.cause).toBeInstanceOf(TypeError);
    expect(error).toMatchObject({ subject: { asset: "orders" }, cause: { message: "REDACTED", status: 400 } });
    expect(cause.message).toBe(TOKEN);
  });

  test("but a cause that holds none is the very one that was thrown", () => {
    knowing(TOKEN);
    const cause = new Error("No.");
    expect(new PipelineError({ code: "x", message: "", remedy: "", cause }).cause).toBe(cause);
  });
});
