import { Problem } from "./problem.js";

/** The headers that may carry the key. The first that is present counts. */
const HEADERS = ["idempotency-key", "x-idempotency-key"];
const SAFE_METHODS = ["GET", "HEAD", "OPTIONS", "TRACE"];
const MAX_LENGTH = 255;

// A string item of RFC 9651, whose parameters are ignored.
const STRING = String.raw`"((?:[ !#-\[\]-~]|\\["\\])*)"`;
const PARAMETER = `; *[a-z*][a-z0-9_.*-]*(?:=(?:%?${STRING}|[!#-:<-~]+))?`;
const QUOTED = new RegExp(`^${STRING}(?:${PARAMETER})*$`);

export interface Head {
  method?: string | undefined;
  /** Names and values in turn. Node's `headers` would join a repeated header into another key. */
  rawHeaders: string[];
}

export function takesKey({ method = "" }: Head): boolean {
  return !SAFE_METHODS.includes(method);
}

export function hasKey(head: Head): boolean {
  return takesKey(head) && HEADERS.some((name) => valuesOf(head, name).length > 0);
}

/** The key that the client made. The server never invents one. */
export function keyOf(head: Head): string {
  const header = HEADERS.find((name) => valuesOf(head, name).length > 0) ?? "";
  const invalid = (why: string): Problem => new Problem("key_invalid", `The key in the ${header} header ${why}.`);
  const unquote = (value: string): string => {
    if (!value.startsWith('"')) return value;
    const quoted = QUOTED.exec(value)?.[1];
    if (quoted === undefined) throw invalid("starts with a quote but is not a quoted string");
    return quoted.replace(/\\(.)/g, "$1");
  };
  const [key = "", ...others] = new Set(valuesOf(head, header).map(unquote));
  if (others.length > 0) throw invalid("is given more than once, with different values");
  if (key === "") throw invalid("is empty");
  if (/[^ -~]/.test(key)) throw invalid("is not all printable ASCII");
  if (key.length > MAX_LENGTH) throw invalid(`has ${key.length} characters; the limit is ${MAX_LENGTH}`);
  return key;
}

function valuesOf({ rawHeaders }: Head, name: string): string[] {
  return rawHeaders.filter((_, index) => index % 2 === 1 && rawHeaders[index - 1]?.toLowerCase() === name);
}
