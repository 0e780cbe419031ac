// Numbers, times and errors as people read them.

/** @param {Amount} value */
export function number(value) {
  return String(value).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

/**
 * @param {number} amount
 * @param {string} noun
 */
export function count(amount, noun) {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes < 1) return `${Math.floor(seconds)}s`;
  if (hours < 1) return `${minutes}m`;
  if (hours < 48) return `${hours}h ${minutes % 60}m`;
  return `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** @param {string | number} at */
export function clock(at) {
  return new Date(at).toLocaleTimeString("en", { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
}

/** @param {string} at */
export function moment(at) {
  const date = new Date(at);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const day = date.toLocaleDateString("en", { year, month: "short", day: "numeric" });
  return `${day}, ${date.toLocaleTimeString("en", { hourCycle: "h23" })}`;
}

/** @param {string} text */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1).replaceAll("_", " ");
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Bytes in hexadecimal, 16 to a line, beside the letters among them.
 * @param {string} base64
 */
export function hexDump(base64) {
  const lines = atob(base64).match(/[^]{1,16}/g) ?? [];
  /** @param {string} line */
  const hex = (line) => [...line].map((byte) => byte.charCodeAt(0).toString(16).padStart(2, "0")).join(" ");
  return lines.map((line) => `${hex(line).padEnd(47)}  ${line.replace(/[^ -~]/g, ".")}`).join("\n");
}
