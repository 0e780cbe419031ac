// Settles a paid order once. Usage: node order-paid.mjs EVENT_ID MEMBER AMOUNT

import console from "node:console";
import process from "node:process";
import pg from "pg";

/**
 * Takes one client and not a pool, whose queries would each run in a transaction of their own.
 *
 * @param {pg.ClientBase} db
 * @param {string} eventId
 * @param {string} member
 * @param {bigint} amount
 */
async function settle(db, eventId, member, amount) {
  /** @type {(call: string, ...values: unknown[]) => Promise<unknown>} */
  const select = async (call, ...values) => (await db.query(`SELECT ${call} AS result`, values)).rows[0].result;

  if (!(await select("onceward.receive('settlement', $1)", eventId))) return "duplicate";

  // Post first: a refusal commits too, so that it stands when the event comes again.
  const points = amount / 100n;
  const posted = await select("onceward.post('point', $1, $2, $3)", eventId, member, points);
  if (posted === "conflict") throw new Error(`${eventId} was posted with another member or amount`);
  if (posted === "refused") return "refused";

  await db.query("INSERT INTO settlements VALUES ($1, $2, $3)", [eventId, member, amount]);

  // PostgreSQL makes the JSON, because JSON.stringify takes no bigint.
  const receipt = "jsonb_build_object('member', $2::text, 'points', $3::bigint)";
  const enqueued = await select(`onceward.enqueue('receipt', $1, ${receipt})`, eventId, member, points);
  if (enqueued === "conflict") throw new Error(`${eventId} already has another receipt`);
  return "processed";
}

const [eventId, member, amount] = process.argv.slice(2);
const db = new pg.Client(process.env.DATABASE_URL);
await db.connect();
try {
  await db.query("BEGIN");
  const result = await settle(db, eventId, member, BigInt(amount));
  await db.query("COMMIT");
  // Acknowledge the message here.
  console.log(result);
} finally {
  // After an error, this rolls the transaction back.
  await db.end();
}
