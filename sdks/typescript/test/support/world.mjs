// Applications, the sandbox and other processes that a test starts, and ends with itself.

import { spawn } from "node:child_process";
import { once } from "node:events";
import net from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { Onceward } from "onceward";

import { BINARY } from "./database.mjs";
import { DRIVERS, PLAIN } from "./drivers.mjs";

const PATIENCE_MS = 45_000;

process.env.ONCEWARD_LOG ??= "error";

/** An Onceward over one driver, with all that DRIVERS gives, and its `log`. */
export function newApp(url, { driver = PLAIN, poolSize, ...settings } = {}) {
  const app = DRIVERS[driver](url, poolSize);
  const log = [];
  const keep = (line) => log.push(line);
  const logger = { info: keep, warn: keep, error: keep };
  const ow = new Onceward({ driver: app.driver, databaseUrl: url, binary: BINARY, logger, ...settings });
  return {
    ...app,
    ow,
    log,
    write: async (tx, id) => app.run(tx, `INSERT INTO writes VALUES ('${id}')`),
    close: () => ow.stop().finally(app.close),
  };
}

/** Runs a check until it stops throwing. */
export async function eventually(check) {
  for (const giveUpAt = Date.now() + PATIENCE_MS; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > giveUpAt) throw error;
    }
  }
}

export function signal() {
  let give;
  return Object.assign(new Promise((resolve) => (give = resolve)), { give });
}

export async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Starts a program, and waits for the first line that holds `greets`. */
export async function startProcess(program, words, { greets = "", ...options } = {}) {
  const child = spawn(program, words, { ...options, stdio: ["pipe", "pipe", "inherit"] });
  const [exit, greeted] = [once(child, "exit"), signal()];
  createInterface(child.stdout).on("line", (line) => line.includes(greets) && greeted.give(line));
  const ended = exit.then(() => Promise.reject(new Error(`${program} ${words.join(" ")} ended before it was ready`)));
  return { greeting: await Promise.race([greeted, ended]), kill: (signal = "SIGKILL") => (child.kill(signal), exit) };
}

export async function startSandbox() {
  const ports = ["--listen", "--shop", "--smtp"].flatMap((option) => [option, "127.0.0.1:0"]);
  const { greeting, kill } = await startProcess(BINARY, ["sandbox", "--json", ...ports]);
  const url = JSON.parse(greeting).provider;
  const list = async (what) => (await fetch(`${url}/_sandbox/${what}`)).json();
  return {
    url,
    kill,
    list,
    async fault(fault) {
      const body = JSON.stringify({ service: "provider", ...fault });
      const answer = await fetch(`${url}/_sandbox/faults`, { method: "POST", body });
      if (!answer.ok) throw new Error(await answer.text());
    },
    acts: async (text) => (await list("journal")).filter((act) => `${act.path} ${act.body}`.includes(text)),
    calls: async (key) => (await list("calls")).filter((call) => call.key === key).map((call) => call.result),
  };
}

/** A way to the database that can be cut, or can lose the answer to a statement. */
export async function startRelay(url) {
  const { hostname, port } = new URL(url);
  const sockets = new Set();
  const relay = { isDown: false, loseAnswerTo: undefined, cut: () => sockets.forEach((socket) => socket.destroy()) };
  const server = net.createServer((client) => {
    if (relay.isDown) return client.destroy();
    const database = net.connect(Number(port), hostname);
    let isLosing = false;
    for (const [socket, other] of [
      [client, database],
      [database, client],
    ]) {
      sockets.add(socket.on("error", () => {}).on("close", () => (sockets.delete(socket), other.destroy())));
    }
    client.on("data", (bytes) => {
      if (relay.loseAnswerTo?.test(bytes.toString("latin1"))) [isLosing, relay.loseAnswerTo] = [true, undefined];
      database.write(bytes);
    });
    database.on("data", (bytes) => (isLosing ? client.destroy() : client.write(bytes)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  relay.url = Object.assign(new URL(url), { hostname: "127.0.0.1", port: server.address().port }).href;
  relay.close = () => (server.close(), relay.cut());
  return relay;
}
