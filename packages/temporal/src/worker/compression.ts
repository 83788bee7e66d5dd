import { gunzipSync, gzipSync } from "node:zlib";

interface Payload {
  readonly metadata?: Record<string, Uint8Array> | null;
  readonly data?: Uint8Array | null;
}

const FROM_BYTES = 16_384;
const MARK = "segmentstream-gzip";

/** Each execution of a workflow loads the whole plan, which would otherwise fill its history. Only workers read these. */
export const compression = {
  encode: async (payloads: Payload[]): Promise<Payload[]> =>
    payloads.map(({ metadata, data }) =>
      data && data.length >= FROM_BYTES
        ? { metadata: { ...metadata, [MARK]: Buffer.from("1") }, data: gzipSync(data) }
        : { metadata, data },
    ),
  decode: async (payloads: Payload[]): Promise<Payload[]> =>
    payloads.map((payload) => {
      const { [MARK]: isPacked, ...metadata } = payload.metadata ?? {};
      return isPacked && payload.data ? { metadata, data: gunzipSync(payload.data) } : payload;
    }),
};
