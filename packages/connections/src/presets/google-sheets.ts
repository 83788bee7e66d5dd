import type { OAuth2Connection } from "../define/builder-types.js";
import type { PagingDefaults } from "../define/definition.js";
import { singlePage } from "../paging/strategies.js";
import { googleApi } from "./common/base.js";
import { withDefaults } from "./common/default-params.js";

/** Google Sheets, by OAuth. `pages("spreadsheets/ID/values/RANGE")` gives a range's rows. */
export const googleSheets = <const Key extends string>(key: Key): OAuth2Connection<Key> =>
  googleApi(key, "Google Sheets", "https://sheets.googleapis.com/v4/")
    .scopes("https://www.googleapis.com/auth/spreadsheets.readonly")
    .reads({
      post: [
        "spreadsheets/*:getByDataFilter",
        "spreadsheets/*/values:batchGetByDataFilter",
        "spreadsheets/*/developerMetadata:search",
      ],
    })
    .rateLimit({ requests: 60, per: "1m" })
    // What a cell displays may be rounded. A date that is not displayed is only a count of days.
    .rewrite(
      withDefaults(/\/values(\/[^/]+|:batchGet)$/, {
        valueRenderOption: "UNFORMATTED_VALUE",
        dateTimeRenderOption: "FORMATTED_STRING",
      }),
    )
    .paging(pagingOf);

function pagingOf(path: string): PagingDefaults | undefined {
  const [, mark] = /^spreadsheets\/[^/]+\/values(\/|:batchGet)/.exec(path) ?? [];
  if (mark === undefined) return undefined;
  return { records: mark === "/" ? "values" : "valueRanges", absentWhenEmpty: true, paginate: singlePage() };
}
