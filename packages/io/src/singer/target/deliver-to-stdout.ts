import type { Delivery, DestinationContext } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/errors";
import { stdoutKeeper } from "@segmentstream/runtime/internal";
import { untilAborted } from "@segmentstream/warehouse";
import pLimit from "p-limit";
import { spooledDelivery } from "../../programs/spooled-delivery.js";
import { writeMessages } from "./write-messages.js";

/** Steps that wrote at once would cut into each other's lines. */
const turn = pLimit(1);

export function deliverToStdout(stream: string | undefined, context: DestinationContext): Delivery {
  const write = stdoutKeeper()?.lend() ?? ((chunk, done) => process.stdout.write(chunk, done));

  async function send(chunk: Buffer): Promise<void> {
    const cause = await untilAborted(
      new Promise<Error | null | undefined>((done) => write(chunk, done)),
      context.signal,
    );
    if (!cause) return;
    // The stream reports it a second time, which would end the process.
    process.stdout.once("error", () => {});
    throw new PipelineError({
      code: "output_failed",
      message: `The messages could not all be written to stdout: ${cause.message}`,
      remedy: "Check the program that reads them, or the free disk space, and run it again.",
      cause,
    });
  }

  return spooledDelivery(async (data, folder) => {
    const messages = await writeMessages(data, folder, stream, context);
    return () =>
      turn(async () => {
        // Whole lines, so that a step which is stopped leaves no half of one before the next step's.
        let rest: Buffer[] = [];
        for await (const chunk of messages) {
          context.signal.throwIfAborted();
          const end = chunk.lastIndexOf("\n") + 1;
          if (end > 0) await send(Buffer.concat([...rest, chunk.subarray(0, end)]));
          rest = [...(end > 0 ? [] : rest), chunk.subarray(end)];
        }
      });
  });
}
