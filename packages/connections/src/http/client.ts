import { didYouMean, listNames, preview } from "@segmentstream/errors";
import { Authenticator } from "../auth/authenticator.js";
import { optionsByCaller } from "../caller.js";
import type { ConnectOptions } from "../define/builder-types.js";
import type { Definition } from "../define/definition.js";
import { pages } from "../paging/pages.js";
import { type Session, sessionOf } from "../session.js";
import { baseOf, resolvePath } from "./address.js";
import type { HttpClient, RequestOptions } from "./client-types.js";
import { misuse } from "./errors.js";
import { Sender } from "./sender.js";

/** A client with the definition's extensions. The sender, which alone can reach a secret, stays in its closures. */
export function createClient(definition: Definition, options: ConnectOptions): HttpClient {
  const optionsNow = optionsByCaller(definition, options);
  // One for each session, so that a client that serves several targets reads each one's secrets once.
  const authenticators = new WeakMap<Session, Authenticator>();
  function senderNow(): Sender {
    const completed = optionsNow();
    const session = sessionOf(definition, completed);
    const authenticator = authenticators.get(session) ?? new Authenticator(definition, session);
    authenticators.set(session, authenticator);
    return new Sender(definition, completed, session, authenticator);
  }
  let client = clientOf(
    definition,
    senderNow,
    Object.hasOwn(definition.apis, "") ? "" : (Object.keys(definition.apis)[0] as string),
  );
  for (const extend of definition.extensions) client = { ...client, ...extend(client as never) };
  return Object.freeze(client);
}

function clientOf(definition: Definition, senderNow: () => Sender, name: string): HttpClient {
  const { key, apis } = definition;
  const base = baseOf(apis[name] as string);

  function urlOf(path: string): URL {
    const url = typeof path === "string" ? resolvePath(base, path) : null;
    if (!url)
      throw misuse(key, `${senderNow().redacted(preview(path))} is not a path.`, 'Give one such as "contacts".');
    return url;
  }

  async function request<Body>(method: string, path: string, options: RequestOptions = {}) {
    const { status, headers, body } = await senderNow().send(method, urlOf(path), options);
    return { status, headers, body: body as Body };
  }

  return {
    request,
    get: async (path, options) => (await request<never>("GET", path, options)).body,
    post: async (path, options) => (await request<never>("POST", path, options)).body,
    pages: (path, options = {}) => ({
      [Symbol.asyncIterator]: () => pages(senderNow(), name, urlOf(path), options) as AsyncGenerator<never[]>,
    }),
    api(other) {
      if (Object.hasOwn(apis, other)) return clientOf(definition, senderNow, other);
      const names = Object.keys(apis).filter(Boolean);
      throw misuse(
        key,
        `It has no API ${preview(other)}.${didYouMean(other, names)}`,
        `Its named APIs are: ${listNames(names)}.`,
      );
    },
  };
}
