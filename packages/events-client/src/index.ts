export { type ClientOptions, type EventBody, type EventsClient, eventsClient, type Receipt } from "./client.js";
export { SendError } from "./send-error.js";
