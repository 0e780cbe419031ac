// A page of another origin calls an API through the gateway.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import { Harness } from "./harness.mjs";

const harness = new Harness();
/** @type {import("node:http").Server[]} */
const servers = [];
const origins = { shop: "", stranger: "" };
const BLOCKED = "blocked";

/** @param {import("node:http").RequestListener} listener */
async function serve(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  servers.push(server);
  await once(server, "listening");
  return `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
}

/**
 * Allows the shop's origin and no other.
 * @type {import("node:http").RequestListener}
 */
function api(request, response) {
  if (request.headers.origin === origins.shop) {
    response.setHeader("Access-Control-Allow-Origin", origins.shop);
    response.setHeader("Access-Control-Allow-Credentials", "true");
    response.setHeader("Access-Control-Allow-Headers", "idempotency-key, authorization, x-auth-token");
  }
  if (request.method === "OPTIONS") return void response.writeHead(204).end();
  if (request.url === "/lost") return void request.socket.destroy();
  if (request.url === "/private") response.removeHeader("Access-Control-Allow-Origin");
  if (request.url !== "/slow") response.writeHead(201).end("{}");
}

before(async () => {
  origins.shop = await serve((_, response) => response.end("shop"));
  origins.stranger = await serve((_, response) => response.end("stranger"));
  const upstream = await serve(api);
  await harness.start(
    () => `
[gateway]
listen = "127.0.0.1:0"
upstream = "${upstream}"
routes = [
  { path = "/signed", caller = { jwt = { secret = "a-secret-for-tests" } } },
  { path = "/form", key = { param = "key" } },
]

[admin]
listen = "127.0.0.1:0"

[intake]
listen = "127.0.0.1:0"

[consumers.orders]
verify = "none"
event_id = "{{ event.id }}"
ledger = [{ type = "point", account = "a", amount = "1" }]
`,
  );
});

after(async () => {
  await harness.stop();
  for (const server of servers) server.close().closeAllConnections();
});

/**
 * Opens a page at this origin. The result posts from it, and gives what the page could read.
 * @param {string} origin
 */
async function pageAt(origin) {
  const { page } = await harness.tab();
  await page.goto(origin);
  /** @type {(url: string, headers?: Record<string, string>, body?: string) => Promise<string>} */
  return (url, headers = {}, body = "") =>
    page.evaluate(
      async ({ url, headers, body, blocked }) => {
        const response = await fetch(url, { method: "POST", credentials: "include", headers, body }).catch(() => null);
        if (!response) return blocked;
        const { code } = /** @type {{ code?: string }} */ (await response.json());
        return [response.status, code, response.headers.get("Retry-After")].filter(Boolean).join(" ");
      },
      { url: new URL(url, harness.urls.gateway).href, headers, body, blocked: BLOCKED },
    );
}

/** @param {string} value */
const key = (value) => ({ "Idempotency-Key": value });

test("a page that the API allows reads the gateway's own problems", async () => {
  const post = await pageAt(origins.shop);
  assert.equal(await post("/orders", key("a")), "201");
  assert.equal(await post("/orders", key("a")), "201");
  assert.equal(await post("/orders", key("a"), "changed"), "422 key_reused");
  assert.equal(await post("/orders", { ...key("a"), "X-Auth-Token": "bob" }), "409 credential_changed");
  assert.equal(await post("/signed", { ...key("b"), Authorization: "Bearer expired" }), "401 caller_missing");
  assert.equal(await post("/lost", key("c")), "502 outcome_unknown");
  const copies = [post("/slow", key("d")), post("/slow", key("d"))].map((copy) => copy.catch(() => "closed"));
  assert.equal(await Promise.race(copies), "409 in_flight 1");
});

test("a replay is no more readable than the first answer", async () => {
  const post = await pageAt(origins.shop);
  assert.deepEqual([await post("/private", key("e")), await post("/private", key("e"))], [BLOCKED, BLOCKED]);
  assert.equal(await post("/private", key("e"), "changed"), "422 key_reused");
});

test("another page reads nothing, even where no preflight stops its request", async () => {
  const post = await pageAt(origins.stranger);
  assert.equal(await post("/orders", key("a"), "changed"), BLOCKED);
  for (const body of ["first", "first", "changed"]) assert.equal(await post("/form?key=f", {}, body), BLOCKED);
  const direct = await fetch(`${harness.urls.gateway}/form?key=f`, { method: "POST", body: "changed" });
  assert.equal(direct.status, 422);
});

test("the intake and the admin API allow no origin", async () => {
  for (const url of [`${harness.urls.intake}/events/orders`, `${harness.urls.admin}/v1/effects`]) {
    const response = await fetch(url, { method: "POST", headers: { ...key("g"), Origin: origins.shop }, body: "{" });
    assert.equal(response.headers.get("Access-Control-Allow-Origin"), null);
  }
});
