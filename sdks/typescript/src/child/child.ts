import { type ChildProcessByStdio, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";

import { onlyKnown, optional } from "../arguments.js";
import { describe, OncewardError } from "../errors.js";
import type { Logger } from "../telemetry.js";
import { type Duration, milliseconds, now, within } from "../time.js";
import { Config, runCommand } from "./binary.js";

/** The Onceward that the application starts if it has handlers and no `url`. */
export interface ChildSettings {
  /** The loopback port of the console and the admin API. The default is a free one. */
  port?: number;
  /** Who may sign in to the console: each name, for the audit log, with a secret of 16 characters or more. */
  operators?: Record<string, string | undefined>;
  /** How soon the calls of an application that has died are noticed. The default is 30 seconds. */
  lease?: Duration;
  /** Prefixes the keys that providers see, so that deployments can share an account at a provider. */
  namespace?: string;
}

const SHORTEST_SECRET = 16;
const START_MS = 60_000;
const STOP_MS = 5000;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;

interface Run {
  process: ChildProcessByStdio<Writable, Readable, null>;
  /** Says how it ended. */
  ended: Promise<string>;
}

/** @internal Keeps `onceward serve` running. It ends when its standard input closes, as when this process is killed. */
export class Child {
  readonly token = randomBytes(32).toString("hex");
  /** It changes at a restart, unless the port is set. */
  url = "";
  onRestart: (url: string) => void = () => undefined;
  private readonly config: Config;
  private run: Run | undefined;
  private isStopping = false;

  constructor(
    private readonly binary: string,
    databaseUrl: string,
    settings: ChildSettings,
    private readonly logger: Logger,
  ) {
    onlyKnown("child", settings, ["port", "operators", "lease", "namespace"]);
    const lease = optional(settings.lease, (duration) => `${milliseconds("child.lease", duration, 1000)}ms`);
    this.config = new Config(databaseUrl).line("migrate = false").set({ lease, namespace: settings.namespace });
    this.config.line("[admin]").set({ listen: `127.0.0.1:${settings.port ?? 0}` });
    this.config.line("[[admin.tokens]]").set({ name: "application", role: "worker", secret: this.token });
    for (const [name, secret = ""] of Object.entries(settings.operators ?? {})) {
      if (secret.trim().length < SHORTEST_SECRET) {
        throw new TypeError(`child.operators.${name} needs a secret of ${SHORTEST_SECRET} characters or more.`);
      }
      this.config.line("[[admin.tokens]]").set({ name, role: "operator", secret });
    }
  }

  /** Only this first start can fail; later ones are tried again. */
  async start(): Promise<void> {
    await runCommand(this.binary, ["check"], this.config);
    await this.launch();
    void this.supervise();
  }

  /** Lets this process end while the child runs. */
  unref(): void {
    this.run?.process.unref();
    if (this.run?.process.stdout instanceof Socket) this.run.process.stdout.unref();
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    if (!this.run) return;
    const { process, ended } = this.run;
    process.stdin.end();
    await within(STOP_MS, ended, () => "");
    process.kill("SIGKILL");
    await ended;
  }

  private launch(): Promise<void> {
    return this.config.using(async (options, env) => {
      if (this.isStopping) return;
      // It is detached, so that Ctrl-C does not stop it before the last reports. It logs straight to our standard
      // error, because a pipe would fill and stall it while the event loop is blocked.
      const command = ["serve", "--json", "--until-stdin-closes", ...options];
      const process = spawn(this.binary, command, { env, detached: true, stdio: ["pipe", "pipe", "inherit"] });
      const ended = new Promise<string>((resolve) => {
        process.on("exit", (status, signal) => resolve(`ended with ${signal ?? `status ${String(status)}`}`));
        process.on("error", (error) => resolve(`cannot be run: ${error.message}`));
      });
      process.stdin.on("error", () => undefined); // Its end is noticed above.
      this.run = { process, ended };

      const greeting = new Promise<string>((resolve) => createInterface(process.stdout).once("line", resolve));
      const listening = greeting.then((line) => JSON.parse(line) as { admin: string });
      const first = await within(START_MS, Promise.race([listening, ended]), () => "did not start in a minute");
      if (typeof first === "string") {
        process.kill("SIGKILL");
        throw new OncewardError(`Onceward ${first}. Its log is on standard error.`);
      }
      this.url = first.admin;
      this.logger.info(`Onceward runs as process ${String(process.pid)}, with its console at ${this.url}/`);
    });
  }

  private async supervise(): Promise<void> {
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      const since = now();
      const ending = await this.run?.ended;
      if (this.isStopping) return;
      if (now() - since > LONGEST_PAUSE_MS) pauseMs = FIRST_PAUSE_MS;
      this.logger.warn(`Onceward ${String(ending)}. It is started again in ${pauseMs}ms.`);
      await sleep(pauseMs, undefined, { ref: false });
      await this.launch().then(
        () => this.onRestart(this.url),
        (error: unknown) => this.logger.error(describe(error)),
      );
    }
  }
}
