import { type Id, idText, madeStorable, onlyKnown, optional } from "./arguments.js";
import type { Database, Plan, Stage } from "./database/database.js";
import { isTrue } from "./database/dialect.js";
import { causesOf, classOf, describe, OncewardError, PartialCommitError, RefusedError } from "./errors.js";
import { stringifyJson } from "./json.js";
import type { Logger, Telemetry } from "./telemetry.js";
import { type Duration, milliseconds } from "./time.js";

/** One delivery of an event. */
export interface Delivery {
  /** The name that ids are remembered under. If it changes, old events look new. */
  consumer: string;
  id: Id;
  /** Kept for an operator if the event fails. Anything but bytes or text is kept as JSON. */
  body: unknown;
  /** Kept with the body, but only those that describe the event, since any other may be a credential. */
  headers?: Record<string, unknown>;
  /** How long the id is remembered. The default is for ever. */
  keepFor?: Duration;
}

/** An event to set aside. */
export interface FailedEvent extends Omit<Delivery, "id"> {
  /** Null if the event has no usable id. */
  id: Id | null;
  /** A rejected event is tried when it comes again. A refused one then counts as a duplicate. */
  state: "rejected" | "refused";
  reason: string;
}

const DELIVERY = ["consumer", "id", "body", "headers", "keepFor"] as const;

const DESCRIBES_THE_EVENT =
  /^(content-(type|encoding)|trace(parent|state)|(correlation|message)-id|kafka-(topic|partition|offset|key)|ce[-_].*)$/;
/** CloudEvents allows any attribute. */
const SECRET = /auth|cookie|token|secret|password|api[-_]?key|signature/;

/** @internal Marks events, and keeps those that fail. */
export class Inbox<Tx extends object> {
  constructor(
    private readonly database: Database<Tx>,
    private readonly logger: Logger,
    private readonly telemetry: Telemetry,
  ) {}

  receive(tx: Tx, consumer: string, eventId: Id, options: { keepFor?: Duration | undefined }): Promise<boolean> {
    return this.database.join(tx, "receive", async (session) => {
      onlyKnown("receive", options, ["keepFor"]);
      const event: [string, string] = [idText("consumer", consumer), idText("event id", eventId)];
      const isNew = isTrue(await session.call("receive", event, { keep_for: keptFor(options) }));
      if (isNew && session.owned) {
        session.owned.received.push(event);
        if (this.database.dialect.ddlCommits) await session.call("watch", event);
      }
      return isNew;
    });
  }

  confirm(tx: Tx, consumer: string, eventId: Id): Promise<void> {
    return this.database.join(tx, "confirm", async (session) => {
      await session.call("confirm", [idText("consumer", consumer), idText("event id", eventId)]);
    });
  }

  setAside(tx: Tx, event: FailedEvent): Promise<boolean> {
    return this.database.join(tx, "setAside", async (session) => {
      onlyKnown("setAside", event, [...DELIVERY, "state", "reason"]);
      const id = optional(event.id, (id) => idText("event id", id)) ?? null;
      const required = [idText("consumer", event.consumer), id, event.state, madeStorable(event.reason)];
      const named = { headers: { json: storedHeaders(event.headers ?? {}) }, keep_for: keptFor(event) };
      return isTrue(await session.call("set_aside", [...required, bytesOf(event.body)], named));
    });
  }

  async once(delivery: Delivery, work: (tx: Tx) => Promise<unknown>, plan: Plan<boolean>): Promise<boolean> {
    onlyKnown("once", delivery, DELIVERY);
    const { consumer, keepFor } = delivery;
    let id: string | null = null;
    let isNew = false as boolean;
    let stage = "beginning" as Stage;
    const process = async (tx: Tx): Promise<boolean> => {
      isNew = false;
      isNew = await this.receive(tx, consumer, delivery.id, { keepFor });
      if (isNew) await work(tx);
      return isNew;
    };
    try {
      id = idText("event id", delivery.id);
      await this.database.transaction(process, { ...plan, onStage: (reached) => (stage = reached) });
    } catch (error) {
      if (error instanceof PartialCommitError) {
        this.logger.error(error.message);
        this.count(consumer, "failed");
        await this.keep({ ...delivery, id }, error, plan);
        throw error;
      }
      // The event is not to blame if its work never ran.
      const isItsFault = id === null || (isNew && stage !== "beginning" && !this.database.isOutage(error));
      this.count(consumer, isItsFault ? "failed" : "unavailable");
      if (isItsFault) await this.keep({ ...delivery, id }, error, plan);
      throw error;
    }
    this.count(consumer, isNew ? "processed" : "duplicate");
    return isNew;
  }

  private async keep(event: Omit<FailedEvent, "state" | "reason">, error: unknown, plan: Plan<boolean>): Promise<void> {
    const isRefused = causesOf(error).some((cause) => cause instanceof RefusedError);
    const state = isRefused && !(error instanceof PartialCommitError) ? "refused" : "rejected";
    const name = `The event ${String(event.id)} of ${event.consumer}`;
    try {
      // Other errors' messages often hold secrets.
      const causes = causesOf(error).map((cause) => (cause instanceof OncewardError ? cause.message : classOf(cause)));
      const failed: FailedEvent = { ...event, state, reason: causes.join("\nCaused by: ") };
      if (await this.database.transaction((tx) => this.setAside(tx, failed), plan)) {
        this.count(event.consumer, state);
        this.logger.warn(`${name} was set aside as ${state}.`);
      }
    } catch (failure) {
      this.logger.error(`${name} failed, and could not be set aside: ${describe(failure)}`);
    }
  }

  private count(consumer: string, result: string): void {
    this.telemetry.count?.("onceward.events", { consumer, result });
  }
}

function keptFor({ keepFor }: { keepFor?: Duration | undefined }): { ms: number } | undefined {
  return optional(keepFor, (duration) => ({ ms: milliseconds("keepFor", duration, 1) }));
}

function bytesOf(body: unknown): Buffer {
  if (ArrayBuffer.isView(body)) return Buffer.from(body.buffer, body.byteOffset, body.byteLength);
  return Buffer.from(typeof body === "string" ? body : stringifyJson(body ?? null));
}

/** By lower-case name. The names of the others are listed in `onceward-left-out`. */
function storedHeaders(headers: Record<string, unknown>): Record<string, string> {
  const stored: Record<string, string> = {};
  const leftOut: string[] = [];
  for (const [given, value] of Object.entries(headers)) {
    const name = madeStorable(given).toLowerCase();
    if (DESCRIBES_THE_EVENT.test(name) && !SECRET.test(name)) stored[name] = madeStorable(String(value));
    else leftOut.push(name);
  }
  return leftOut.length === 0 ? stored : { ...stored, "onceward-left-out": leftOut.sort().join(" ") };
}
