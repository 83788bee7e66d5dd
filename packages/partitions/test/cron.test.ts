import { expect, test } from "vitest";
import { daily } from "../src/index.js";
import { cronTicks } from "../src/internal.js";

function ticks(expression: string, zone: string, after: string, count: number): string[] {
  const next = cronTicks(expression, zone);
  let at = Date.parse(after);
  return Array.from({ length: count }, () => {
    at = next(at);
    return new Date(at).toISOString().slice(5, 16);
  });
}

test.each([
  "Asia/Kolkata",
  "Asia/Kathmandu",
  "America/Santiago",
  "America/Havana",
  "Asia/Beirut",
  "Australia/Lord_Howe",
  "Pacific/Apia",
])("midnight's ticks do not miss the day boundary in %s", (zone) => {
  const [days, next] = [daily("2011-01-01").timezone(zone), cronTicks("0 0 * * *", zone)];
  for (const key of days.range("2011-01-01", "2012-01-10")) {
    const { start, end } = days.window(key);
    expect(next(+start), key).toBe(+end);
  }
});

test("a tick in a skipped hour runs once, when the clock jumps", () => {
  expect(ticks("30 2 * * *", "America/New_York", "2024-03-09T00:00Z", 3)).toEqual([
    "03-09T07:30",
    "03-10T07:00",
    "03-11T06:30",
  ]);
  expect(ticks("0 * * * *", "America/New_York", "2024-03-10T05:30Z", 3)).toEqual([
    "03-10T06:00",
    "03-10T07:00",
    "03-10T08:00",
  ]);
});

test("a tick in a repeated hour runs once, the first time", () => {
  expect(ticks("30 1 * * *", "America/New_York", "2024-11-02T12:00Z", 2)).toEqual(["11-03T05:30", "11-04T06:30"]);
  expect(ticks("30 1 * * *", "America/New_York", "2024-11-03T06:10Z", 1)).toEqual(["11-04T06:30"]);
});

test("names, lists and rare days work as in cron", () => {
  expect(ticks(" 15 9 * * MON-FRI ", "UTC", "2024-03-01T09:15Z", 2)).toEqual(["03-04T09:15", "03-05T09:15"]);
  expect(ticks("0 0 13 * 5", "UTC", "2024-03-09T00:00Z", 2)).toEqual(["03-13T00:00", "03-15T00:00"]);
  expect(new Date(cronTicks("0 0 29 2 *", "UTC")(Date.UTC(2024, 2))).toISOString()).toBe("2028-02-29T00:00:00.000Z");
  expect(ticks("@monthly", "UTC", "2024-03-01T00:00Z", 1)).toEqual(["04-01T00:00"]);
});

test.each([
  ["* * * * *", "more than once an hour"],
  ["0,59 3 1 1 *", "more than once an hour"],
  ["0 0 3 * * *", "five fields"],
  ["2024-03-01T00:00:00", "five fields"],
  [undefined, "five fields"],
  ["0 24 * * *", "not a cron expression: "],
  ["@reboot", "not a cron expression: "],
  ["0 0 31 2 *", "never comes"],
])("%s is refused", (expression, message) => {
  expect(() => cronTicks(expression as string, "UTC")).toThrow(message);
});
