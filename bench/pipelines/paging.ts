import { apiKey, bearer, byCursor, secret } from "@segmentstream/connections";
import { pipeline } from "@segmentstream/core";
import { ORDER } from "./schemas.js";

const shop = apiKey("shop")
  .api(process.env.BENCH_URL as string)
  .header("Authorization", bearer(secret("token")))
  .paging({ records: "data", paginate: byCursor({ param: "after", next: "next" }) });

export default pipeline("paging").source("orders", (s) =>
  s
    .schema(ORDER)
    .connection(shop)
    .rows(({ connections }) => connections.shop.pages<never>("orders")),
);
