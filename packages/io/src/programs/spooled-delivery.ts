import type { Delivery, Outgoing } from "@segmentstream/core";
import { WorkFolder } from "./work-folder.js";

/** A delivery whose `prepare` keeps the rows in a temporary folder, and gives the function that sends them. */
export function spooledDelivery(
  prepare: (data: Outgoing, folder: WorkFolder) => Promise<() => Promise<void>>,
): Delivery {
  let folder: WorkFolder | undefined;
  let prepared: ReturnType<typeof prepare> | undefined;
  return {
    async write(data) {
      folder = new WorkFolder();
      prepared = prepare(data, folder);
      await prepared;
    },
    async commit() {
      await (await prepared)?.();
      folder?.remove();
    },
    async abort() {
      await prepared?.catch(() => {});
      folder?.remove();
    },
  };
}
