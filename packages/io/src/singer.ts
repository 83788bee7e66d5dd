export { secret, secretRef } from "@segmentstream/schema";
export { fromSinger } from "./singer/from-singer.js";
export type { FromSingerOptions, SingerConfig, ToSingerOptions } from "./singer/options.js";
export { toSinger } from "./singer/to-singer.js";
