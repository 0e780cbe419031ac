// Calls to the admin API, and the session that they are made in.
import { parse, stringify } from "./json.js";

const TOKEN = "onceward.token";

/** @type {Session} */
export const session = { name: null, role: "viewer" };

/** An answer other than 2xx. The status is 0 if none came. */
export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Finds out who the user is, with this token or else the token that the tab has stored.
 * @param {string} [token]
 */
export async function signIn(token) {
  if (token) sessionStorage.setItem(TOKEN, token);
  try {
    Object.assign(session, await get("session"));
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) sessionStorage.removeItem(TOKEN);
    throw error;
  }
}

export function signOut() {
  sessionStorage.removeItem(TOKEN);
  location.reload();
}

/**
 * A query string with its `?`, without the empty values.
 * @param {Params} params
 */
export function query(params) {
  const pairs = Object.entries(params).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

/**
 * @param {string} path Under `/v1/`.
 * @param {Params} [params]
 */
export function get(path, params = {}) {
  return call(path + query(params), { signal: AbortSignal.timeout(30_000) });
}

/**
 * @param {string} path Under `/v1/`.
 * @param {object} body
 */
export function post(path, body) {
  return call(path, { method: "POST", body: stringify(body) }, " The action may have been taken: check the audit log before you repeat it.");
}

/**
 * Has the server read a text or a file. This changes nothing.
 * @param {string} path Under `/v1/`.
 * @param {Params} params
 * @param {Blob} file
 */
export function examine(path, params, file) {
  return call(path + query(params), { method: "POST", body: file });
}

/**
 * Saves an answer as a file. A plain link could not carry the token.
 * @param {string} path Under `/v1/`.
 * @param {string} name
 */
export async function download(path, name) {
  const response = await fetch(`v1/${path}`, { headers: { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } });
  if (!response.ok) throw new ApiError(response.status, `The server answered ${response.status}.`);
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}

/**
 * @param {string} path
 * @param {RequestInit} request
 * @param {string} [warning] What to add if no answer comes.
 */
async function call(path, request, warning = "") {
  const token = sessionStorage.getItem(TOKEN);
  const headers = new Headers(typeof request.body === "string" ? { "Content-Type": "application/json" } : {});
  if (token) headers.set("Authorization", `Bearer ${token}`);
  let response, text;
  try {
    response = await fetch(`v1/${path}`, { ...request, headers, cache: "no-store" });
    text = await response.text();
  } catch {
    throw new ApiError(0, `Onceward did not answer.${warning}`);
  }
  if (response.ok) return text ? parse(text) : null;
  if (response.status === 401 && path !== "session") signOut();
  const { detail, result, reason } = response.headers.get("Content-Type")?.includes("json") ? parse(text) : {};
  const notDone = result && `It was not done (${result})${reason ? `: ${reason}` : "."}`;
  throw new ApiError(response.status, detail || notDone || `The server answered ${response.status}.`);
}
