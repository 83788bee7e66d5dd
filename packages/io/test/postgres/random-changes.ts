/** The same numbers below `limit` for the same seed. */
export function dice(seed: number): (limit: number) => number {
  let state = seed >>> 0;
  return (limit) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
}

/** Few, so that keys are taken again. */
const KEYS = 120;

/** Values of `big` are kept out of line, so an update that does not change one does not send it. */
export const CREATE_TABLE = `create table a (id int primary key, n int, big text); alter table a alter big set storage external`;

export const bigText = (seed: string | number): string => `repeat(md5((${seed})::text), 80)`;

function statement(roll: ReturnType<typeof dice>): string {
  const [id, other, n, kind] = [roll(KEYS), roll(KEYS), roll(1_000_000), roll(200)];
  const move = (from: number, to: number) =>
    `update a set id = ${to} where id = ${from} and not exists (select from a where id = ${to})`;
  const fill = (count: number) =>
    `insert into a select id % ${KEYS}, ${n}, ${bigText(`id + ${n}`)} from generate_series(${id}, ${id + count}) as id on conflict do nothing`;
  if (kind < 1) return `truncate a; ${fill(60)}`;
  if (kind < 5) return `update a set n = n + 1; ${move(id, other)}; ${move(roll(KEYS), id)}`;
  if (kind < 15) return `savepoint s; delete from a where id < ${id}; rollback to s`;
  if (kind < 45) return fill(1);
  if (kind < 75) return `delete from a where id = ${id}`;
  if (kind < 90) return `update a set big = ${roll(4) ? bigText(n) : "null"} where id = ${id}`;
  if (kind < 140) return `${move(id, other)}; ${move(roll(KEYS), id)}`;
  return `update a set n = ${n} where id = ${id}`;
}

/** One transaction of inserts, updates, key changes, deletes and truncates. A few are rolled back. */
export const randomTransaction = (roll: ReturnType<typeof dice>): string =>
  `begin; ${Array.from({ length: 1 + roll(4) }, () => statement(roll)).join("; ")}; ${roll(10) ? "commit" : "rollback"}`;
