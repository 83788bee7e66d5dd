import { createHash } from "node:crypto";
import { PipelineError, type Problem } from "@segmentstream/errors";
import { Redactor } from "@segmentstream/errors/internal";
import { isSecret, variableOf } from "@segmentstream/runtime/internal";
import type { Secret } from "@segmentstream/schema";
import { isSafeToSend } from "./http/address.js";
import { exchange, Fault } from "./http/transport.js";
import { Secrets } from "./secrets/secrets.js";
import { defaultStore } from "./session.js";

/** What `secret()` is filed under. */
const KEY = "webhook";
const LIMITS = { timeoutMs: 10_000, maxBytes: 2 ** 20 };
const A_URL = "an https:// address, or an http:// one on this machine, with no user or password in it";

/** A channel for a pipeline's `notify` and `heartbeat`. */
export interface Webhook {
  readonly name: string;
  problems(): readonly Problem[];
  prepare(context: { readonly stateDir: string }): Promise<void>;
  send(
    alert: { readonly text: string },
    context: { readonly stateDir: string; readonly signal: AbortSignal },
  ): Promise<void>;
}

function parsed(text: unknown): URL | undefined {
  const url = typeof text === "string" && URL.canParse(text) ? new URL(text) : undefined;
  return url && isSafeToSend(url) && !url.username && !url.password ? url : undefined;
}

/** These three are all that Slack decodes, and without them no text can mention or link. */
const forSlack = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/**
 * Posts each alert as JSON, whose `text` Slack shows as it is. The path of the address is never shown, since it is the key.
 *
 * @example
 * pipeline("shop").notify(webhook(secret("slack"))); // SEGMENTSTREAM_WEBHOOK_SLACK
 */
export function webhook(url: string | Secret): Webhook {
  const variable = isSecret(url) && variableOf(url.owner ?? KEY, url.name);
  // Two webhooks on one host must be told apart.
  const digest = () => createHash("sha256").update(String(url)).digest("hex").slice(0, 6);
  const name = `The webhook ${variable || `at ${parsed(url)?.host ?? "no address"} (${digest()})`}`;
  const unusable = (code: string, message: string) =>
    new PipelineError({
      code,
      message,
      remedy: `${variable ? `Set ${variable} to` : "Give"} ${A_URL}.`,
      transient: true,
    });

  async function addressIn(stateDir: string): Promise<URL> {
    const secrets = new Secrets(KEY, defaultStore({ stateDir }), new Redactor());
    const text = isSecret(url) ? await secrets.find(url, "password") : url;
    if (text === undefined) throw unusable("missing_secret", "Its secret has no value.");
    const address = parsed(text);
    if (!address) throw unusable("invalid_secret", "Its address cannot be used.");
    return address;
  }

  return {
    name,
    problems: () =>
      variable || parsed(url) ? [] : [unusable("invalid_option", "The address of webhook() cannot be used.").toJSON()],
    prepare: async ({ stateDir }) => void (await addressIn(stateDir)),
    async send(alert, { stateDir, signal }) {
      const body = JSON.stringify({ ...alert, text: forSlack(alert.text), mrkdwn: false });
      const request = {
        method: "POST",
        url: await addressIn(stateDir),
        headers: { "content-type": "application/json" },
        body,
      };
      const failure = (message: string, transient: boolean) =>
        new PipelineError({ code: "channel_failed", message, remedy: "Check its address.", transient });
      const { status } = await exchange(request, { ...LIMITS, signal }).catch((error: unknown) => {
        throw error instanceof Fault ? failure(`It could not be reached: ${error.message}.`, true) : error;
      });
      // Only these can be about one alert.
      if (status < 200 || status > 299) throw failure(`It answered ${status}.`, ![400, 413, 422].includes(status));
    },
  };
}
