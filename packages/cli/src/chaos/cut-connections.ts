import { Socket } from "node:net";
import type { Fault } from "./faults.js";

const COMMIT = "commit\0";

/**
 * Has this process cut its own connections to a port, as a network would: the server gets the message, and its answer
 * never arrives. The fault's count begins once `isDue`. Nothing is asked of the server, so nobody else can be cut off.
 */
export function cutConnections(
  port: number,
  { at, all }: Extract<Fault, { kind: "connection" }>,
  { isDue, onCut }: { isDue(): boolean; onCut(): void },
): void {
  const { write } = Socket.prototype;
  const sockets = new Set<Socket>();
  let messages = 0;
  Socket.prototype.write = function (this: Socket, ...args: [Buffer]) {
    const written = write.apply(this, args);
    if (this.remotePort !== port) return written;
    sockets.add(this);
    if (!isDue() || !(at === "commit" ? args[0].includes(COMMIT) : messages++ === at)) return written;
    Socket.prototype.write = write;
    onCut();
    process.nextTick(() => {
      for (const socket of all ? sockets : [this]) socket.destroy();
    });
    return written;
  } as typeof write;
}
