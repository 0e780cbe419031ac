import type { Readable } from "node:stream";

import { after } from "../time.js";
import { Problem } from "./problem.js";

export interface BodyLimits {
  maxRequestBytes: number;
  timeoutMs: number;
}

/**
 * Reads a request's body, and puts it back for the application's own parser. A body that cannot be read whole is put
 * back as far as it was read, and gives a problem.
 *
 * @param isComplete whether the last byte has arrived. A stream that has announced its end takes nothing back
 */
export function peekBody(stream: Readable, isComplete: () => boolean, limits: BodyLimits): Promise<Buffer | Problem> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const finish = (problem?: Problem): void => {
      clearTimeout(timer);
      stream.off("readable", read).off("end", finish).off("close", cutOff).off("error", cutOff);
      const body = Buffer.concat(chunks);
      if (body.length > 0 && stream.readable) stream.unshift(body);
      resolve(problem ?? body);
    };
    const read = (): void => {
      for (let chunk; (chunk = stream.read() as Buffer | null); size += chunk.length) chunks.push(chunk);
      if (size > limits.maxRequestBytes) {
        finish(new Problem("request_too_large", `A request with a key may have ${limits.maxRequestBytes} bytes.`));
      } else if (isComplete()) {
        finish();
      }
    };
    const cutOff = (): void => finish(new Problem("request_invalid", "The request's body was cut off."));
    const timer = after(limits.timeoutMs, () => finish(new Problem("request_timeout", "The body came too slowly.")));
    stream.on("readable", read).on("end", finish).on("close", cutOff).on("error", cutOff);
  });
}
