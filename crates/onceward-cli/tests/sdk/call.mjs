// Creates one charge with Stripe's official SDK, and prints the result as a JSON line.
// An answer from the API exits with 0, even an error. No answer at all exits with 1, bad usage with 2.

import console from "node:console";
import process from "node:process";
import { URL } from "node:url";

import Stripe from "stripe";

const RETRIES = 2;
const TIMEOUT_MS = 30_000;
const LOOPBACK_HOST = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/**
 * @param {string} problem
 * @returns {never}
 */
function exitWithUsage(problem) {
  console.error(`error: ${problem}\nusage: call.mjs stripe BASE_URL AMOUNT [KEY]`);
  process.exit(2);
}

/** @param {string} text */
function loopbackUrl(text) {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || !LOOPBACK_HOST.test(url.hostname)) {
    exitWithUsage(`${text} is not an HTTP URL on loopback`);
  }
  if (url.pathname !== "/") exitWithUsage(`${text} has a path, which this SDK cannot use`);
  return url;
}

/**
 * @param {URL} baseUrl
 * @param {number} amount
 * @param {string | undefined} key
 */
async function createCharge(baseUrl, amount, key) {
  const secure = baseUrl.protocol === "https:";
  const stripe = new Stripe("sk_test_onceward", {
    protocol: secure ? "https" : "http",
    host: baseUrl.hostname.replace(/[[\]]/g, ""),
    port: baseUrl.port || (secure ? 443 : 80),
    maxNetworkRetries: RETRIES,
    timeout: TIMEOUT_MS,
    telemetry: false,
  });
  try {
    const charge = await stripe.charges.create(
      { amount, currency: "usd", source: "tok_visa" },
      key === undefined ? undefined : { idempotencyKey: key },
    );
    if (!charge.id) throw new Error("the answer was a success, but had no id");
    return { id: charge.id };
  } catch (error) {
    if (!(error instanceof Stripe.errors.StripeError)) throw error;
    if (error instanceof Stripe.errors.StripeConnectionError) throw error;
    // The error for a changed request has a type but no code.
    const code = error.code ?? error.rawType ?? null;
    return { error: error.type, status: error.statusCode ?? null, code };
  }
}

const [sdk, baseUrl, amount, key, ...extra] = process.argv.slice(2);
if (amount === undefined || extra.length > 0) exitWithUsage("expected three or four arguments");
if (sdk !== "stripe") exitWithUsage(`unknown SDK ${sdk}`);
if (!/^-?\d+$/.test(amount)) exitWithUsage(`${amount} is not a whole number`);

const result = await createCharge(loopbackUrl(baseUrl), Number(amount), key);
// The SDK leaves a retried answer unread, and its socket would keep Node alive.
process.stdout.write(`${JSON.stringify(result)}\n`, () => process.exit(0));
