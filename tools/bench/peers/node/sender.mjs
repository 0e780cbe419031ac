// The work of both libraries' handlers. It posts on a kept connection, which costs less CPU than fetch.

import { Agent, request } from "node:http";
import { env } from "node:process";

const agent = new Agent({ keepAlive: true });

/**
 * @param {string} key
 * @param {unknown} coupon
 * @returns {Promise<void>}
 */
export function send(key, coupon) {
  return new Promise((resolve, reject) => {
    const options = { agent, method: "POST", headers: { "idempotency-key": key } };
    request(`http://${env.RECEIVER}/coupons`, options, (answer) => {
      if (answer.statusCode !== 201) reject(new Error(`The stub answered ${answer.statusCode}`));
      answer.on("end", resolve).on("error", reject).resume();
    })
      .on("error", reject)
      .end(JSON.stringify(coupon));
  });
}
