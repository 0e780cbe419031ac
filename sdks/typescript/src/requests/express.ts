import type { IncomingMessage } from "node:http";

import type { Request, RequestHandler, Response } from "express";

import { OncewardError } from "../errors.js";
import type { Onceward } from "../onceward.js";
import { type BodyLimits, peekBody } from "./body.js";
import { Exchange } from "./exchange.js";
import { HeldResponse } from "./held-response.js";
import { hasKey } from "./key.js";
import type { Problem } from "./problem.js";
import { type IdempotencyOptions, routeOf, type RouteOptions } from "./route.js";

export type { IdempotencyOptions, RouteOptions };

type Guard<Extra extends unknown[]> = <Params = Request["params"]>(
  ...parameters:
    | [handler: (request: Request<Params>, response: Response, ...extra: Extra) => unknown]
    | [options: RouteOptions, handler: (request: Request<Params>, response: Response, ...extra: Extra) => unknown]
) => RequestHandler<Params>;

/** Wraps a handler, whose writes through `tx` commit together with its answer. No byte is sent before that. */
export type Idempotent<Tx> = Guard<[tx: Tx]> & {
  /** Wraps a handler that calls another service. It has no transaction, and its key can become unknown. */
  withoutTransaction: Guard<[]>;
};

const bodies = new WeakMap<IncomingMessage, Promise<Buffer | Problem>>();

/** Keeps the bytes of each keyed request, which a body parser would lose. Put it before any parser. */
export function keepBodies<Tx extends object>(ow: Onceward<Tx>): RequestHandler {
  return (request, _, next) => {
    if (hasKey(request)) bodyOf(request, ow.runtime.settings.requests).then(() => next(), next);
    else next();
  };
}

/** Makes the wrapper for handlers that run once for each `Idempotency-Key` and caller. */
export function idempotency<Tx extends object>(ow: Onceward<Tx>, options: IdempotencyOptions<Request>): Idempotent<Tx> {
  type Handler = (request: Request, response: Response, tx: Tx | undefined) => unknown;
  const guard =
    (transactional: boolean) =>
    (...parameters: [Handler] | [RouteOptions, Handler]): RequestHandler => {
      const [route, handler] = routeOf(options, transactional, parameters);
      return (request, response, next) =>
        new Exchange(ow.runtime, route, {
          request,
          message: request,
          target: request.originalUrl,
          host: request.hostname,
          response: new HeldResponse(response, response.getHeaders()),
          body: () => bodyOf(request, ow.runtime.settings.requests),
          run: async (tx) => {
            await handler(request, response, tx);
          },
          fail: next,
        }).serve();
    };
  return Object.assign(guard(true), { withoutTransaction: guard(false) }) as Idempotent<Tx>;
}

async function bodyOf(request: IncomingMessage, limits: BodyLimits): Promise<Buffer | Problem> {
  if (!request.headers["transfer-encoding"] && !Number(request.headers["content-length"])) return Buffer.alloc(0);
  let body = bodies.get(request);
  if (!body) {
    if (request.readableDidRead || request.readableEnded) {
      throw new OncewardError("The request's body has been read already. Put keepBodies(ow) before the body parsers.");
    }
    bodies.set(request, (body = peekBody(request, () => request.complete, limits)));
  }
  return body;
}
