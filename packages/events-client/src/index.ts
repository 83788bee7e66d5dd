export { type EventBody, type EventsClient, type EventsClientOptions, eventsClient, type Receipt } from "./client.js";
export { SendError } from "./send-error.js";
