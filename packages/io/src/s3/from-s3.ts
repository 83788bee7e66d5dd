import type { Reader } from "@segmentstream/core";
import { checkOptions } from "../files/check-options.js";
import { fileReader } from "../files/file-reader.js";
import type { FromFilesOptions } from "../files/options.js";
import { addressProblems, serverSuffix } from "./address.js";
import { ACCESS_OPTIONS, accessIn, checkAccess, describeAccess } from "./check-options.js";
import type { S3Options } from "./options.js";

/**
 * Reads an object, those that a glob matches, or all below an address that ends in `/`, as `fromFiles` reads files.
 * It needs the package `@aws-sdk/client-s3`.
 *
 * @example
 * s.schema({ id: t.int64().notNull() }).incremental().load(fromS3("s3://shop/orders/*.csv", { region: "eu-central-1" }));
 */
export function fromS3(address: string, options: FromFilesOptions & S3Options = {}): Reader {
  const files = checkOptions(options, "fromS3", ACCESS_OPTIONS);
  const { access, problems } = checkAccess("fromS3()", accessIn(options));
  return fileReader({
    description: describeAccess(access),
    pattern: typeof address === "string" ? address : "",
    settings: files.settings,
    problems: [...addressProblems(address, "fromS3"), ...files.problems, ...problems],
    openStore: async (context) => (await import("./read/object-store.js")).openObjectStore(access, context),
    async matcher(path) {
      const { matches } = await (await import("./read/selection.js")).selectionOf(path);
      const suffix = serverSuffix(access);
      return (place) => place.endsWith(suffix) && matches(place.slice(0, place.length - suffix.length));
    },
  });
}
