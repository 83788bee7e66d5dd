import { pipeline, t } from "@segmentstream/core";
import { fromFiles, toFiles } from "@segmentstream/io/files";
import { fromS3, toS3 } from "@segmentstream/io/s3";

// To read one bucket and send the paid invoices to another, set these in the environment or in a .env file:
//   INVOICES_FROM=s3://inbox/invoices/*.csv
//   INVOICES_TO=s3://books/paid.jsonl
// The AWS SDK finds the credentials. For a store other than Amazon's, set S3_ENDPOINT too.
const { INVOICES_FROM, INVOICES_TO, S3_ENDPOINT } = process.env;
const store = { endpoint: S3_ENDPOINT || undefined };
const inOrder = { sortBy: ["invoice_no"] } as const;

const inbox = INVOICES_FROM ? fromS3(INVOICES_FROM, store) : fromFiles("data/invoices.csv");
const books = INVOICES_TO ? toS3(INVOICES_TO, { ...store, ...inOrder }) : toFiles("out/paid.jsonl", inOrder);

const invoice = {
  invoice_no: t.string().notNull(),
  customer: t.string().notNull(),
  issued_on: t.date().notNull(),
  net: t.decimal(12, 2).notNull(),
  tax_rate: t.decimal(3, 2).notNull(),
  paid: t.boolean(),
};

/**
 * Adds tax to invoices, and writes the paid and the unpaid ones to out/. In data/invoices.csv:
 * - 0004 has a date with two meanings, 0006 has no amount and 0008 is cut short. They go to out/rejects.csv.
 * - 0009 does not say whether it is paid, so it counts as unpaid.
 * - A spreadsheet would run the customer of 0005 as a formula, so the export marks it as text.
 */
export default pipeline("invoices")
  .source("received", (s) =>
    s
      .schema(invoice)
      .deadLetters({ max: 10, to: toFiles("out/rejects.csv") })
      .load(inbox),
  )
  .model("invoices", (m) =>
    m
      .from("received")
      .schema({ ...invoice, gross: t.decimal(12, 2).notNull() })
      .sql("select *, round(net * (1 + tax_rate), 2) as gross from received"),
  )
  .export("by_payment", (e) =>
    e
      .from("invoices")
      .primaryKey("invoice_no")
      .route((eb) => eb("paid", "=", true), books)
      .otherwise(toFiles("out/unpaid.csv", { sortBy: [{ column: "gross", descending: true }] })),
  );
