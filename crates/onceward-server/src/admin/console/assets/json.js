// JSON that keeps every digit. `JSON.parse` alone would round a 64-bit amount or id.

/** A number that a double cannot reproduce, kept as it was written. */
export class ExactNumber {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  toString() {
    return this.text;
  }
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
// Random, so that no string in the data is mistaken for a wrapped number.
const MARK = `${crypto.getRandomValues(new Uint32Array(4)).join("")}:`;

/** @param {string} text */
export function parse(text) {
  const wrapped = text.replace(STRING_OR_NUMBER, (token) =>
    token.startsWith('"') || String(Number(token)) === token ? token : `"${MARK}${token}"`,
  );
  return JSON.parse(wrapped, (_name, value) =>
    typeof value === "string" && value.startsWith(MARK) ? new ExactNumber(value.slice(MARK.length)) : value,
  );
}

/**
 * @param {unknown} value
 * @param {number} [indent]
 */
export function stringify(value, indent) {
  const text = JSON.stringify(value, (_name, item) => (item instanceof ExactNumber ? MARK + item.text : item), indent);
  return text.replace(new RegExp(`"${MARK}([^"]+)"`, "g"), "$1");
}
