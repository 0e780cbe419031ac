// A worker process that refunds through Stripe's SDK, which is pointed at the sandbox.

import { fileURLToPath } from "node:url";

import Stripe from "stripe";

import { newApp } from "./world.mjs";

export function defineRefund(ow, sandboxUrl) {
  const { hostname: host, port } = new URL(sandboxUrl);
  const httpClient = Stripe.createFetchHttpClient((url, request) => fetch(url.replace("/v1/", "/stripe/v1/"), request));
  const stripe = new Stripe("sk_test_onceward", {
    protocol: "http",
    host,
    port,
    httpClient,
    maxNetworkRetries: 0,
    telemetry: false,
  });
  const options = { keyTtl: "24h", money: true, timeout: "1s", refusedOn: Stripe.errors.StripeCardError };
  return ow.effect("refund", options, (refund, attempt) =>
    stripe.refunds.create(refund, { idempotencyKey: attempt.key }),
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [databaseUrl, sandboxUrl] = process.argv.slice(2);
  const { ow, log } = newApp(databaseUrl, { child: { lease: "3s" } });
  defineRefund(ow, sandboxUrl);
  await ow.start();
  console.log(log.at(-1));
}
