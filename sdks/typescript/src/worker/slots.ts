import { deferred, within } from "../time.js";

/** How long a poll waits for more slots, so that quick handlers do not cause a poll each. */
const LINGER_MS = 2;

/**
 * How many of one provider's calls this worker can start now. A slot is free when its handler ends, so that the next
 * poll overlaps the report, but at most twice as many calls as there are slots may be unreported.
 */
export class Slots {
  private running = 0;
  private unreported = 0;
  private wanted = 0;
  private freed = deferred();

  constructor(
    private readonly size: number,
    private readonly stopping: AbortSignal,
  ) {
    stopping.addEventListener("abort", () => this.freed.resolve());
  }

  /** Waits for a free slot, and briefly for all of them. Returns how many are free. */
  async awaitFree(): Promise<number> {
    await this.until(1);
    if (this.free < this.size) await within(LINGER_MS, this.until(this.size), () => undefined);
    return this.free;
  }

  started(): void {
    this.change(1, 1);
  }

  ended(): void {
    this.change(-1, 0);
  }

  reported(): void {
    this.change(0, -1);
  }

  private get free(): number {
    return Math.min(this.size - this.running, 2 * this.size - this.unreported);
  }

  private async until(wanted: number): Promise<void> {
    if (this.free >= wanted || this.stopping.aborted) return;
    [this.wanted, this.freed] = [wanted, deferred()];
    await this.freed.promise;
  }

  private change(moreRunning: number, moreUnreported: number): void {
    this.running += moreRunning;
    this.unreported += moreUnreported;
    if (this.free >= this.wanted) this.freed.resolve();
  }
}
