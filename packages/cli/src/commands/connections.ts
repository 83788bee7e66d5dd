import type { ConnectionStatus, Manageable, Management, SecretStatus } from "@segmentstream/connections/internal";
import { didYouMean, listNames, preview } from "@segmentstream/errors";
import type { Command } from "commander";
import { exitCodeOf, UsageError } from "../errors.js";
import { askSecret, pipedSecret } from "../input/secrets.js";
import { loadPipeline } from "../load/load-pipeline.js";
import { addStateOptions, placeOf, type StateFlags } from "../options.js";
import type { Context, Outcome } from "../outcome.js";
import { withTarget } from "../output/advice.js";
import { explain } from "../output/report.js";
import { table } from "../output/table.js";
import type { Act } from "../program.js";

interface Managed {
  readonly key: string;
  readonly assets: readonly string[];
  readonly management: Management;
}

export function defineConnections(program: Command, act: Act): void {
  const connections = addStateOptions(program.command("connections").description("set up and try credentials"));
  const onOne = (name: string, description: string) =>
    connections.command(name).description(description).argument("<key>", "the connection's key");
  act(connections.command("list", { isDefault: true }).description("show which are ready (the default)"), list);
  act(
    onOne("configure", "store secrets, typed without echo or piped to stdin").argument(
      "[secret]",
      "the name of one secret (default: each in turn)",
    ),
    configure,
  );
  act(onOne("authorize", "have a person authorize an OAuth connection in their browser"), authorize);
  act(
    connections.command("test").description("make a request with each").argument("[key]", "only this connection"),
    test,
  );
}

/** The connection of this key, or with none all of them. One that a user has written has nothing to manage. */
async function load(flags: StateFlags, context: Context, wanted?: string): Promise<Managed[]> {
  const listed = (await loadPipeline(flags, context)).listConnections(placeOf(flags));
  const { signal, terminal } = context;
  const all = listed.flatMap(({ connection, assets, stateDir }) => {
    const { key, manage } = connection as { key: string } & Partial<Manageable>;
    const log = (message: string) => terminal.say(message);
    return manage ? [{ key, assets, management: manage.call(connection, { stateDir, signal, log }) }] : [];
  });
  const found = all.filter(({ key }) => key === (wanted ?? key));
  if (wanted === undefined || found.length > 0) return found;
  const keys = all.map(({ key }) => key);
  throw new UsageError({
    code: "unknown_connection",
    message: `The pipeline has no connection ${preview(wanted)}.${didYouMean(wanted, keys)}`,
    remedy:
      keys.length > 0
        ? `Its connections are ${listNames(keys)}.`
        : "Give one to a source, a task or the pipeline with connection().",
  });
}

const NONE = ["The pipeline has no connections."];

function nextStep({ key, state }: ConnectionStatus, { target }: StateFlags): string[] {
  if (state === "ready") return [];
  return [
    withTarget(
      target,
      `Next: segmentstream connections ${state === "unauthorized" ? "authorize" : "configure"} ${key}`,
    ),
  ];
}

async function list(flags: StateFlags, context: Context): Promise<Outcome> {
  const statuses = await Promise.all(
    (await load(flags, context)).map(async ({ assets, management }) => ({ ...(await management.status()), assets })),
  );
  const shown = ({ name, variable, from, optional }: SecretStatus) =>
    from ? `${name} (${from})` : optional ? [] : `${name} (missing: ${variable})`;
  const rows = statuses.map(({ key, state, secrets, assets }) => [
    key,
    state,
    assets.join(", "),
    secrets.flatMap(shown).join(", "),
  ]);
  return {
    json: statuses,
    text: async () =>
      rows.length === 0
        ? NONE
        : [
            ...(await table(["connection", "state", "used by", "secrets"], rows)),
            ...statuses.flatMap((status) => nextStep(status, flags)),
          ],
  };
}

async function configure(flags: StateFlags, context: Context, key: string, name?: string): Promise<Outcome> {
  const [{ management }] = (await load(flags, context, key)) as [Managed];
  const chosen = chooseSecrets(await management.status(), name);
  const stored: string[] = [];
  for (const secret of chosen) {
    const question = `${key} ${secret.name}${secret.from ? " (Enter keeps it)" : ""}:`;
    const value = await (process.stdin.isTTY ? askSecret(question, context.signal) : pipedSecret(context.signal));
    if (value === "" && secret.from && process.stdin.isTTY) continue;
    await management.configure(secret.name, value);
    stored.push(secret.name);
    if (secret.from === "environment")
      context.terminal.say(`${secret.variable} is set, and is used instead of the stored value.`);
  }
  const status = await management.status();
  const said = stored.length > 0 ? `Stored ${listNames(stored)} for "${key}".` : "Nothing was changed.";
  return { json: { ...status, stored }, text: () => [said, ...nextStep(status, flags)] };
}

function chooseSecrets({ key, secrets }: ConnectionStatus, name: string | undefined): readonly SecretStatus[] {
  const names = secrets.map((secret) => secret.name);
  const chosen = secrets.filter((secret) => (name === undefined ? !secret.optional : secret.name === name));
  const usage = (message: string) =>
    new UsageError({
      code: "invalid_usage",
      subject: { connection: key },
      message,
      remedy: `Name one of ${listNames(names)}. Its value is typed at the prompt or piped to stdin, never an argument.`,
    });
  // What was given for its name may be the secret itself, so it is not shown.
  if (name !== undefined && chosen.length === 0)
    throw usage(`Connection "${key}" has no secret of that name.${didYouMean(name, names)}`);
  if (chosen.length > 1 && !process.stdin.isTTY)
    throw usage(`Connection "${key}" has several secrets, and stdin can give only one.`);
  return chosen;
}

async function authorize(flags: StateFlags, context: Context, key: string): Promise<Outcome> {
  const [{ management }] = (await load(flags, context, key)) as [Managed];
  const { notGranted, renewable } = await management.authorize((url) =>
    context.terminal.say(`Open this address in a browser on this machine, and accept:\n\n${url}\n`),
  );
  return {
    json: { key, notGranted, renewable },
    text: () => [
      `Connection "${key}" is authorized.`,
      ...(notGranted.length > 0 ? [`The provider did not grant ${listNames(notGranted)}.`] : []),
      ...(renewable ? [] : ["The provider gave no refresh token, so authorize again when this token expires."]),
    ],
  };
}

async function test(flags: StateFlags, context: Context, only?: string): Promise<Outcome> {
  const results = await Promise.all(
    (await load(flags, context, only)).map(({ key, management }) =>
      management.test().then(
        ({ requested }) => ({ key, ok: true, requested, error: null }),
        (error: unknown) => ({ key, ok: false, requested: null, error }),
      ),
    ),
  );
  const errors = results.flatMap(({ ok, error }) => (ok ? [] : [error]));
  const verdict = ({ ok, requested }: (typeof results)[number]) =>
    !ok ? "failed" : requested ? "works" : "has its credentials, but no testWith() to try them with";
  return {
    json: results.map((result) => ({ ...result, error: result.ok ? null : explain(result.error) })),
    text: () => (results.length === 0 ? NONE : results.map((result) => `${result.key}: ${verdict(result)}`)),
    errors,
    exitCode: errors.length > 0 ? exitCodeOf(errors[0]) : 0,
  };
}
