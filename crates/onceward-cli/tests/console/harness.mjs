// Runs the sandbox, a server and Chromium for the console's tests, all on loopback.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

/** @import { Readable } from "node:stream" */

export const OPERATOR = "operator-secret-for-tests";
export const VIEWER = "viewer-secret-for-tests";
const PATIENCE_MS = 45_000;
/** Of the gateway, and of the provider that has no keys. */
export const TIMEOUT_MS = 3000;

/** @param {string} provider */
export const config = (provider) => `
[admin]
listen = "127.0.0.1:0"
tokens = [
  { name = "on-call", role = "operator", secret = "${OPERATOR}" },
  { name = "support", role = "viewer", secret = "${VIEWER}" },
]

[intake]
listen = "127.0.0.1:0"

[gateway]
listen = "127.0.0.1:0"
upstream = "SHOP"
timeout = "${TIMEOUT_MS}ms"

[consumers.orders]
prefix = ""
verify = "none"
event_id = "{{ event.id }}"
ledger = [{ type = "point", account = "{{ event.member }}", amount = "{{ event.points }}" }]
effects = [{ type = "receipt" }]

[providers.keyed]
url = "${provider}"
key = { header = "Idempotency-Key" }
key_ttl = "24h"

# Acts on every call that it gets, so a duplicate shows in the journal.
[providers.keyless]
url = "${provider}/bare"
timeout = "${TIMEOUT_MS}ms"
circuit = { failures = 0 }

[effects.receipt]
provider = "keyed"
path = "/receipts"

[effects.sms]
provider = "keyless"
path = "/sms"

[effects.letter]
provider = "keyless"
path = "/letters"

[effects.parcel]
provider = "keyless"
path = "/parcels"

# The sandbox's shop copies "order" into its answer.
[providers.echo]
url = "SHOP"

[effects.echo]
provider = "echo"
path = "/charges"
`;

/**
 * Polls until the check gives something true.
 * @param {string} what
 * @param {() => Promise<unknown>} check
 */
export async function until(what, check) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await check())) {
    assert.ok(Date.now() < deadline, `gave up waiting for ${what}`);
    await sleep(50);
  }
}

export class Harness {
  /** @type {(() => Promise<unknown>)[]} */
  #cleanups = [];
  /** @type {import("playwright-core").Browser | undefined} */
  #browser;
  #configFile = "";
  /** @type {import("node:child_process").ChildProcessByStdio<null, Readable, Readable> | undefined} */
  #server;
  /** @type {Record<string, string>} */
  urls = {};

  /** @param {(provider: string) => string} [configure] */
  async start(configure = config) {
    const folder = await mkdtemp(join(tmpdir(), "onceward-console-"));
    this.#cleanups.push(() => rm(folder, { recursive: true, force: true }));
    const any = "127.0.0.1:0";
    const sandbox = await this.#run(folder, ["sandbox", "--listen", any, "--shop", any, "--smtp", any]);
    this.#configFile = join(folder, "onceward.toml");
    await writeFile(this.#configFile, configure(sandbox.provider).replaceAll("SHOP", sandbox.shop).replaceAll("SMTP", sandbox.smtp));
    this.urls = { ...sandbox, ...(await this.#run(folder, ["serve"])) };

    const executablePath = (process.env.PATH ?? "").split(delimiter).map((path) => join(path, "chromium")).find(existsSync);
    assert.ok(executablePath, "chromium is not on PATH");
    const offline = ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
    const browser = await chromium.launch({ executablePath, args: offline });
    this.#cleanups.push(() => browser.close());
    this.#browser = browser;
  }

  /**
   * Edits the config, and waits until the server has loaded it.
   * @param {(text: string) => string} edit
   */
  async reconfigure(edit) {
    assert.ok(this.#server);
    await writeFile(this.#configFile, edit(await readFile(this.#configFile, "utf8")));
    let log = "";
    this.#server.stderr.on("data", (text) => (log += text));
    this.#server.kill("SIGHUP");
    await until("the reload", async () => log.includes("reloaded"));
  }

  async stop() {
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup();
  }

  /**
   * Starts the binary, and returns the addresses that it prints.
   * @param {string} cwd
   * @param {string[]} args
   */
  async #run(cwd, args) {
    assert.ok(process.env.ONCEWARD, "set ONCEWARD to the binary's absolute path");
    const child = spawn(process.env.ONCEWARD, [...args, "--json"], { cwd, stdio: ["ignore", "pipe", "pipe"] });
    if (args[0] === "serve") this.#server = child;
    let log = "";
    child.stderr.on("data", (text) => (log += text));
    const closed = once(child, "close");
    this.#cleanups.push(() => (child.kill("SIGKILL"), closed));
    const died = closed.then(() => assert.fail(`onceward ${args[0]} exited: ${log}`));
    const [line] = await Promise.race([once(createInterface(child.stdout), "line"), died]);
    return JSON.parse(line);
  }

  /**
   * Runs a command on the server's config, and returns its exit status.
   * @param {...string} args
   */
  async command(...args) {
    const [status] = await once(spawn(process.env.ONCEWARD ?? "", args, { cwd: dirname(this.#configFile), stdio: "ignore" }), "close");
    return status;
  }

  /** Starts the demo, and returns the link that it prints. */
  async demoLink() {
    const child = spawn(process.env.ONCEWARD ?? "", ["demo"], { stdio: ["ignore", "pipe", "inherit"] });
    const closed = once(child, "close");
    this.#cleanups.push(() => (child.kill(), closed));
    for await (const line of createInterface(child.stdout)) {
      if (line.includes("#token=")) return line.trim();
    }
    assert.fail("the demo printed no link");
  }

  /**
   * A tab in a fresh profile. Uncaught errors and breaches of the content policy land in `errors`.
   * @param {import("playwright-core").BrowserContextOptions} [options]
   */
  async tab(options) {
    assert.ok(this.#browser);
    const page = await this.#browser.newPage(options);
    page.setDefaultTimeout(PATIENCE_MS);
    /** @type {string[]} */
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.text().includes("Content Security Policy") && errors.push(message.text()));

    const assets = process.env.ONCEWARD_CONSOLE_ASSETS;
    if (assets) {
      await page.route(
        ({ pathname }) => pathname === "/" || pathname.startsWith("/assets/"),
        (route) => route.fulfill({ path: join(assets, basename(new URL(route.request().url()).pathname) || "index.html") }),
      );
    }
    return { page, errors };
  }

  /**
   * Calls the admin API as the operator.
   * @param {string} path
   * @param {object | string} [body]
   */
  api(path, body) {
    return call(`${this.urls.admin}/v1/${path}`, body, { Authorization: `Bearer ${OPERATOR}` });
  }

  /** @param {object} fault */
  fault(fault) {
    return call(`${this.urls.provider}/_sandbox/faults`, { service: "provider", ...fault });
  }

  /**
   * What the sandbox really did, of the calls with this text in their body.
   * @param {string} text
   */
  async journal(text) {
    /** @type {{ key: string | null, body: unknown }[]} */
    const entries = await call(`${this.urls.provider}/_sandbox/journal`);
    return entries.filter(({ body }) => JSON.stringify(body).includes(text));
  }

  /**
   * @param {string} key
   * @param {string} state
   */
  reaches(key, state) {
    return until(`${key} to be ${state}`, async () => (await this.api(`effects/${encodeURIComponent(key)}`)).state === state);
  }
}

/**
 * A GET, or with a body a POST, that must succeed.
 * @param {string} url
 * @param {object | string} [body]
 * @param {Record<string, string>} [headers]
 */
export async function call(url, body, headers) {
  const response = await fetch(url, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...headers },
    body: typeof body === "object" ? JSON.stringify(body) : body,
  });
  const text = await response.text();
  assert.ok(response.ok, `${url}: ${response.status} ${text}`);
  return text && JSON.parse(text);
}
