import type { ApiKeyConnection } from "../define/builder-types.js";
import type { PagingDefaults } from "../define/definition.js";
import { byCursor, byLastId, byOffset, singlePage } from "../paging/strategies.js";
import { bearerApi } from "./common/base.js";
import { withDefaults } from "./common/default-params.js";
import { segmentsOf } from "./common/paging.js";

/** Mercury, with an API token, its `secret-token:` prefix included, as the secret `token`. */
export const mercury = <const Key extends string>(key: Key): ApiKeyConnection<Key> =>
  bearerApi(key, "Mercury", "https://api.mercury.com/api/v1/")
    // Without a start, an account's transactions are those of the last 30 days.
    .rewrite(withDefaults(/\/account\/[^/]+\/transactions\/?$/, { start: "2000-01-01" }))
    .paging(pagingOf)
    .testWith("accounts?limit=1");

/** The lists whose array is not named after the path, or whose records have no `id`. */
const IRREGULAR: Readonly<Record<string, { records?: string; id?: string }>> = {
  treasury: { records: "accounts" },
  "request-send-money": { records: "requests", id: "requestId" },
  users: { id: "userId" },
};

function pagingOf(path: string): PagingDefaults {
  const size = { param: "limit", value: 1000 };
  const segments = segmentsOf(path);
  const [owner, name] = [segments[0], segments.at(-1)];
  if (name === "transactions" && owner === "treasury")
    return { records: name, paginate: byCursor({ param: "cursor", next: "cursor", size, absentOnLastPage: true }) };
  if (name === "transactions" && owner === "account") return { records: name, paginate: byOffset({ size }) };
  if (name === "credit") return { records: "accounts", paginate: singlePage() };
  if (name === "safes") return { paginate: singlePage() };
  if (name === "attachments" && owner === "ar") return { records: name, paginate: singlePage() };
  const { records = name, id } = IRREGULAR[name ?? ""] ?? {};
  return { records, paginate: byLastId({ param: "start_after", id, size }) };
}
