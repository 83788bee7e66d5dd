export { type EventsClient, eventsClient } from "./client.js";
export type { EventBody } from "./event-body.js";
export type { EventsClientOptions } from "./options.js";
export type { Receipt } from "./post.js";
export { SendError } from "./send-error.js";
