import type { RowStream } from "@segmentstream/warehouse";

/** The same rows, each shown to `see` before it is given. If that throws, they end with its error. */
export function watchRows(rows: RowStream, see: (row: unknown) => void): RowStream {
  function seeItem(item: unknown): void {
    if (!Array.isArray(item)) see(item);
    else for (const row of item) see(row);
  }
  if (Array.isArray(rows)) {
    for (const item of rows) seeItem(item);
    return rows;
  }
  // Not generators, which would cost several calls or promises for each row.
  if (!(Symbol.asyncIterator in rows)) {
    return {
      [Symbol.iterator](): Iterator<object> {
        const given = rows[Symbol.iterator]();
        const stop = () => given.return?.() ?? { done: true as const, value: undefined };
        function next() {
          const result = given.next();
          try {
            if (!result.done) seeItem(result.value);
            return result;
          } catch (error) {
            stop();
            throw error;
          }
        }
        return { next, return: stop };
      },
    };
  }
  return {
    [Symbol.asyncIterator](): AsyncIterator<object> {
      const given = rows[Symbol.asyncIterator]();
      const stop = async () => (await given.return?.()) ?? { done: true as const, value: undefined };
      function seen(result: IteratorResult<object>) {
        try {
          if (!result.done) seeItem(result.value);
          return result;
        } catch (error) {
          const fail = () => Promise.reject(error);
          return stop().then(fail, fail);
        }
      }
      return { next: () => Promise.resolve(given.next()).then(seen), return: stop };
    },
  };
}
