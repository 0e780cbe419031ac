import { type Id, onlyKnown } from "../arguments.js";
import type { Isolation } from "../database/driver.js";
import { planOf } from "../settings.js";

export interface RouteOptions {
  /** If true, a request with no key gets `key_missing`. Otherwise it runs every time. */
  required?: boolean;
  /** The same key in two scopes means two requests. Give each application that shares a database its own. */
  scope?: string;
  /** The default is the database's. Above read committed, the handler must end within a third of the lease. */
  isolation?: Isolation;
}

export interface IdempotencyOptions<Request> extends RouteOptions {
  /**
   * Who sent a request. It must stay the same between retries, and no other user must be able to present it. A keyed
   * request with no caller gets `caller_missing`.
   */
  caller: (request: Request) => Promise<Id | null | undefined> | Id | null | undefined;
}

/** @internal */
export interface Route<Request> extends IdempotencyOptions<Request> {
  transactional: boolean;
}

const MAX_SCOPE_BYTES = 100;

/** @internal Takes a guard's arguments, which are a handler with perhaps some options before it. */
export function routeOf<Request, Handler>(
  defaults: IdempotencyOptions<Request>,
  transactional: boolean,
  parameters: [Handler] | [RouteOptions, Handler],
): [Route<Request>, Handler] {
  const [options, handler] = parameters.length === 1 ? [{}, ...parameters] : parameters;
  const route = { ...defaults, ...options };
  onlyKnown("An idempotent route", route, ["caller", "required", "scope", "isolation"]);
  planOf({ isolation: route.isolation });
  if (typeof route.caller !== "function")
    throw new TypeError("caller must be a function that says who sent a request.");
  if (typeof handler !== "function") throw new TypeError("An idempotent route needs a handler.");
  if (Buffer.byteLength(route.scope ?? "") > MAX_SCOPE_BYTES) throw new RangeError("A scope may have 100 bytes.");
  return [{ ...route, transactional }, handler];
}
