// Starts a collector and sends it made-up traffic over HTTP. For real traffic, run: segmentstream serve --collector-port 8080
import { type EventOf, manageStreams, startCollector } from "@segmentstream/events";
import { eventsClient } from "@segmentstream/events-client";
import { streams, type website } from "./events/events.js";
import analytics from "./pipeline.js";

type WebsiteEvent = EventOf<typeof website>;

const at = (time: string) => `2024-03-01T${time}:00Z`;

const view = (visitor: string, time: string, path: string): WebsiteEvent => ({
  event_id: `${visitor} ${time}`,
  event_type: "page_view",
  schema_version: 1,
  payload: { visitor, at: at(time), page: { path } },
});

const signIn = (visitor: string, time: string, user_id: string): WebsiteEvent => ({
  event_id: `${visitor} ${time} sign-in`,
  event_type: "sign_in",
  schema_version: 1,
  payload: { visitor, at: at(time), user_id },
});

const traffic = [
  view("phone-1", "08:00", "/"),
  view("phone-1", "08:10", "/shoes"),
  // A retry, which the view counts once.
  view("phone-1", "08:10", "/shoes"),
  signIn("phone-1", "08:11", "user-1"),
  view("phone-1", "12:00", "/basket"),
  view("laptop-1", "19:00", "/basket"),
  signIn("laptop-1", "19:01", "user-1"),
  view("laptop-1", "19:30", "/thanks"),
  view("tablet-2", "10:00", "/"),
  // Kept and flagged: there is no such time.
  view("tablet-2", "25:00", "/hats"),
];

const place = { streams, ...analytics.locate() };
const writeKey = await manageStreams(place).rotateKey("website");
const collector = await startCollector(place);
const events = eventsClient<WebsiteEvent>({ endpoint: `${await collector.listen(0)}/v1/streams/website`, writeKey });
for (const event of traffic) {
  const { event_id, validation } = await events.send(event);
  for (const { path, message } of validation.errors) console.log(`Event "${event_id}" is flagged. ${path}: ${message}`);
}
await collector.close();
console.log(`Sent ${traffic.length} events.`);
