import { canonicalJson } from "./canonical-json.js";
import { byFirst, bytesOf, digest } from "./digest.js";
import { multipartDigest } from "./multipart.js";

const MAX_FORM_FIELDS = 10_000;

/**
 * What makes two requests the same: method, path, query, media type and body. A client may serialize a retry
 * differently, so a body is compared by meaning where its media type allows. One that does not parse is compared as
 * bytes.
 */
export function fingerprint(method: string, target: string, contentType: string | undefined, body: Buffer): Buffer {
  const [path, query = ""] = splitTarget(target);
  const [essence, parameters = ""] = splitAt(";", contentType ?? "");
  const mediaType = lowerCase(essence.trim());
  // Parameters such as the charset say what opaque bytes mean.
  const content =
    digestByMeaning(mediaType, parameters, body) ??
    digest("bytes", [bytesOf(lowerCase(parameters.replaceAll(" ", ""))), body]);
  const fields = formDigest(query) ?? digest("bytes", [bytesOf(query)]);
  return digest("request", [method, bytesOf(path), fields, bytesOf(mediaType), content]);
}

/** The path and the query as they were sent, also if the target is a whole URL. */
export function splitTarget(target: string): [path: string, query?: string] {
  return splitAt("?", target.replace(/^https?:\/\/[^/?]*/i, ""));
}

function digestByMeaning(mediaType: string, parameters: string, body: Buffer): Buffer | undefined {
  if (mediaType === "application/x-www-form-urlencoded") return formDigest(body.toString("latin1"));
  if (mediaType.startsWith("multipart/")) return multipartDigest(parameters, body);
  const json = mediaType === "application/json" || mediaType.endsWith("+json") ? canonicalJson(body) : undefined;
  return json && digest("json", [json]);
}

/** Fields stay bytes. Decoding them to text could make two different EUC-KR names equal. */
function formDigest(form: string): Buffer | undefined {
  const fields: [name: string, hasValue: string, value: string][] = [];
  for (const [field] of form.matchAll(/[^&]+/g)) {
    const [name, value] = splitAt("=", field);
    const count = fields.push([unescaped(name), value === undefined ? "\0" : "\x01", unescaped(value ?? "")]);
    if (count > MAX_FORM_FIELDS) return undefined;
  }
  // The sort is stable, because the values of one name are a list whose order matters.
  return digest("form", fields.sort(byFirst).flat().map(bytesOf));
}

function unescaped(text: string): string {
  return text
    .replaceAll("+", " ")
    .replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
}

function splitAt(separator: string, text: string): [string, string?] {
  const at = text.indexOf(separator);
  return at === -1 ? [text] : [text.slice(0, at), text.slice(at + 1)];
}

function lowerCase(text: string): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}
