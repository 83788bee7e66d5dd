import { expect, test } from "vitest";
import { bigqueryError, faultOf, isContention } from "../../src/adapters/bigquery/errors.js";

const NO_BILLING = "Billing has not been enabled for this project. DML queries are not allowed in the free tier.";
const FULL_QUEUE = "Too many DML statements outstanding against table acme:bronze.log, limit is 20.";

test.each([
  { reason: "billingNotEnabled", message: NO_BILLING },
  { reason: "invalidQuery", message: `Query error: ${NO_BILLING} at [2:1]` },
])("the sandbox's refusal as $reason says to link a billing account", (fault) => {
  expect(bigqueryError(fault)).toMatchObject({
    code: "access_denied",
    transient: false,
    remedy: expect.stringContaining("billing account"),
  });
});

test.each([429, 408])("HTTP %i with no errors array may pass", (code) => {
  const fault = faultOf(Object.assign(new Error("Slow down"), { code }));
  expect(bigqueryError(fault)).toMatchObject({ code: "warehouse_failed", transient: true });
});

test.each([400, 401, 403])("HTTP %i with no errors array is a failure to sign in", (code) => {
  const fault = faultOf(Object.assign(new Error("invalid_grant"), { code }));
  expect(bigqueryError(fault)).toMatchObject({ code: "access_denied", transient: false });
});

test.each([
  { reason: "resourcesExceeded", message: `Resources exceeded during query execution: ${FULL_QUEUE}` },
  { reason: "invalidQuery", message: `Query error: Resources exceeded during query execution: ${FULL_QUEUE} at [3:1]` },
  { reason: "invalidQuery", message: FULL_QUEUE },
])("a full queue of DML as $reason is waited for like a conflict", (fault) => {
  expect([bigqueryError(fault).transient, isContention(fault)]).toEqual([true, true]);
});

test("a query that is too large is not tried again", () => {
  const fault = { reason: "resourcesExceeded", message: "Resources exceeded during query execution: Out of memory." };
  expect(bigqueryError(fault)).toMatchObject({ code: "query_failed", transient: false });
});
