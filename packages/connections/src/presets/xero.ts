import { clientCredentials } from "../define/builder.js";
import type { ClientCredentialsConnection } from "../define/builder-types.js";
import type { PagingDefaults } from "../define/definition.js";
import { byLastId, byPage, type Paging, singlePage } from "../paging/strategies.js";
import { withDefaults } from "./common/default-params.js";
import { segmentsOf } from "./common/paging.js";

/** Xero's Accounting API, through a custom connection, with the secrets `client_id` and `client_secret`. */
export const xero = <const Key extends string>(key: Key): ClientCredentialsConnection<Key> =>
  clientCredentials(key)
    .provider("Xero")
    .api("https://api.xero.com/api.xro/2.0/")
    .tokenUrl("https://identity.xero.com/connect/token")
    .scopes(
      "accounting.contacts.read",
      "accounting.settings.read",
      "accounting.invoices.read",
      "accounting.payments.read",
      "accounting.banktransactions.read",
      "accounting.reports.profitandloss.read",
      "accounting.reports.balancesheet.read",
    )
    .readOnly()
    // Its PUT creates, so a repeat needs this as much as a POST does.
    .idempotencyHeader("Idempotency-Key")
    .rateLimit({ requests: 60, per: "1m", concurrency: 5 })
    .rewrite(withDefaults(/\/(Contacts|Invoices|TrackingCategories)\/?$/i, { includeArchived: true }))
    .paging(pagingOf);

const COUNTED =
  /^(BankTransactions|Contacts|CreditNotes|Invoices|ManualJournals|Overpayments|Payments|Prepayments|PurchaseOrders)$/i;

function strategyOf(collection: string): Paging {
  if (/^Journals$/i.test(collection)) return byLastId({ param: "offset", id: "JournalNumber" });
  if (/^(Quotes|LinkedTransactions)$/i.test(collection)) return byPage();
  if (!COUNTED.test(collection)) return singlePage({ total: "pagination.itemCount" });
  const size = { param: "pageSize", value: 1000 };
  return byPage({ size, totalPages: "pagination.pageCount", total: "pagination.itemCount" });
}

function pagingOf(path: string): PagingDefaults {
  const [collection = "", id, part] = segmentsOf(path);
  const name = part ?? collection;
  const records = { Organisation: "Organisations", History: "HistoryRecords" }[name] ?? name;
  return { records, paginate: id === undefined ? strategyOf(collection) : singlePage() };
}
