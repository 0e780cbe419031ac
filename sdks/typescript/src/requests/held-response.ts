import type { OutgoingHttpHeader, OutgoingHttpHeaders, ServerResponse } from "node:http";

import type { Headers } from "../database/dialect.js";
import { MAX_BODY_BYTES } from "../settings.js";
import { deferred } from "../time.js";
import type { Answer } from "./problem.js";

const HELD = ["writeHead", "flushHeaders", "write", "end", "headersSent", "writableEnded"] as const;

type HeaderValues = Record<string, OutgoingHttpHeader | undefined>;

/** Keeps what the application writes to a response, so that no byte reaches the client before the commit. */
export class HeldResponse {
  private readonly originals: [string, PropertyDescriptor | undefined][];
  private readonly before: HeaderValues;
  private chunks: Buffer[] = [];
  private size = 0;
  private hasBegun = false;
  private hasEnded = false;
  private ending = deferred<Answer | undefined>();

  /** `before` has the headers that earlier middleware has set. They are not saved, since it sets them afresh. */
  constructor(
    private readonly response: ServerResponse,
    before: HeaderValues,
  ) {
    this.before = structuredClone({ ...before });
    // Middleware such as compression has put its own methods here, and they must see what is sent in the end.
    this.originals = HELD.map((name) => [name, Object.getOwnPropertyDescriptor(response, name)]);
    const held: Record<(typeof HELD)[number], PropertyDescriptor> = {
      writeHead: { value: this.writeHead.bind(this), writable: true },
      flushHeaders: { value: () => (this.hasBegun = true), writable: true },
      write: { value: this.write.bind(this), writable: true },
      end: { value: this.end.bind(this), writable: true },
      headersSent: { get: () => this.hasBegun },
      writableEnded: { get: () => this.hasEnded },
    };
    for (const name of HELD) Object.defineProperty(response, name, { ...held[name], configurable: true });
  }

  /** The answer as it was when the application first ended it. Undefined if it was too large to hold. */
  get answer(): Promise<Answer | undefined> {
    return this.ending.promise;
  }

  /** Forgets an answer that has been begun, so that the application's error handler can write another. */
  discard(): void {
    if (!this.hasBegun) return;
    [this.chunks, this.size, this.hasBegun, this.hasEnded, this.ending] = [[], 0, false, false, deferred()];
    this.reset(200);
  }

  /** Sends the application's answer, or another in its place. */
  send({ status, headers, body }: Answer): void {
    for (const [name, original] of this.originals) {
      if (original) Object.defineProperty(this.response, name, original);
      else Reflect.deleteProperty(this.response, name);
    }
    this.reset(status);
    for (const [name] of headers) this.response.removeHeader(name);
    for (const [name, value] of headers) this.response.appendHeader(name, value);
    // Once a length has been removed, Node no longer adds one.
    if (body.length > 0 && !this.response.hasHeader("transfer-encoding")) {
      this.response.setHeader("content-length", body.length);
    }
    this.response.end(body);
  }

  private reset(status: number): void {
    Object.assign(this.response, { statusCode: status, statusMessage: undefined });
    for (const name of this.response.getHeaderNames()) this.response.removeHeader(name);
    for (const [name, value] of Object.entries(this.before)) {
      if (value !== undefined) this.response.setHeader(name, structuredClone(value));
    }
  }

  private writeHead(status: number, ...rest: unknown[]): ServerResponse {
    const given = rest.find((part) => typeof part === "object" && part !== null) as OutgoingHttpHeaders | undefined;
    if (Array.isArray(given)) {
      const flat: unknown[] = Array.isArray(given[0]) ? given.flat() : given;
      for (let at = 0; at < flat.length; at += 2) this.response.appendHeader(String(flat[at]), flat[at + 1] as string);
    } else {
      for (const [name, value] of Object.entries(given ?? {})) this.response.setHeader(name, value ?? "");
    }
    this.response.statusCode = status;
    this.hasBegun = true;
    return this.response;
  }

  private write(...parameters: unknown[]): boolean {
    this.keep(parameters);
    const callback = parameters.at(-1);
    if (typeof callback === "function") process.nextTick(callback);
    return true;
  }

  private end(...parameters: unknown[]): ServerResponse {
    const callback = parameters.at(-1);
    if (typeof callback === "function") this.response.once("finish", callback as () => void);
    this.keep(parameters);
    if (!this.hasEnded) {
      const answer = { status: this.response.statusCode, headers: this.newHeaders(), body: Buffer.concat(this.chunks) };
      this.ending.resolve(this.size > MAX_BODY_BYTES ? undefined : answer);
      [this.hasEnded, this.chunks] = [true, []];
    }
    return this.response;
  }

  private keep([chunk, encoding]: unknown[]): void {
    this.hasBegun = true;
    if (this.hasEnded || !chunk || typeof chunk === "function") return;
    const bytes = Buffer.from(chunk as string, typeof encoding === "string" ? (encoding as BufferEncoding) : "utf8");
    this.size += bytes.length;
    if (this.size <= MAX_BODY_BYTES) this.chunks.push(bytes);
  }

  private newHeaders(): Headers {
    return Object.entries(this.response.getHeaders())
      .filter(([name, value]) => String(value) !== String(this.before[name]))
      .flatMap(([name, values]) => [values].flat().map((value): [string, string] => [name, String(value)]));
  }
}
