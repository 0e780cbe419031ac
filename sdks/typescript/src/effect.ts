import { type Id, idText, onlyKnown, optional, validDate } from "./arguments.js";
import type { Database } from "./database/database.js";
import { ConflictError, unexpected } from "./errors.js";
import type { Payloads } from "./payload.js";
import type { Telemetry } from "./telemetry.js";

export interface EnqueueOptions {
  /** Tells apart the effects of one type that one event makes. */
  recipient?: Id | null;
  /** Effects with one ordering key are applied one at a time, in the order of their commits. */
  orderingKey?: Id | null;
  notBefore?: Date | null;
}

/** A type of effect. Its name is written once, where it is defined, so no caller can misspell it. */
export class Effect<Tx extends object, P> {
  /** @internal */
  constructor(
    readonly type: string,
    /** @internal */
    readonly payloads: Payloads<P>,
    private readonly database: Database<Tx>,
    private readonly telemetry: Telemetry,
  ) {}

  /**
   * Writes an effect in your transaction, once for each event id and recipient. It is applied after the commit.
   *
   * @returns false if the same effect was enqueued before
   * @throws ConflictError if it was enqueued with another payload
   */
  enqueue(tx: Tx, eventId: Id, payload: P, options: EnqueueOptions = {}): Promise<boolean> {
    return this.database.join(tx, "enqueue", async (session) => {
      onlyKnown("enqueue", options, ["recipient", "orderingKey", "notBefore"]);
      const id = idText("event id", eventId);
      const { traceparent, tracestate } = this.telemetry.traceContext?.() ?? {};
      const result = await session.call("enqueue", [this.type, id, this.payloads.write(payload)], {
        recipient: optional(options.recipient, (recipient) => idText("recipient", recipient)),
        ordering_key: optional(options.orderingKey, (key) => idText("ordering key", key)),
        not_before: optional(options.notBefore, (time) => validDate("notBefore", time)),
        traceparent,
        tracestate,
      });
      if (result === "conflict") {
        throw new ConflictError(
          `The effect ${this.type} of the event ${id} was enqueued with another payload. ` +
            "If the event makes several, give each a recipient.",
        );
      }
      if (result !== "created" && result !== "duplicate") throw unexpected(result);
      if (session.owned && result === "created") session.owned.hasEnqueued = true;
      return result === "created";
    });
  }
}
