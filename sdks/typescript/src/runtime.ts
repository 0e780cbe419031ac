import { bundledBinary, Config, runCommand } from "./child/binary.js";
import { Child } from "./child/child.js";
import { Database } from "./database/database.js";
import { onlyValue, type OwnPool } from "./database/dialect.js";
import type { Driver } from "./database/driver.js";
import { Schema } from "./database/schema.js";
import { OncewardError } from "./errors.js";
import { KeyStore } from "./requests/key-store.js";
import type { Checked } from "./settings.js";
import type { Telemetry } from "./telemetry.js";
import { Api } from "./worker/api.js";
import type { AnyHandler } from "./worker/handler.js";
import { Worker } from "./worker/worker.js";

/** Whether the handlers are called in the background, only when a test says so, or not in this process. */
export type Mode = "background" | "manual" | "none";

/** The parts behind an `Onceward`, and the order in which they start and stop. */
export class Runtime<Tx extends object> {
  readonly database: Database<Tx>;
  readonly pool: OwnPool;
  readonly keys: KeyStore;
  readonly handlers: AnyHandler[] = [];
  /** The test helpers wrap this. */
  around: NonNullable<Telemetry["around"]>;
  /** Undefined until the start. */
  mode: Mode | undefined;
  worker: Worker | undefined;
  private readonly schema: Schema;
  private child: Child | undefined;
  private starting: Promise<void> | undefined;
  private stopping: Promise<void> | undefined;

  constructor(
    driver: Driver<Tx>,
    readonly settings: Checked,
  ) {
    const { dialect, logger, requests, telemetry } = settings;
    this.database = new Database(driver, dialect, () => this.worker?.wake());
    this.pool = dialect.connect(settings.databaseUrl, requests.poolSize);
    this.keys = new KeyStore(dialect, this.pool, requests, logger);
    this.schema = new Schema(dialect, this.pool, logger);
    this.around = telemetry.around?.bind(telemetry) ?? ((_, call) => call());
  }

  /** A start that has failed may be tried again. */
  async start(mode: Mode): Promise<void> {
    if (this.stopping) throw new OncewardError("This Onceward has been stopped.");
    this.mode ??= mode;
    this.starting ??= this.startParts().catch(async (error: unknown) => {
      await this.child?.stop();
      this.mode = this.starting = this.child = undefined;
      throw error;
    });
    await this.starting;
  }

  stop(): Promise<void> {
    return (this.stopping ??= this.stopParts());
  }

  /** Runs one of the binary's commands on the database. */
  command(...words: string[]): Promise<void> {
    return runCommand(this.binary, words, new Config(this.settings.databaseUrl));
  }

  private get binary(): string {
    return this.settings.binary ?? bundledBinary();
  }

  private async startParts(): Promise<void> {
    const { databaseUrl, dialect, logger, remote } = this.settings;
    // Otherwise effects would be written to one database, and waited for in another.
    if (onlyValue(await this.pool.run((query) => query(dialect.identitySql))) !== (await this.database.identity())) {
      throw new OncewardError("databaseUrl names another database than the one that the driver uses.");
    }
    await this.schema.require(this.settings.migrate ? () => this.command("migrate") : undefined);

    if (this.mode !== "none" && this.handlers.length > 0) {
      const node = remote ?? (this.child = new Child(this.binary, databaseUrl, this.settings.child, logger));
      await this.child?.start();
      const api = new Api(node.url, node.token);
      const worker = await Worker.create(api, this.handlers, logger, (attempt, call) => this.around(attempt, call));
      if (this.child) {
        this.child.onRestart = (url) => worker.moveTo(url);
        worker.moveTo(this.child.url);
      }
      if (this.mode === "background") worker.start();
      this.worker = worker;
    }
    this.schema.sweepEvery(this.settings.sweepEveryMs);
  }

  private async stopParts(): Promise<void> {
    await this.starting?.catch(() => undefined);
    const { worker, child } = this;
    this.worker = undefined;
    this.schema.stopSweeping();
    const [isDrained = true] = await Promise.all([
      worker?.stop(this.settings.shutdownTimeoutMs),
      this.keys.stop(this.settings.shutdownTimeoutMs),
    ]);
    // Handlers that are still at work need the child for their leases, for as long as this process lives.
    const closing = worker?.close().then(() => child?.stop());
    if (isDrained) await closing;
    else child?.unref();
    await this.pool.close();
  }
}
