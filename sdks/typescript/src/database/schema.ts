import { describe, OncewardError } from "../errors.js";
import type { Logger } from "../telemetry.js";
import { after } from "../time.js";
import { type Dialect, isTrue, type OwnPool } from "./dialect.js";

/** Onceward's schema in the application's database. Its SQL is in the binary. */
export class Schema {
  private sweeper: NodeJS.Timeout | undefined;

  constructor(
    private readonly dialect: Dialect,
    private readonly pool: OwnPool,
    private readonly logger: Logger,
  ) {}

  /** A schema that is current is only read, so that takes neither the binary nor the owner's rights. */
  async require(migrate: (() => Promise<void>) | undefined): Promise<void> {
    const needed = this.dialect.schemaVersion;
    if (migrate && (await this.version()) < needed) await migrate();
    const version = await this.version();
    if (version < needed) {
      throw new OncewardError(
        `Onceward's schema is ${version === 0 ? "missing" : `version ${version}`}, and this library needs version ` +
          `${needed}. Run \`npx onceward migrate\`, or apply the SQL that it prints with --print.`,
      );
    }
  }

  /** Removes what has expired, since there may be no server to do it. Correctness does not depend on it. */
  sweepEvery(ms: number, firstMs = ms): void {
    const timer = after(firstMs, () => {
      void this.sweep().then((hasMore) => {
        if (this.sweeper === timer) this.sweepEvery(ms, hasMore ? 0 : ms);
      });
    });
    this.sweeper = timer.unref();
  }

  stopSweeping(): void {
    clearTimeout(this.sweeper);
    this.sweeper = undefined;
  }

  private async sweep(): Promise<boolean> {
    try {
      return isTrue(await this.pool.run((query) => this.dialect.call(query, "sweep", [])));
    } catch (error) {
      this.logger.warn(`Sweeping failed, and will be tried again: ${describe(error)}`);
      return false;
    }
  }

  /** Migrations only add, so a later version will do, unless it says that this library is too old to read it. */
  private async version(): Promise<number> {
    const { hasSchemaSql, prefix, schemaVersion } = this.dialect;
    const [row = []] = await this.pool.run(async (query) => {
      const hasSchema = (await query(hasSchemaSql)).length > 0;
      return hasSchema ? query(`SELECT max(version), max(oldest_reader) FROM ${prefix}migrations`) : [];
    });
    const [version = 0, oldestReader = 0] = row.map(Number);
    if (oldestReader > schemaVersion) {
      throw new OncewardError(
        `Onceward's schema is version ${version}, which this library is too old for. Upgrade it.`,
      );
    }
    return version;
  }
}
