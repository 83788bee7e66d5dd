export { secret, secretRef } from "@segmentstream/schema";
export type { Command, Environment, Setting } from "./programs/options.js";
export { fromSinger } from "./singer/from-singer.js";
export type {
  SingerConfig,
  SingerOptions,
  TapContext,
  TapOptions,
  TargetContext,
  TargetOptions,
} from "./singer/options.js";
export { toSinger } from "./singer/to-singer.js";
