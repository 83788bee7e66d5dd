import type { Server, Socket } from "node:net";

/** Cuts off the clients that have stopped reading their replies, for whom Node has no timeout. */
export function cutOffStalledClients(server: Server, timeoutMs: number): void {
  /** How far each had got at the last look, if replies were waiting for it. */
  const waiting = new Map<Socket, number | undefined>();
  server.on("connection", (socket) => {
    waiting.set(socket, undefined);
    socket.on("close", () => waiting.delete(socket));
  });
  const looks = setInterval(() => {
    for (const [socket, before] of waiting) {
      const sent = socket.writableLength > 0 ? socket.bytesWritten - socket.writableLength : undefined;
      if (sent !== undefined && sent === before) socket.destroy();
      else waiting.set(socket, sent);
    }
  }, timeoutMs).unref();
  server.on("close", () => clearInterval(looks));
}
