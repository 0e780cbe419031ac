import type { Headers } from "../database/dialect.js";

/** An HTTP answer. */
export interface Answer {
  status: number;
  headers: Headers;
  body: Buffer;
}

const PROBLEMS = {
  key_missing: [400, "The idempotency key is missing"],
  key_invalid: [400, "The idempotency key is not valid"],
  caller_missing: [400, "The caller is not identified"],
  request_invalid: [400, "The request is not valid"],
  request_timeout: [408, "The request did not arrive in time"],
  request_too_large: [413, "The request is too large"],
  in_flight: [409, "The request is being processed"],
  credential_changed: [409, "The key was used with other credentials or at another host"],
  already_done: [409, "The request has already been processed"],
  key_reused: [422, "The key was used for another request"],
  handler_failed: [500, "The handler failed"],
  outcome_unknown: [502, "The request may or may not have been processed"],
  store_unavailable: [503, "The key store is unavailable"],
} as const;

export type ProblemCode = keyof typeof PROBLEMS;

/** Says that the client must get one of Onceward's own answers, in place of the handler's. */
export class Problem extends Error {
  constructor(
    readonly code: ProblemCode,
    detail: string,
    private readonly invitesRetry = code === "in_flight" || code === "store_unavailable",
  ) {
    super(detail);
  }

  /** The problem as an RFC 9457 document. */
  answer(): Answer {
    const { code, message: detail } = this;
    const [status, title] = PROBLEMS[code];
    const headers: Headers = [["content-type", "application/problem+json"]];
    if (this.invitesRetry) headers.push(["retry-after", "1"]);
    if (code === "store_unavailable") headers.push(["onceward-release", "true"]);
    const document = { type: `urn:onceward:problem:${code}`, title, status, code, detail };
    return { status, headers, body: Buffer.from(JSON.stringify(document)) };
  }
}
