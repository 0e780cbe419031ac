import { Readable } from "node:stream";

import type { FastifyReply, FastifyRequest, RouteGenericInterface } from "fastify";

import { OncewardError } from "../errors.js";
import type { Onceward } from "../onceward.js";
import { deferred, within } from "../time.js";
import { peekBody } from "./body.js";
import { Exchange } from "./exchange.js";
import { HeldResponse } from "./held-response.js";
import { hasKey } from "./key.js";
import { Problem } from "./problem.js";
import { type IdempotencyOptions, routeOf, type RouteOptions } from "./route.js";

export type { IdempotencyOptions, RouteOptions };

/** A route's options. To add your own, spread it: `{ schema, ...idempotent(handler) }`. */
export interface GuardedRoute<Types extends RouteGenericInterface> {
  preParsing: (request: FastifyRequest<Types>, reply: FastifyReply<Types>, payload: Readable) => Promise<Readable>;
  handler: (request: FastifyRequest<Types>, reply: FastifyReply<Types>) => void;
}

type Handler<Types extends RouteGenericInterface, Extra extends unknown[]> = (
  request: FastifyRequest<Types>,
  reply: FastifyReply<Types>,
  ...extra: Extra
) => unknown;

type Guard<Extra extends unknown[]> = <Types extends RouteGenericInterface = RouteGenericInterface>(
  ...parameters: [handler: Handler<Types, Extra>] | [options: RouteOptions, handler: Handler<Types, Extra>]
) => GuardedRoute<Types>;

/** Wraps a handler, whose writes through `tx` commit together with its answer. No byte is sent before that. */
export type Idempotent<Tx> = Guard<[tx: Tx]> & {
  /** Wraps a handler that calls another service. It has no transaction, and its key can become unknown. */
  withoutTransaction: Guard<[]>;
};

const bodies = new WeakMap<FastifyRequest, Buffer | Problem>();

/** Makes the wrapper for handlers that run once for each `Idempotency-Key` and caller. */
export function idempotency<Tx extends object>(
  ow: Onceward<Tx>,
  options: IdempotencyOptions<FastifyRequest>,
): Idempotent<Tx> {
  type AnyHandler = Handler<RouteGenericInterface, [Tx | undefined]>;
  const limits = ow.runtime.settings.requests;

  const preParsing = async (request: FastifyRequest, reply: FastifyReply, payload: Readable): Promise<Readable> => {
    if (!hasKey(request.raw)) return payload;
    const body = await peekBody(payload, () => false, limits);
    bodies.set(request, body);
    if (body instanceof Problem) {
      new HeldResponse(reply.hijack().raw, { ...reply.getHeaders(), connection: "close" }).send(body.answer());
      return payload;
    }
    // Fastify checks this against Content-Length, if an earlier hook has decoded the body.
    const { receivedEncodedLength } = payload as { receivedEncodedLength?: number };
    return Object.assign(Readable.from([body], { objectMode: false }), { receivedEncodedLength });
  };

  const guard =
    (transactional: boolean) =>
    (...parameters: [AnyHandler] | [RouteOptions, AnyHandler]) => {
      const [route, handler] = routeOf(options, transactional, parameters);
      return {
        preParsing,
        handler(this: unknown, request: FastifyRequest, reply: FastifyReply): void {
          void new Exchange(ow.runtime, route, {
            request,
            message: request.raw,
            target: request.originalUrl,
            host: request.hostname,
            response: new HeldResponse(reply.raw, reply.getHeaders()),
            body: () => bodyOf(request),
            run: (tx) => sendAfter(() => handler.call(this, request, reply, tx), reply, limits.timeoutMs),
            fail: (error) => void reply.send(error),
          }).serve();
        },
      };
    };
  return Object.assign(guard(true), { withoutTransaction: guard(false) }) as Idempotent<Tx>;
}

function bodyOf(request: FastifyRequest): Promise<Buffer | Problem> {
  const body = bodies.get(request);
  if (!body) throw new OncewardError("The route has lost the preParsing hook that idempotent() gave it.");
  return Promise.resolve(body);
}

/**
 * Runs a handler as Fastify would, but sends its payload only once it has returned. So an error after `send` is still
 * an error, and `return reply` does not wait for bytes that are being held.
 */
async function sendAfter(handler: () => unknown, reply: FastifyReply, timeoutMs: number): Promise<void> {
  const sent = deferred<{ payload: unknown; status: number }>();
  const send = (payload: unknown): FastifyReply => {
    sent.resolve({ payload, status: reply.statusCode });
    return reply;
  };
  const then = (resume: () => void): void => void sent.promise.then(() => resume());
  Object.assign(reply, { send, then });
  let first;
  try {
    const returned = handler();
    const value = await returned;
    // Only a handler that is not async may send later. One that has written to reply.raw has answered.
    if (value !== undefined || returned instanceof Promise || reply.sent) send(value);
    first = await within(timeoutMs, sent.promise, () => {
      throw new OncewardError("The handler sent no reply in time.");
    });
  } finally {
    Reflect.deleteProperty(reply, "send");
    Reflect.deleteProperty(reply, "then");
  }
  if (first.payload instanceof Error) throw first.payload;
  if (!reply.sent) void reply.code(first.status).send(first.payload);
}
