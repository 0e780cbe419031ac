import { type Id, idText, onlyKnown } from "./arguments.js";
import { Effect } from "./effect.js";
import { OncewardError } from "./errors.js";
import { type Delivery, type FailedEvent, Inbox } from "./inbox.js";
import { Ledger } from "./ledger.js";
import { Payloads, type PayloadSchema, type PlainJson } from "./payload.js";
import { Runtime } from "./runtime.js";
import { checked, planOf, type Settings, type TransactionOptions } from "./settings.js";
import type { Duration } from "./time.js";
import type { EffectOptions, Send } from "./worker/declaration.js";
import { Handler } from "./worker/handler.js";

export interface Health {
  /** Whether the handlers are being called, and the worker's polls and reports succeed. */
  isUp: boolean;
  /** Why polls or reports fail, if they do. */
  problem: string | undefined;
  /** Calls that are running, or whose reports have not been accepted yet. */
  callsInFlight: number;
}

/** Events, the ledger and effects, in the transactions of one database. `Tx` is your driver's transaction. */
export class Onceward<Tx extends object> {
  /** The ledger in the unit `points`. */
  readonly ledger: Ledger<Tx>;
  /** @internal */
  readonly runtime: Runtime<Tx>;
  private readonly inbox: Inbox<Tx>;
  private readonly types = new Set<string>();

  /** Connects to nothing yet. */
  constructor(settings: Settings<Tx>) {
    this.runtime = new Runtime(settings.driver, checked(settings));
    this.ledger = new Ledger(this.runtime.database);
    this.inbox = new Inbox(this.runtime.database, this.runtime.settings.logger, this.runtime.settings.telemetry);
  }

  /**
   * Brings the schema up to date, and calls the handlers in the background until {@link stop}. With `worker: false`,
   * this process enqueues effects and leaves them to another.
   */
  async start(options: { worker?: boolean } = {}): Promise<void> {
    onlyKnown("start", options, ["worker"]);
    await this.runtime.start(options.worker === false ? "none" : "background");
  }

  /** Takes no more calls, and waits for the running handlers and keyed requests. Your own pool stays open. */
  stop(): Promise<void> {
    return this.runtime.stop();
  }

  health(): Health {
    const { problem, callsInFlight = 0 } = this.runtime.worker ?? {};
    return { isUp: this.runtime.worker !== undefined && problem === undefined, problem, callsInFlight };
  }

  /** Defines a type of effect and its handler. The schema reads each payload, and gives its type. */
  effect<P>(type: string, options: EffectOptions<P> & { payload: PayloadSchema<P> }, send: Send<P>): Effect<Tx, P>;
  /** Defines a type of effect and its handler. With no schema, a payload may hold only what JSON gives back. */
  effect<P>(type: string, options: EffectOptions<P>, send: Send<P>): Effect<Tx, PlainJson<P>>;
  effect<P>(type: string, options: EffectOptions<P> & { payload?: PayloadSchema<P> }, send: Send<P>): Effect<Tx, P> {
    if (this.runtime.mode !== undefined)
      throw new OncewardError(`Define "${type}" before start(), or it is never run.`);
    const { payload, ...declared } = options;
    const payloads = new Payloads(type, payload);
    const handler = new Handler(type, declared, send, payloads, this.runtime.settings.logger);
    const effect = this.define(type, payloads);
    this.runtime.handlers.push(handler);
    return effect;
  }

  /** Names a type of effect that another service or Onceward's config applies. */
  externalEffect<P extends object>(type: string, options: { payload?: PayloadSchema<P> } = {}): Effect<Tx, P> {
    onlyKnown("externalEffect", options, ["payload"]);
    return this.define(type, new Payloads(type, options.payload ?? ((json) => json as P)));
  }

  /**
   * Runs the work in a transaction, and resolves only if all of it has committed. It rolls back if a SQL error was
   * swallowed or a call was not awaited. After a deadlock or a serialization failure, it runs the work again.
   */
  async transaction<T>(work: (tx: Tx) => Promise<T>, options: TransactionOptions = {}): Promise<T> {
    return this.runtime.database.transaction(work, planOf(options));
  }

  /**
   * Runs the work in a {@link transaction} that marks the event, unless the event is a duplicate. If the work fails,
   * the event is set aside for an operator, and the error is thrown.
   *
   * @returns false for a duplicate. Acknowledge the event in both cases
   */
  async once(event: Delivery, work: (tx: Tx) => Promise<unknown>, options: TransactionOptions = {}): Promise<boolean> {
    return this.inbox.once(event, work, planOf(options));
  }

  /**
   * Marks an event in your transaction. A concurrent duplicate waits until the first transaction has ended.
   *
   * @returns true the first time, and false for a duplicate, whose work you must skip
   */
  receive(tx: Tx, consumer: string, eventId: Id, options: { keepFor?: Duration } = {}): Promise<boolean> {
    return this.inbox.receive(tx, consumer, eventId, options);
  }

  /**
   * Call this last before you commit a new event yourself. It throws if the transaction has failed, which your driver's
   * commit does not. It also closes the event's record if that was set aside before.
   */
  confirm(tx: Tx, consumer: string, eventId: Id): Promise<void> {
    return this.inbox.confirm(tx, consumer, eventId);
  }

  /**
   * Keeps an event for an operator. Roll the failed attempt back first, and call this in a new transaction.
   *
   * @returns false if another delivery has marked the event meanwhile, so that nothing was kept
   */
  setAside(tx: Tx, event: FailedEvent): Promise<boolean> {
    return this.inbox.setAside(tx, event);
  }

  private define<P>(type: string, payloads: Payloads<P>): Effect<Tx, P> {
    if (this.types.has(idText("effect type", type))) throw new OncewardError(`The effect "${type}" is defined twice.`);
    this.types.add(type);
    return new Effect(type, payloads, this.runtime.database, this.runtime.settings.telemetry);
  }
}
