// The app that conformance/README.md describes. Its argument is the web framework: express or fastify.

import { buffer } from "node:stream/consumers";

import { Decimal, Finding, Onceward, parseJson, stringifyJson } from "onceward";
import { mysql2Driver } from "onceward/mysql2";
import { pgDriver } from "onceward/pg";
import { z } from "zod";

const { env } = process;
const databaseUrl = env.CONFORMANCE_DATABASE;
const isMysql = databaseUrl.startsWith("mysql:");
const pool = isMysql
  ? (await import("mysql2/promise")).createPool(databaseUrl)
  : new (await import("pg")).Pool({ connectionString: databaseUrl });
const ow = new Onceward({
  driver: isMysql ? mysql2Driver(pool) : pgDriver(pool),
  databaseUrl,
  url: env.CONFORMANCE_ONCEWARD,
  token: env.CONFORMANCE_TOKEN,
  requests: { lease: "4s" },
});

class Unprocessable extends Error {}
class TooManyRequests extends Error {}

function post(prefix, key, payload) {
  const headers = { "idempotency-key": key, "content-type": "application/json" };
  return fetch(`${env.CONFORMANCE_PROVIDER}/${prefix}/${payload.id}`, {
    method: "POST",
    headers,
    body: stringifyJson(payload),
  });
}

async function bodyOf(answer) {
  const body = await answer.text();
  if (answer.ok) return JSON.parse(body);
  throw new ({ 422: Unprocessable, 429: TooManyRequests }[answer.status] ?? Error)(
    `The provider answered ${answer.status}.`,
  );
}

const payload = z.object({
  id: z.string(),
  note: z.string().nullish(),
  amount: z.unknown().transform(Decimal.from).nullish(),
});
const sendTo = (prefix) => async (payload, attempt) => bodyOf(await post(prefix, attempt.key, payload));
const usual = { payload, timeout: "1s" };

async function find({ id }) {
  const answer = await fetch(`${env.CONFORMANCE_PROVIDER}/lookup/${id}`);
  return answer.status === 404 ? Finding.absent() : Finding.found(await bodyOf(answer));
}

const effects = {
  keyed: ow.effect("keyed", { ...usual, keyTtl: "24h" }, sendTo("keyed")),
  lookup: ow.effect("lookup", { ...usual, lookup: { after: "2s", find } }, sendTo("bare")),
  bare: ow.effect("bare", { ...usual, refusedOn: Unprocessable, notAppliedOn: TooManyRequests }, sendTo("bare")),
};

/** One write that a rollback undoes, and one that it cannot. */
async function work(database, id) {
  await database.query(`INSERT INTO writes VALUES (${isMysql ? "?" : "$1"})`, [id]);
  return post("bare", id, { id });
}

async function onEvent(message) {
  const body = await buffer(message);
  const event = parseJson(body.toString());
  await ow.once({ consumer: "conformance", id: event.id, body }, async (tx) => {
    for (const { event_id: eventId, account, amount } of event.entries) {
      await ow.ledger.post(tx, { type: "point", eventId, account, amount });
    }
    for (const { type, event_id: eventId, payload, recipient, ordering_key: orderingKey } of event.effects) {
      await (effects[type] ??= ow.externalEffect(type)).enqueue(tx, eventId, payload, { recipient, orderingKey });
    }
    await bodyOf(await work(tx, event.id));
  });
}

/** Express's response and Fastify's reply both have these methods. */
async function answerAsProvider(request, response, tx) {
  const answer = await work(tx ?? pool, request.headers["x-request-id"]);
  if (answer.headers.has("retry-after")) response.header("retry-after", answer.headers.get("retry-after"));
  response
    .status(answer.status)
    .type("application/json")
    .send(await answer.text());
}

const framework = process.argv[2];
const [{ default: makeApp }, { idempotency }] = await Promise.all([import(framework), import(`onceward/${framework}`)]);
const idempotent = idempotency(ow, { caller: (request) => request.headers["x-user"] });
const app = makeApp();
if (framework === "fastify") {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", (request, payload, done) => done(null));
}
app.post("/events", async (request, response) => {
  await onEvent(request.raw ?? request);
  response.status(204).send();
});
app.all("/orders", idempotent(answerAsProvider));
app.all("/orders/:rest", idempotent(answerAsProvider));
app.post("/payments", idempotent.withoutTransaction(answerAsProvider));

await ow.start();
app.listen({ host: "127.0.0.1", port: Number(env.CONFORMANCE_PORT) }, () => console.log("The app is ready"));
process.on("SIGTERM", () => ow.stop().then(() => process.exit()));
