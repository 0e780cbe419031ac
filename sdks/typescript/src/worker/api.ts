import http from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";

import { describe, OncewardError } from "../errors.js";
import { parseJson } from "../json.js";
import { after, now } from "../time.js";

/** The most reports or tokens in one request. */
export const MAX_BATCH = 4096;

const TIMEOUT_MS = 5000;
const MAX_QUOTED = 500;

/** A call as a poll's answer gives it. */
export interface Call {
  token: string;
  kind: "send" | "lookup";
  key: string;
  type: string;
  event_id: string;
  recipient: string;
  ordering_key: string | null;
  traceparent: string | null;
  tracestate: string | null;
  payload: unknown;
  generation: number;
  attempt: number;
  in_doubt: boolean;
  lease_ms: number;
  timeout_ms: number;
  waited_ms: number;
  /** When the lease ends, by {@link now}. */
  leaseEnd: number;
}

export interface Poll {
  poll_id: string;
  types: string[];
  slots: number;
}

/** Onceward cannot be reached, or it refused what the worker asked. */
export class ApiError extends OncewardError {
  /** `status` is 0 if there was no answer. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Whether the same request may work later, with nothing changed on our side. */
export function isOutage(error: unknown): boolean {
  return error instanceof ApiError && ([0, 408, 429].includes(error.status) || error.status >= 500);
}

/** The routes of the worker protocol. It does not use `fetch`, which applications redirect and mock. */
export class Api {
  private readonly client: typeof http | typeof https;
  private readonly agent: http.Agent;

  /** The `url` of a child changes when that restarts. */
  constructor(
    public url: string,
    readonly token: string,
  ) {
    this.client = url.startsWith("https:") ? https : http;
    this.agent = new this.client.Agent({ keepAlive: true });
  }

  async declare(type: string, declaration: object): Promise<void> {
    await this.send("PUT", `/v1/types/${encodeURIComponent(type)}`, JSON.stringify(declaration), TIMEOUT_MS);
  }

  /** Leases count from the sending, since this process may be paused or busy before it sees the answer. */
  async poll(poll: Poll, waitMs: number, signal?: AbortSignal): Promise<Call[]> {
    const sentAt = now();
    const body = JSON.stringify({ ...poll, wait: `${waitMs}ms` });
    const answer = await this.send("POST", "/v1/calls/poll", body, waitMs + TIMEOUT_MS, signal);
    const { calls } = parseJson(answer) as { calls: Call[] };
    for (const call of calls) call.leaseEnd = sentAt + call.waited_ms + call.lease_ms;
    return calls;
  }

  /** Returns the length of the new lease. */
  async renew(tokens: string[], timeoutMs: number): Promise<number> {
    const answer = await this.send("POST", "/v1/calls/renew", JSON.stringify({ tokens }), timeoutMs);
    return (JSON.parse(answer) as { lease_ms: number }).lease_ms;
  }

  /** Each report is JSON. */
  async report(reports: string[]): Promise<void> {
    await this.send("POST", "/v1/calls/report", `{"reports":[${reports.join(",")}]}`, 4 * TIMEOUT_MS);
  }

  async wake(): Promise<void> {
    await this.send("POST", "/v1/calls/wake", "{}", TIMEOUT_MS);
  }

  close(): void {
    this.agent.destroy();
  }

  private async send(method: string, path: string, body: string, ms: number, signal?: AbortSignal): Promise<string> {
    const url = this.url.replace(/\/$/, "") + path;
    const headers = { authorization: `Bearer ${this.token}`, "content-type": "application/json" };
    const request = this.client.request(url, { method, headers, agent: this.agent, signal });
    const timer = after(ms, () => request.destroy(new Error(`no answer in ${Math.round(ms)}ms`)));
    let status: number, text: string;
    try {
      const answer = await new Promise<http.IncomingMessage>((resolve, reject) => {
        request.on("response", resolve).on("error", reject).end(body);
      });
      [status, text] = [answer.statusCode ?? 0, (await buffer(answer)).toString()];
    } catch (error) {
      throw new ApiError(0, `Onceward did not answer ${method} ${url}: ${describe(error)}`);
    } finally {
      clearTimeout(timer);
    }
    if (status >= 200 && status < 300) return text;
    const reason = [401, 403].includes(status)
      ? 'The token must be the secret of one of its admin.tokens, with the role "worker".'
      : text.slice(0, MAX_QUOTED);
    throw new ApiError(status, `Onceward answered ${status} to ${method} ${url}. ${reason}`);
  }
}
