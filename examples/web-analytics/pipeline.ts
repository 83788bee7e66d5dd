import { pipeline, t } from "@segmentstream/core";
import { resolveIdentities } from "@segmentstream/identity";
import { pageView, signIn, website } from "./events/events.js";

const pageViews = website.view(pageView);
const signIns = website.view(signIn);

const VISIT_GAP_MINUTES = 30;

/** From a website's events to visits, and from visitors to people. demo.ts sends it some made-up traffic. */
export default pipeline("web_analytics")
  .external("page_views", (e) => e.table(pageViews.table).schema(pageViews.schema))
  .external("sign_ins", (e) => e.table(signIns.table).schema(signIns.schema))
  .model("hits", (m) =>
    m
      .description("Valid page views. A browser's clock may be missing, and then the collector's counts.")
      .from("page_views")
      .schema({ id: t.string().notNull(), visitor: t.string(), seen_at: t.timestamp().notNull(), path: t.string() })
      .query((db, { fn }) =>
        db
          .selectFrom("page_views")
          .where("_ss_validation_status", "=", "valid")
          .where("visitor", "is not", null)
          .select((eb) => [
            "_ss_event_id as id",
            "visitor",
            eb.fn.coalesce("at", "_ss_received_at").as("seen_at"),
            fn.field(eb.ref("page"), "path", t.string()).as("path"),
          ]),
      ),
  )
  .model("visits", (m) =>
    m
      .description(`A visitor's page views with no gap of more than ${VISIT_GAP_MINUTES} minutes.`)
      .from("hits")
      .schema({
        visitor: t.string().notNull(),
        visit: t.int64().notNull(),
        started_at: t.timestamp(),
        landing_path: t.string(),
        pages: t.int64(),
      })
      .sql(`
        with marked as (
          select *, case when seen_at - lag(seen_at) over (partition by visitor order by seen_at, id)
            <= interval '${VISIT_GAP_MINUTES} minutes' then 0 else 1 end as starts
          from hits
        ), numbered as (
          select *, sum(starts) over (partition by visitor order by seen_at, id) as visit from marked
        )
        select visitor, visit, min(seen_at) as started_at, max(case when starts = 1 then path end) as landing_path, count(*) as pages
        from numbered group by visitor, visit`),
  )
  .model("observations", (m) =>
    m
      .from("visits", "sign_ins")
      .schema({ visitor: t.string().notNull(), key: t.string(), value: t.string(), seen_at: t.timestamp().notNull() })
      .sql(`
        select visitor, 'user_id' as key, user_id as value, coalesce("at", _ss_received_at) as seen_at from sign_ins where visitor is not null
        union all select visitor, 'user_id', null, started_at from visits`),
  )
  .model("persons", (m) =>
    m
      .fromAll("observations")
      .schema({ visitor: t.string().notNull(), person: t.string().notNull(), fallback: t.string() })
      .query((db, context) =>
        resolveIdentities(db, context, {
          observations: "observations",
          visitor: "visitor",
          key: "key",
          value: "value",
          time: "seen_at",
          keys: { user_id: { kind: "deterministic", exclusive: true } },
        }),
      ),
  )
  .model("people", (m) =>
    m
      .tier("gold")
      .from("visits", "persons")
      .schema({ person: t.string().notNull(), devices: t.int64(), visits: t.int64(), pages: t.int64() })
      .query((db) =>
        db
          .selectFrom("visits")
          .innerJoin("persons", "persons.visitor", "visits.visitor")
          .select((eb) => [
            "person",
            eb.fn.count("visits.visitor").distinct().as("devices"),
            eb.fn.countAll().as("visits"),
            eb.fn.sum("pages").as("pages"),
          ])
          .groupBy("person"),
      ),
  )
  .check("one_row_a_visit", (c) => c.on("visits").unique("visitor", "visit"));
