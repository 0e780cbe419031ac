// Situations in which a console could mislead an engineer on call or a support agent. Each has a server of its own.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text as readAll } from "node:stream/consumers";
import { test } from "node:test";
import { call, config, Harness, OPERATOR, until } from "./harness.mjs";
import { button, confirmWith, pastTheTimeout, readRecordsNow, search, sees, signIn } from "./steps.mjs";

/** @import { Page } from "playwright-core" */

const MORE_CONFIG = `
[consumers.shop]
verify = "none"
event_id = "{{ event.id }}"
prefix = "shop"
window = "1h"
ledger = [{ type = "point", account = "{{ event.member }}", amount = "{{ event.points }}", unit = "KRW" }]
effects = [{ type = "receipt", recipient = "{{ event.member }}" }]

[providers.post]
url = "SMTP"

[effects.mail]
provider = "post"
body = { from = "shop@example.com", to = "ana@example.com", subject = "{{ event_id }}", text = "Hello" }

[effects.refund]
provider = "keyed"
path = "/refunds"
money = true

[effects.coupon]
provider = "keyless"
path = "/coupons"
lookup = { path = "/lookup/{{ key }}", found = "{{ response.status == 200 }}" }

[effects.last-try]
provider = "keyless"
path = "/tries"
retry = { attempts = 1 }
`;

/**
 * @param {string} name
 * @param {(onceward: Harness, open: (hash: string) => Promise<Page>) => Promise<void>} body
 * @param {() => string} [extraConfig]
 */
function situation(name, body, extraConfig = () => "") {
  test(name, async (context) => {
    const onceward = new Harness();
    context.after(() => onceward.stop());
    await onceward.start((provider) => config(provider) + MORE_CONFIG + extraConfig());
    const { page, errors } = await onceward.tab();
    await page.goto(onceward.urls.admin);
    await signIn(page, OPERATOR);
    await sees(page, "Forced resends");
    await body(onceward, async (hash) => {
      await page.goto(`${onceward.urls.admin}/#/${hash}`);
      await page.reload();
      return page;
    });
    assert.deepEqual(errors, []);
  });
}

/** @type {(count: number) => number[]} */
const upTo = (count) => [...Array(count).keys()];

/**
 * Enqueues effects, and waits until all of their type are in this state.
 * @type {(onceward: Harness, type: string, ids: string[], state: string, more?: object) => Promise<void>}
 */
async function enqueue(onceward, type, ids, state, more) {
  for (const id of ids) await onceward.api("effects", { type, event_id: id, payload: { id }, ...more });
  await until(`${type} effects to be ${state}`, async () => (await onceward.api(`effects?type=${type}&state=${state}&limit=1000`)).items.length >= ids.length);
}

/** @type {(page: Page, reason: string) => Promise<void>} */
async function submitWith(page, reason) {
  await page.getByLabel("Reason, for").fill(reason);
  await page.getByLabel("Reason, for").press("Enter");
}

/** @type {(page: Page, count: number) => Promise<void>} */
const hasRows = (page, count) => until(`${count} rows`, async () => (await page.locator("tbody tr").count()) === count);

situation("a provider's export settles the effects that it lists as done", async (onceward, open) => {
  const ids = upTo(30).map((n) => `evt-${n}`);
  await onceward.fault({ action: "drop", when: "after", times: 0 });
  await enqueue(onceward, "sms", ids, "unknown");
  const rows = ids.map((id, n) => `${n},"Kim, Min-a",sms:${id},${n < 28 ? "Delivered" : "Failed"}`);
  const page = await open("unknown?type=sms");
  await button(page, "Paste applied list").click();
  await page.getByLabel("Effects that the provider applied").fill(["No,Name,Reference,Status", ...rows].join("\r\n"));
  await sees(page, "The column Reference names 30 of 30");
  await page.getByLabel("Delivered (28)").check();
  await page.getByLabel("The provider's records show").check();
  await submitWith(page, "their export");
  await sees(page, "sms · 2");
  assert.equal((await onceward.journal("evt-")).length, 30);
});

situation("a file of Message-IDs, and keys as their digests, name effects too", async (onceward, open) => {
  await onceward.fault({ service: "smtp", action: "drop", when: "after", times: 0 });
  await enqueue(onceward, "mail", ["m-1", "m-2"], "unknown");
  const [messageId] = JSON.stringify(await call(`${onceward.urls.provider}/_sandbox/journal`)).match(/<[0-9a-f]{32}[^>]*>/) ?? [];
  const page = await open("unknown?type=mail");
  await button(page, "Paste applied list").click();
  await page.getByLabel("Or a file").setInputFiles({ name: "log.tsv", mimeType: "text/plain", buffer: Buffer.from(`\ufeffTo\tMessage-ID\r\nana\t${messageId}\r\n`, "utf16le") });
  await sees(page, "The column Message-ID names 1 of 2");

  await onceward.fault({ action: "drop", when: "after" });
  await enqueue(onceward, "sms", ["long"], "unknown");
  await open("unknown?type=sms");
  await button(page, "Paste applied list").click();
  await page.getByLabel("Effects that the provider applied").fill(createHash("sha256").update("sms:long").digest("hex").slice(0, 38));
  await sees(page, "The list names 1 of 1");
});

situation("two consumers' events with one id each have their own story", async (onceward, open) => {
  await call(`${onceward.urls.intake}/events/orders`, { id: "1001", member: "ana", points: 7 });
  await call(`${onceward.urls.intake}/events/shop`, { id: "1001", member: "bo", points: 900 });
  const page = await open("");
  await search(page, "1001");
  const [ofOrders, ofShop] = await Promise.all(["orders", "shop"].map((name) => page.getByRole("region", { name: `1001, at ${name}` }).innerText()));
  assert.match(ofOrders, /7 points[^]*receipt:1001/);
  assert.doesNotMatch(ofOrders, /KRW|shop\.1001/);
  assert.match(ofShop, /900 KRW[^]*receipt:shop\.1001@/);
  assert.doesNotMatch(ofShop, /points|receipt:1001/);
});

situation("search finds a recipient, a dismissed event, and one failure among 130", async (onceward, open) => {
  await onceward.fault({ action: "fail", status: 400, contains: "member-129" });
  for (const n of upTo(130)) await onceward.api("effects", { type: "receipt", event_id: "sale", recipient: `member-${n}`, payload: {} });
  await onceward.reaches("receipt:sale:member-129", "failed");
  await fetch(`${onceward.urls.intake}/events/orders`, { method: "POST", body: '{"id":"no-member"}' });
  await onceward.api("events/1/dismiss", { reason: "a test order" });

  const page = await open("");
  await search(page, "member-7");
  await sees(page, "receipt:sale:member-7");
  await search(page, "no-member");
  await sees(page, "now dismissed");
  await search(page, "sale");
  assert.match(await page.locator("tbody tr").first().innerText(), /member-129\s+failed/i);
  await sees(page, "There are more effects than are shown.");
});

situation("a provider that answers 503 is named at the top, beside a healthy one", async (onceward, open) => {
  await onceward.fault({ action: "fail", status: 503, times: 0, contains: "/receipts" });
  await enqueue(onceward, "sms", upTo(20).map(String), "succeeded");
  await enqueue(onceward, "receipt", ["a", "b", "c"], "pending");
  const top = (await open("")).getByRole("region", { name: "Needs a person" });
  await top.getByText(/The provider keyed has been failing since .*\d/).waitFor();
  assert.match(await top.innerText(), /503/);
  assert.doesNotMatch(await top.innerText(), /keyless/);
});

const mailer = createServer(async (request, response) => {
  const { id } = JSON.parse(await readAll(request));
  response.writeHead(422).end(`the mailbox ${id}@example.com does not exist`);
}).listen(0, "127.0.0.1").unref();
await once(mailer, "listening");

situation("one provider's 130 bounces do not hide another's error", async (onceward, open) => {
  await enqueue(onceward, "newsletter", upTo(130).map((n) => `reader${n}`), "failed");
  await onceward.fault({ action: "fail", status: 401, times: 0 });
  await onceward.api("effects", { type: "receipt", event_id: "a", payload: {} });
  const page = await open("");
  const errors = page.getByRole("region", { name: "Providers" }).locator(".errors li");
  await errors.getByText("401").waitFor();
  assert.equal(await errors.count(), 2);
  await errors.getByRole("link", { name: "130 failed" }).click();
  await hasRows(page, 50);
}, () => `
[providers.mailer]
url = "http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (mailer.address()).port}"
[effects.newsletter]
provider = "mailer"
`);

situation("an action's report says what really happened", async (onceward, open) => {
  await onceward.fault({ action: "drop", when: "before", times: 0, lookups: true });
  await enqueue(onceward, "coupon", ["a", "b", "c"], "unknown");
  await enqueue(onceward, "last-try", ["a", "b"], "unknown");
  await enqueue(onceward, "sms", ["a"], "unknown");
  await onceward.api("effects/sms:a/resolve", { as: "applied", reason: "in their dashboard" });
  const page = await open("");
  await sees(page, "6 provider calls did not succeed");
  assert.match(await page.getByRole("region", { name: "Calls to providers" }).innerText(), /\b0 succeeded/);

  await open("unknown?type=coupon");
  await button(page, "Look up all").click();
  await button(page, "Look up (3)").click();
  await page.getByRole("alert").getByText("It did not settle 3 effects.").waitFor();

  await open("unknown?type=last-try");
  await pastTheTimeout();
  await button(page, "All the rest").click();
  await readRecordsNow(page);
  await confirmWith(page, "not in their export");
  await button(page, "Mark not applied (2)").click();
  await sees(page, "Now 2 failed.");
  await page.getByRole("alert").getByText("It did not settle 2 effects.").waitFor();
});

situation("a refused resend says that the first arrived, and a waiting effect links to its blocker", async (onceward, open) => {
  await enqueue(onceward, "mail", ["m"], "succeeded");
  await onceward.fault({ service: "smtp", action: "fail", status: 550 });
  await onceward.api("effects/mail:m/resend", { reason: "they lost it", generation: 1 });
  await onceward.reaches("mail:m", "failed");
  const page = await open("effects/mail%3Am");
  await sees(page, "Generation 1 arrived. The forced resend was not applied.");

  await onceward.fault({ action: "fail", status: 400 });
  await enqueue(onceward, "receipt", ["first"], "failed", { ordering_key: "ana" });
  await enqueue(onceward, "receipt", ["second"], "pending", { ordering_key: "ana" });
  await open("effects/receipt%3Asecond");
  await page.getByRole("link", { name: "receipt:first" }).waitFor();
  await open("");
  await page.getByRole("link", { name: "See what blocks them" }).click();
  await page.getByRole("heading", { name: "receipt:first" }).waitFor();
});

situation("one action among 300 is found and shared, and a request shows the answer that it was given", async (onceward, open) => {
  await onceward.fault({ service: "shop", action: "drop", when: "after" });
  await fetch(`${onceward.urls.gateway}/charges`, { method: "POST", headers: { "Idempotency-Key": "lost" }, body: "{}" });
  await onceward.api("requests/lost/resolve", { as: "applied", reason: "ticket 4711", status: 201, response: { id: "ch_77" } });
  for (const n of upTo(300)) await onceward.api(`providers/keyed/${n % 2 ? "resume" : "pause"}`, { reason: "a drill" });

  const page = await open("audit");
  await page.getByLabel("Contains").fill("4711");
  await button(page, "Filter").click();
  await hasRows(page, 1);
  await page.getByRole("link", { name: "#1" }).click();
  await page.getByRole("heading", { name: "Audit entry #1" }).waitFor();
  await page.reload();
  await page.getByRole("link", { name: "lost" }).click();
  await page.getByRole("region", { name: "Requests" }).getByRole("link", { name: "lost" }).click();
  await page.getByRole("region", { name: "The answer that an operator gave" }).getByText("ch_77").waitFor();
  await page.getByRole("region", { name: "Operator actions" }).getByText("ticket 4711").waitFor();
});

situation("asking again shows fresh results, and Back keeps the loaded rows", async (onceward, open) => {
  const page = await open("");
  await search(page, "late");
  await sees(page, "Nothing was found.");
  await enqueue(onceward, "receipt", ["late"], "succeeded");
  await search(page, "late");
  await sees(page, "receipt:late");

  await open("effects");
  await hasRows(page, 1);
  await enqueue(onceward, "sms", upTo(119).map(String), "succeeded");
  await button(page, "Filter").click();
  await button(page, "Show more").click();
  await hasRows(page, 100);
  await page.locator("tbody tr").last().getByRole("link").click();
  await sees(page, "The provider applied it.");
  await page.goBack();
  await hasRows(page, 100);
  await until("the old place on the page", () => page.evaluate(() => scrollY > 1000));
});

situation("an account shows its own units, newest first, and an event its text or bytes", async (onceward, open) => {
  for (const points of [100, 250]) await call(`${onceward.urls.intake}/events/shop`, { id: `${points}`, member: "bo", points });
  const page = await open("ledger?account=bo");
  await sees(page, "350 KRW");
  assert.match(await page.locator("tbody tr").first().innerText(), /\+250 KRW/);
  assert.equal(await page.getByText("0 points").count(), 0);

  for (const body of [Buffer.from('\ufeff{"name":"민아"}', "utf16le"), Buffer.from([0xde, 0xad, 0x00, 0xff])]) {
    await fetch(`${onceward.urls.intake}/events/orders`, { method: "POST", body });
  }
  await open("events/1");
  await sees(page, "민아");
  await open("events/2");
  await sees(page, "de ad 00 ff");
});

situation("two callers with one key are told apart, and 60 events are retried at once", async (onceward, open) => {
  await onceward.fault({ service: "shop", action: "drop", when: "after", times: 2 });
  for (const caller of ["ana", "bo"]) {
    await fetch(`${onceward.urls.gateway}/charges`, { method: "POST", headers: { "Idempotency-Key": "same", Authorization: `Bearer ${caller}` }, body: caller });
  }
  const page = await open("requests");
  await hasRows(page, 2);
  assert.equal(new Set(await page.locator('td[data-label="Caller"]').allInnerTexts()).size, 2);

  for (const n of upTo(61)) {
    await fetch(`${onceward.urls.intake}/events/${n ? "orders" : "shop"}`, { method: "POST", body: JSON.stringify({ id: `e${n}`, memberId: "cy", points: 1 }) });
  }
  await onceward.reconfigure((text) => text.replaceAll("event.member ", "event.memberId "));
  await open("events");
  await page.getByLabel("Consumer").fill("orders");
  await button(page, "Filter").click();
  await page.waitForURL(/consumer=orders/);
  await until("the filter", async () => !(await page.locator("tbody").innerText()).includes("shop"));
  await button(page, "Retry all matching").click();
  await button(page, "Retry (60)").waitFor();
  await submitWith(page, "the rule is mended");
  await sees(page, "Handled 60 of 60 events.");
  assert.equal((await onceward.api("ledger/accounts/cy")).balance, 60);
});

situation("only actions that can work are offered", async (onceward, open) => {
  await enqueue(onceward, "refund", ["a"], "succeeded");
  await onceward.fault({ action: "drop", when: "before", times: 0 });
  await enqueue(onceward, "sms", ["a"], "unknown");
  const page = await open("effects/refund%3Aa");
  const offered = () => page.getByRole("main").getByRole("button").allInnerTexts();
  await sees(page, "The provider applied it.");
  assert.deepEqual(await offered(), []);

  await onceward.fault({ service: "smtp", action: "drop", when: "after" });
  await enqueue(onceward, "mail", ["a"], "unknown");
  await open("effects/mail%3Aa");
  await sees(page, "The provider may be at work on the last call");
  assert.deepEqual(await offered(), ["Mark applied", "Force resend", "Cancel sending"]);

  await open("effects/sms%3Aa");
  for (const attempt of [1, 2]) {
    await sees(page, `Attempt ${attempt}: outcome unknown`);
    await button(page, "Mark not applied").click();
    await confirmWith(page, "they have no record");
    await submitWith(page, "they have no record");
  }
  await sees(page, "Attempt 3: outcome unknown");
});

situation("an outage can be settled on a phone", async (onceward, open) => {
  await onceward.fault({ action: "drop", when: "after", times: 3 });
  await enqueue(onceward, "sms", ["a", "b", "c"], "unknown");
  const page = await open("");
  await page.setViewportSize({ width: 360, height: 740 });
  const pause = page.getByRole("listitem").filter({ hasText: "keyless" }).getByRole("button", { name: "Pause" }).first();
  assert.ok(((await pause.boundingBox())?.y ?? Infinity) < 740, "Pause is on the first screen");
  for (const hash of ["effects", "effects/sms%3Aa", "search?q=a", "", "unknown?type=sms"]) {
    await open(hash);
    await page.getByRole("main").getByRole("link", { name: /sms/ }).first().waitFor();
    const small = await page.locator("a:visible, button:visible").evaluateAll((all) =>
      all.filter((target) => target.getBoundingClientRect().height < 44 && target.getBoundingClientRect().top >= 0).map((target) => target.textContent));
    assert.deepEqual(small, [], hash);
  }
  await button(page, "Pause").click();
  await submitWith(page, "an outage");
  await button(page, "Resume").waitFor();
  await button(page, "Paste applied list").click();
  await page.getByLabel("Effects that the provider applied").fill("a\nb\nc");
  await sees(page, "The list names 3 of 3");
  await confirmWith(page, "their dashboard");
  await button(page, "Mark applied (3)").click();
  await sees(page, "No effect is unknown.");
});
