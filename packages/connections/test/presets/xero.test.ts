import { expect, test } from "vitest";
import { xero } from "../../src/index.js";
import { all } from "../support.js";
import { against, interrupted, type Provider, queryOf, rows, TOKEN, withBearer } from "./provider.js";

const secrets = { client_id: "app", client_secret: "appsecret" };
const invoices = rows(2100);
const journals = Array.from({ length: 150 }, (_, index) => ({ JournalNumber: 2 * index + 7 }));

const accounting = withBearer((request) => {
  if (request.headers.accept !== "application/json") return { text: "<Response/>" };
  const query = queryOf(request);
  const [page, pageSize] = [Number(query.page ?? 1), Math.min(Number(query.pageSize ?? 100), 1000)];
  const Invoices = invoices.slice((page - 1) * pageSize, page * pageSize);
  const pagination = { page, pageSize, pageCount: Math.ceil(invoices.length / pageSize), itemCount: invoices.length };
  const json = {
    Invoices: { Invoices, pagination },
    "Invoices/r1": { Invoices: rows(1) },
    Quotes: { Quotes: rows(150).slice((page - 1) * 100, page * 100) },
    Journals: { Journals: journals.filter((each) => each.JournalNumber > Number(query.offset ?? 0)).slice(0, 100) },
    Contacts: { Contacts: rows(query.includeArchived === "true" ? 3 : 2), pagination: { pageCount: 1 } },
    TrackingCategories: { TrackingCategories: rows(query.includeArchived === "true" ? 3 : 2) },
    Accounts: { Accounts: rows(1200) },
    Organisation: { Organisations: rows(1) },
  }[request.url.pathname.replace("/api.xro/2.0/", "")];
  return json ? { json } : { status: 404 };
});

const api: Provider = (request) => {
  if (request.url.pathname !== "/connect/token") return accounting(request);
  const isKnown = request.headers.authorization === `Basic ${btoa("app:appsecret")}`;
  return isKnown && new URLSearchParams(request.body).get("grant_type") === "client_credentials"
    ? { json: { access_token: TOKEN, expires_in: 1800, token_type: "Bearer" } }
    : { status: 400, json: { error: "invalid_client" } };
};

test.each([
  ["Invoices", invoices],
  ["Invoices/r1", rows(1)],
  ["Quotes", rows(150)],
  ["Journals", journals],
  ["Contacts", rows(3)],
  ["Contacts?includeArchived=false", rows(2)],
  ["TrackingCategories", rows(3)],
  ["Accounts", rows(1200)],
  ["Organisation", rows(1)],
])("%s pages to its end through throttling", async (path, expected) => {
  const limit = { status: 429, headers: { "retry-after": "0", "x-rate-limit-problem": "minute" } };
  const { client } = await against(xero("books"), interrupted(api, limit), secrets);
  expect(await all(client.pages(path))).toEqual(expected);
});

test("it asks for no retired broad scope, and for only those that it is narrowed to", async () => {
  const scopesOf = async (connection: ReturnType<typeof xero>) => {
    const { manage, received } = await against(connection, api, secrets);
    await manage.test();
    return new URLSearchParams(received[0]?.body).get("scope");
  };
  const usual = await scopesOf(xero("books"));
  expect(usual).toContain("accounting.invoices.read");
  expect(usual).not.toMatch(/accounting\.(transactions|reports\.read)/);
  expect(await scopesOf(xero("books").scopes("accounting.contacts.read"))).toBe("accounting.contacts.read");
});

test("a collection that turns out to be paged is not taken for whole", async () => {
  const paged = { json: { Items: rows(100), pagination: { pageCount: 2, itemCount: 150 } } };
  const { client } = await against(xero("books"), interrupted(api, paged), secrets);
  await expect(all(client.pages("Items"))).rejects.toThrow("the API counts 150");
});
