import { t } from "@segmentstream/core";
import { expect, it } from "vitest";
import { type FromFilesOptions, fromFiles } from "../../src/files.js";

const schema = { id: t.int32() };
const problemsOf = (options: unknown, path: unknown = "a.csv") =>
  fromFiles(path as string, options as FromFilesOptions).problems?.({
    schema,
    daily: false,
    each: undefined,
    params: [],
  } as never);

it.each<[object, string]>([
  [{ delimeter: ";" }, 'Did you mean "delimiter"?'],
  [{ delimiter: "||" }, "delimiter"],
  [{ thousands: ",", decimal: "," }, "both"],
  [{ encoding: "ansi" }, "encoding"],
  [{ nulls: "NULL" }, "nulls"],
  [{ records: "data." }, "records"],
  [{ columns: { idd: "x" } }, 'Did you mean "id"?'],
  [{ timezone: "Berlin" }, 'Did you mean "Europe/Berlin"?'],
  [{ timezone: "Europe/Berln" }, 'Did you mean "Europe/Berlin"?'],
  [{ timezone: "+01:00" }, "timezone"],
  [{ dateFormat: "DD/MM/YYYY" }, "no year"],
  [{ dateFormat: "%d/%M/%Y" }, "no month"],
  [{ dateFormat: "%d/%m/%%Y" }, "no year"],
  [{ dateFormat: "%Y%m%d%Q" }, "%Q is not"],
  [{ dateFormat: "%Y%m%d%z" }, "no zone"],
  [{ dateFormat: "%Y %j %-d" }, "day twice"],
  [{ dateFormat: "%x %y" }, "year twice"],
  [{ timestampFormat: "%d/%m/%Y %H:%m" }, "month twice, as %m and %m (%m is the month, and %M the minute)"],
  [{ timestampFormat: "%d %b %Y %H:%m" }, "month twice"],
  [{ timestampFormat: "%d/%m/%Y %H:%M:%M" }, "minute twice"],
  [{ timestampFormat: "%d/%m/%Y %I %T" }, "hour twice"],
])("reports the options %j", (options, words) => {
  const subject = { option: Object.keys(options)[0] };
  expect(problemsOf(options)).toMatchObject([
    { code: "invalid_option", subject, message: expect.stringContaining(words) },
  ]);
});

it.each<FromFilesOptions>([
  { timestampFormat: "%a, %-d %b %Y %I:%M:%S.%f %p %z", timezone: "Asia/Kolkata" },
  { timestampFormat: "%c", dateFormat: "%Y-%j 100%%", timezone: "UTC" },
])("accepts the options %j", (options) => expect(problemsOf(options)).toEqual([]));

it("reports every problem, still describes itself, and throws the first when opened", async () => {
  const options = { delimeter: ";", timezone: 1n, columns: { idd: "x" } };
  expect(problemsOf(options, 7)?.map(({ subject }) => subject.option)).toEqual([
    "path",
    "delimeter",
    "timezone",
    "columns",
  ]);
  expect(problemsOf(null)).toMatchObject([{ subject: { option: "options" } }]);

  const reader = fromFiles("absent.csv", options as never);
  expect(reader.describe()).toEqual({ kind: "files", path: "absent.csv", columns: { idd: "x" } });
  const pieces = reader.open({ schema } as never)[Symbol.asyncIterator]();
  await expect(pieces.next()).rejects.toMatchObject({ code: "invalid_option", subject: { option: "delimeter" } });
});
