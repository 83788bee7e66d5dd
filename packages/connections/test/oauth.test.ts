import { afterEach, describe, expect, test, vi } from "vitest";
import { clientCredentials, connect, oauth2 } from "../src/index.js";
import { APPLICATION, browse, startProvider } from "./provider.js";
import { manage, runScript, scratchFolder, serve, storeOf } from "./support.js";

afterEach(() => void vi.useRealTimers());

const application = (more = {}) =>
  storeOf({ "erp/client_id": APPLICATION.client_id, "erp/client_secret": APPLICATION.client_secret, ...more });
const later = (seconds: number) => vi.setSystemTime(Date.now() + seconds * 1000);

describe("client credentials", () => {
  async function setUp(store = application()) {
    const provider = await startProvider();
    const erp = clientCredentials("erp")
      .tokenUrl(`${provider.issuer}/token`)
      .api(provider.api.origin)
      .scopes("write")
      .store(store);
    return { ...provider, erp: await connect(erp) };
  }

  test("share one token, and renew it before it expires and once on a 401", async () => {
    const { erp, api, grants, revokeLast } = await setUp();
    expect(await Promise.all([erp.get("a"), erp.get("b")])).toEqual([{ scope: "write" }, { scope: "write" }]);
    expect(grants).toHaveLength(1);
    later(570);
    await erp.get("c");
    expect([grants.length, api.received.length]).toEqual([2, 3]);
    await revokeLast();
    await erp.post("d");
    expect([grants.length, api.received.length]).toEqual([3, 5]);
  });

  test("with a wrong secret fail at once", async () => {
    const { erp, grants } = await setUp(application({ "erp/client_secret": "wrong" }));
    await expect(erp.get("a")).rejects.toMatchObject({ code: "token_refused", transient: false });
    expect(grants).toEqual(["invalid_client"]);
  });

  test("that are proved in another way share no token request", async () => {
    const tokens = await serve(() => ({ json: { access_token: "token" } }));
    const api = await serve(() => ({}));
    const erp = clientCredentials("erp").tokenUrl(tokens.origin).api(api.origin).store(application());
    for (const each of [erp, erp.clientAuth("body")]) await (await connect(each)).get("a");
    expect(tokens.received.map(({ headers }) => "authorization" in headers)).toEqual([true, false]);
  });

  test("outlast a token endpoint that is down, and give up on an API that refuses every token", async () => {
    const tokens = await serve((_, count) =>
      count === 1 ? { status: 503 } : { json: { access_token: `token-${count}`, token_type: "Bearer" } },
    );
    const api = await serve(() => ({ status: 401 }));
    const erp = await connect(
      clientCredentials("erp").tokenUrl(tokens.origin).api(api.origin).retry({ backoff: "1ms" }).store(application()),
    );
    await expect(erp.post("a")).rejects.toMatchObject({ code: "http_unauthorized" });
    expect(api.received.map(({ headers }) => headers.authorization)).toEqual(["Bearer token-2", "Bearer token-3"]);
  });
});

describe("the authorization code flow", () => {
  async function setUp() {
    const provider = await startProvider();
    const { issuer, api, redirectUri } = provider;
    const erp = oauth2("erp")
      .authorizeUrl(`${issuer}/auth`)
      .tokenUrl(`${issuer}/token`)
      .redirectUri(redirectUri)
      .api(api.origin)
      .scopes("openid");
    return { ...provider, bare: erp, erp: erp.store(application()) };
  }

  test("is needed once, and then a run outlives token after token", async () => {
    const { erp, grants, revokeLast } = await setUp();
    const client = await connect(erp);
    await expect(client.get("a")).rejects.toMatchObject({
      code: "authorization_required",
      remedy: "Run: segmentstream connections authorize erp",
    });
    expect(await manage(erp).authorize(browse)).toEqual({ notGranted: [], renewable: true });
    expect(await client.get("a")).toEqual({ scope: "openid" });
    later(570);
    await client.get("a");
    await revokeLast();
    await client.get("a");
    expect(grants).toEqual(["authorization_code", "refresh_token", "refresh_token"]);
  });

  test("turns away an answer with another state, and goes on waiting", async () => {
    const { erp, redirectUri, grants } = await setUp();
    await manage(erp).authorize(async (url) => {
      expect((await fetch(`${redirectUri}?code=forged&state=other`)).status).toBe(400);
      await browse(url);
    });
    expect(grants).toEqual(["authorization_code"]);
  });

  test("says so when the person declines", async () => {
    const { erp } = await setUp();
    await expect(manage(erp).authorize((url) => browse(url, { declines: true }))).rejects.toMatchObject({
      code: "authorization_failed",
    });
    expect((await manage(erp).status()).state).toBe("unauthorized");
  });

  test("is needed again for wider scopes, and when the refresh token has died", async () => {
    const { erp } = await setUp();
    await manage(erp).authorize(browse);
    const wider = erp.scopes("openid", "write");
    await expect((await connect(wider)).get("a")).rejects.toThrow('new scopes "write"');
    await manage(wider).authorize(browse);
    expect(await (await connect(wider)).get("a")).toEqual({ scope: "openid write" });
    expect((await manage(erp).status()).state).toBe("ready");
    later(2 * 86_400);
    await expect((await connect(erp)).get("a")).rejects.toMatchObject({
      code: "authorization_required",
      transient: false,
    });
  });

  test("two processes that race for one single-use refresh token spend it once", async () => {
    const { bare, issuer, api, grants, pace, revokeLast } = await setUp();
    const stateDir = scratchFolder();
    const management = manage(bare, { stateDir });
    for (const [name, value] of Object.entries(APPLICATION)) await management.configure(name, value);
    await management.authorize(browse);
    await (await connect(bare, { stateDir })).get("a");
    await revokeLast();
    pace.tokenMs = 1000;

    const script = `const erp = oauth2("erp").authorizeUrl("${issuer}/auth").tokenUrl("${issuer}/token").api("${api.origin}");
      console.log(JSON.stringify(await (await connect(erp)).get("a")));`;
    const race = () => runScript(script, { SEGMENTSTREAM_STATE_DIR: stateDir });
    expect(await Promise.all([race(), race()])).toEqual([{ scope: "openid" }, { scope: "openid" }]);
    expect(grants).toEqual(["authorization_code", "refresh_token"]);

    pace.tokenMs = 0;
    await revokeLast();
    expect(await race()).toEqual({ scope: "openid" });
  });
});
