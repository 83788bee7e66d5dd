export type { Monitoring } from "./http/monitoring.js";
export { type Studio, type StudioOptions, startStudio } from "./studio.js";
