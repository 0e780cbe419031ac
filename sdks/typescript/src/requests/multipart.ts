import { byFirst, bytesOf, digest } from "./digest.js";

const MAX_PARTS = 1000;
const MAX_HEADERS = 32;
const BOUNDARY = /(?:^|;) *boundary=(?:"([^"\\]+)"|([^\s";]+)) *(?:;|$)/i;
const HEADER = /^([-!#$%&'*+.^`|~\w]+):([\t -~\x80-\xff]*)$/;

/** The digest of the parts, whatever their boundary. Undefined if the body does not parse, or has too many. */
export function multipartDigest(parameters: string, body: Buffer): Buffer | undefined {
  const [, quoted, boundary = quoted] = BOUNDARY.exec(parameters) ?? [];
  if (boundary === undefined) return undefined;
  const [, ...pieces] = `\r\n${body.toString("latin1")}`.split(`\r\n--${boundary}`, MAX_PARTS + 2);
  const end = pieces.findIndex((piece) => piece.startsWith("--"));
  if (end === -1) return undefined;

  const fields: Buffer[] = [];
  for (const piece of pieces.slice(0, end)) {
    const headEnd = piece.indexOf("\r\n\r\n");
    const [padding = "", ...lines] = piece.slice(0, headEnd).split("\r\n", MAX_HEADERS + 2);
    if (headEnd === -1 || /[^ \t]/.test(padding) || lines.length > MAX_HEADERS) return undefined;
    const headers = new Map<string, string>();
    for (const line of lines) {
      const [, name, value] = HEADER.exec(line) ?? [];
      // Parsers disagree on which of two headers with one name counts.
      if (name === undefined || value === undefined || headers.has(name.toLowerCase())) return undefined;
      headers.set(name.toLowerCase(), /[^ \t](?:.*[^ \t])?/.exec(value)?.[0] ?? "");
    }
    fields.push(digest("headers", [...headers].sort(byFirst).flat().map(bytesOf)), bytesOf(piece.slice(headEnd + 4)));
  }
  return digest("multipart", fields);
}
