import { eventSchema, eventStream, t, writeKey } from "@segmentstream/events";

export const pageView = eventSchema("page_view")
  .version(1)
  .fields({ visitor: t.string(), at: t.timestamp(), page: t.struct({ path: t.string(), referrer: t.string() }) });

export const signIn = eventSchema("sign_in")
  .version(1)
  .fields({ visitor: t.string(), at: t.timestamp(), user_id: t.string() });

export const website = eventStream("website").auth(writeKey()).retentionDays(400).schemas(pageView, signIn);

export const streams = [website];
