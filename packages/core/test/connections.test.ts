import { join } from "node:path";
import { expect, test } from "vitest";
import { type Connection, pipeline, type Reader, t } from "../src/index.js";
import { inMemory, stepError } from "./support.js";

type Opened = Parameters<Connection["open"]>[0];

const connectionOf = <Key extends string>(
  key: Key,
  url = "here",
  opened: Opened[] = [],
): Connection<Key, { url: string }> => ({
  key,
  describe: () => ({ url }),
  open(options) {
    opened.push(options);
    return { url };
  },
});

test("sources, readers and tasks get a client for each of their connections, and only when they run", async () => {
  const opened: Opened[] = [];
  const [crm, erp] = [connectionOf("crm", "c", opened), connectionOf("erp", "e", opened)];
  const reader: Reader = {
    describe: () => null,
    async *open({ connections }) {
      yield { data: { rows: [connections.erp as object] } };
    },
  };
  const shop = pipeline("shop")
    .target("prod")
    .source("a", (s) =>
      s
        .connection(crm)
        .schema({ url: t.string() })
        .connection(erp)
        .rows(({ connections }) => [connections.crm, connections.erp]),
    )
    .source("b", (s) => s.schema({ url: t.string() }).connection(erp).load(reader))
    .task("c", (task) => task.connection(crm).run(({ connections }) => Object.keys(connections)))
    .connection(connectionOf("spare"));
  const place = { ...inMemory(), target: "prod" };

  await shop.plan(place);
  expect(shop.describe().connections).toEqual([
    { key: "spare", assets: [], details: { url: "here" } },
    { key: "crm", assets: ["a", "c"], details: { url: "c" } },
    { key: "erp", assets: ["a", "b"], details: { url: "e" } },
  ]);
  expect(shop.describe().assets[0]?.capabilities.connections).toEqual(["crm", "erp"]);
  expect(opened).toEqual([]);

  const { steps } = await shop.run(place);
  expect([await shop.read("a", place), await shop.read("b", place), steps[2]?.output]).toEqual([
    [{ url: "c" }, { url: "e" }],
    [{ url: "e" }],
    ["crm"],
  ]);
  const stateDirs = [...opened, ...shop.listConnections(place)].map(({ stateDir }) => stateDir);
  expect(new Set(stateDirs)).toEqual(new Set([join(place.stateDir, "targets/prod")]));
});

test("a timeout aborts the attempt's clients", async () => {
  const opened: Opened[] = [];
  const slow = pipeline().task("a", (task) =>
    task
      .timeout("300ms")
      .connection(connectionOf("crm", "c", opened))
      .run(() => new Promise(() => {})),
  );
  expect((await stepError(slow.run(inMemory()))).code).toBe("timeout");
  expect(opened.map(({ signal }) => signal.aborted)).toEqual([true]);
});

test("one key is one connection, and what is no connection is not shown", () => {
  const using = (...connections: unknown[]) =>
    connections
      .reduce<ReturnType<typeof pipeline>>(
        (soFar, connection, index) =>
          soFar.task(`t${index}`, (task) => task.connection(connection as Connection).run(() => 1)),
        pipeline(),
      )
      .validate();
  expect(using(connectionOf("crm"), connectionOf("crm"))).toEqual([]);
  expect(using(connectionOf("crm"), connectionOf("crm", "there"))).toMatchObject([
    {
      code: "duplicate_connection",
      message: 'Task "t1" has a connection "crm" that differs from the one of that key in task "t0".',
    },
  ]);
  expect(using("sk_live_1")).toMatchObject([
    { code: "invalid_connection", message: expect.not.stringContaining("sk_live") },
  ]);
  const problem = { code: "invalid_connection", subject: {}, message: "No.", remedy: "Yes." };
  const broken = { ...connectionOf("crm"), problems: () => [problem] };
  expect(using(broken, broken)).toEqual([problem]);
});
