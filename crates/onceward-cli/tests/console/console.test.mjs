// The console in Chromium, against the real binary. What happened is counted at the sandbox's journal.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, before, test } from "node:test";
import { call, Harness, OPERATOR, until, VIEWER } from "./harness.mjs";
import { button, confirmWith, localTime, pastTheTimeout, readRecordsNow, search, sees, signIn } from "./steps.mjs";

/** @import { Page } from "playwright-core" */

const onceward = new Harness();
before(() => onceward.start());
after(() => onceward.stop());

/**
 * A test that starts signed in at an address.
 * @param {string} name
 * @param {(open: (hash: string, token?: string) => Promise<Page>) => Promise<void>} body
 */
function scenario(name, body) {
  test(name, async () => {
    const { page, errors } = await onceward.tab();
    try {
      await body(async (hash, token = OPERATOR) => {
        await page.goto(`${onceward.urls.admin}/#/${hash}`);
        await signIn(page, token);
        return page;
      });
      assert.deepEqual(errors, []);
    } finally {
      await page.close();
    }
  });
}

/** @type {(type: string, id: string) => Promise<void>} */
async function succeeded(type, id) {
  await onceward.api("effects", { type, event_id: id, payload: { id } });
  await onceward.reaches(`${type}:${id}`, "succeeded");
}

/**
 * Makes an effect whose call is dropped before or after the provider acts.
 * @type {(type: string, id: string, when: "before" | "after") => Promise<void>}
 */
async function unknown(type, id, when) {
  await onceward.fault({ action: "drop", when, contains: id });
  await onceward.api("effects", { type, event_id: id, payload: { id } });
  await onceward.reaches(`${type}:${id}`, "unknown");
}

scenario("only a right token signs in, until the user signs out", async (open) => {
  const page = await open("", "not-the-right-secret");
  await sees(page, "That token was not accepted.");
  await signIn(page, OPERATOR);
  await sees(page, "Forced resends");
  await page.reload();
  await sees(page, "on-call · operator");
  await button(page, "Sign out").click();
  await page.getByLabel("Token").waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});

test("the demo's link opens its console, and leaves no token in the address", async () => {
  const { page, errors } = await onceward.tab();
  await page.goto(await onceward.demoLink());
  await sees(page, "Forced resends");
  await sees(page, "onceward.token · operator");
  assert.doesNotMatch(page.url(), /token/);
  assert.deepEqual(errors, []);
  await page.close();
});

scenario("a viewer can look but not act", async (open) => {
  await succeeded("receipt", "viewed");
  const page = await open("effects/receipt%3Aviewed", VIEWER);
  assert.ok(await button(page, "Force resend").isDisabled());
});

scenario("search tells an event's story, and rounds no number", async (open) => {
  await onceward.fault({ action: "drop", when: "after", contains: "order/1" });
  await call(`${onceward.urls.intake}/events/orders`, '{"id":"order/1 #?","member":"ana","points":9007199254740993}');
  const key = "receipt:order%2F1%20%23%3F";
  await onceward.reaches(key, "succeeded");

  const page = await open("");
  await search(page, "order/1 #?");
  assert.deepEqual((await page.locator(".timeline strong").allTextContents()).slice(-3), ["Effect enqueued", "Attempt 1: outcome unknown", "Attempt 2: applied"]);
  await sees(page, "Event accepted by orders");
  await search(page, key);
  await page.getByRole("link", { name: key }).first().click();
  await sees(page, '"points": 9007199254740993');
  await search(page, "ana");
  await page.getByRole("link", { name: "ana", exact: true }).first().click();
  await sees(page, "Balance of ana");
  await sees(page, "+9,007,199,254,740,993 points");
  await search(page, "nobody");
  await sees(page, "Nothing was found.");
});

scenario("a dismissed event leaves the list, and can still be retried", async (open) => {
  await fetch(`${onceward.urls.intake}/events/orders`, { method: "POST", body: '{"id":"no-member"}' });
  const page = await open("events");
  await page.getByRole("row", { name: "no-member" }).getByRole("link").first().click();
  await button(page, "Dismiss").click();
  await page.getByLabel("Reason").fill("a test order");
  await page.getByLabel("Reason").press("Enter");
  await sees(page, "Dismissed the event.");
  await button(page, "Dismiss").waitFor({ state: "detached" });
  assert.ok(await button(page, "Retry").isEnabled());
  await page.getByRole("link", { name: "Events", exact: true }).click();
  await sees(page, "No event is rejected.");
  await page.getByRole("link", { name: "dismissed" }).click();
  await sees(page, "no-member");
});

scenario("a retry that is rejected again says why", async (open) => {
  await fetch(`${onceward.urls.intake}/events/orders`, { method: "POST", body: '{"id":"half","member":"ana","points":0.5}' });
  const page = await open("events");
  await page.getByRole("row", { name: "half" }).getByRole("link").first().click();
  await button(page, "Retry").click();
  await page.getByLabel("Reason").fill("once more");
  await page.getByLabel("Reason").press("Enter");
  await sees(page, /It was not done \(rejected\): .*not a whole number/);
});

scenario("a conflict is applied under a new id, once", async (open) => {
  for (const points of [5, 700]) await call(`${onceward.urls.intake}/events/orders`, { id: "reused", member: "bo", points });
  const page = await open("events?state=conflict");
  await page.getByRole("row", { name: "reused" }).getByRole("link").first().click();
  await button(page, "Apply under a new id").click();
  await page.getByRole("textbox", { name: "New id" }).fill("reused-2");
  await confirmWith(page, "their export has two orders");
  await page.getByLabel("Reason").press("Enter");
  await sees(page, "Handled the event as reused-2: processed.");
  await button(page, "Apply under a new id").waitFor({ state: "detached" });
  assert.equal((await onceward.api("ledger/accounts/bo")).balance, 705);
});

scenario("resolving as applied sends nothing, and keeps the response's digits", async (open) => {
  await unknown("sms", "lost-answer", "after");
  const page = await open("effects/sms%3Alost-answer");
  await button(page, "Mark applied").click();
  await page.getByLabel("response (JSON").fill("{oops");
  await confirmWith(page, "it is in their dashboard");
  await page.getByLabel("Reason").press("Enter");
  await sees(page, "not valid JSON");
  await page.getByLabel("response (JSON").fill('{"id": 18446744073709551615}');
  await page.getByLabel("Reason").press("Enter");
  await sees(page, "Resolve by on-call");
  await sees(page, '"id": 18446744073709551615');
  await onceward.reaches("sms:lost-answer", "succeeded");
  assert.equal((await onceward.journal("lost-answer")).length, 1);
});

scenario("a pasted list and then the rest settle a queue, with no duplicate", async (open) => {
  await unknown("parcel", "box-1", "after");
  await unknown("parcel", "box-2", "after");
  await unknown("parcel", "box-3", "before");
  const page = await open("unknown?type=parcel");
  await button(page, "Paste applied list").click();
  await page.getByLabel("Effects that the provider applied").fill('parcel:box-1\n"box-2",\nstaging:parcel:box-3\n');
  await sees(page, "The list names 2 of 3 effects in doubt");
  await sees(page, "1 line matched no effect in doubt");
  await confirmWith(page, "their export");
  await button(page, "Mark applied (2)").click();
  await sees(page, "parcel · 1");

  await button(page, "All the rest").click();
  await sees(page, "this makes a duplicate");
  await sees(page, "Give the time");
  await pastTheTimeout();
  await readRecordsNow(page);
  await sees(page, "This applies to 1 effect");
  // This one happened, and nobody has checked it: the action must leave it alone.
  await unknown("parcel", "box-4", "after");
  await confirmWith(page, "not in their export");
  await button(page, "Mark not applied (1)").click();
  await sees(page, "Marked not applied: 1 of 1 effect.");
  await onceward.reaches("parcel:box-3", "succeeded");
  await onceward.reaches("parcel:box-4", "unknown");
  for (const id of ["box-1", "box-2", "box-3", "box-4"]) assert.equal((await onceward.journal(id)).length, 1, id);
});

scenario("a pasted list covers calls that hung as it was opened, so the rest does not send them again", async (open) => {
  await unknown("letter", "page-0", "before");
  const page = await open("unknown?type=letter");
  await button(page, "Paste applied list").waitFor();
  await onceward.fault({ action: "hang", when: "after", contains: "page-1" });
  await onceward.api("effects", { type: "letter", event_id: "page-1", payload: { id: "page-1" } });
  await onceward.reaches("letter:page-1", "sending");
  await button(page, "Paste applied list").click();
  await sees(page, "The list names 0 of 2");
  await onceward.reaches("letter:page-1", "unknown");
  await page.getByLabel("Effects that the provider applied").fill("letter:page-1");
  await sees(page, "The list names 1 of 2");
  await confirmWith(page, "their export");
  await button(page, "Mark applied (1)").click();
  await sees(page, "Marked applied");

  await button(page, "All the rest").click();
  await pastTheTimeout();
  await readRecordsNow(page);
  await confirmWith(page, "not in their export");
  await button(page, "Mark not applied (1)").click();
  await onceward.reaches("letter:page-0", "succeeded");
  for (const id of ["page-0", "page-1"]) assert.equal((await onceward.journal(id)).length, 1, id);
});

scenario("a request's old row does not release its later attempt", async (open) => {
  /** @param {"before" | "after"} when */
  const lose = async (when) => {
    await onceward.fault({ service: "shop", action: "drop", when, contains: "stale-row" });
    await fetch(`${onceward.urls.gateway}/charges`, { method: "POST", headers: { "Idempotency-Key": "stale-row" }, body: "stale-row" });
    await pastTheTimeout();
  };
  await lose("before");
  const page = await open("requests");
  await button(page, "Mark not applied").click();
  await onceward.api("requests/stale-row/resolve", { as: "not-applied", reason: "not in the shop" });
  await lose("after");
  await confirmWith(page, "not in the shop either");
  await page.getByLabel("Reason").press("Enter");
  await page.getByRole("dialog").getByRole("alert").getByText("attempt").waitFor();
  assert.equal((await onceward.api("requests/stale-row")).state, "unknown");
});

scenario("an effect that is unknown again is left out of the rest, and settled on its own page", async (open) => {
  await unknown("sms", "twice-lost", "before");
  await pastTheTimeout();
  const firstCheck = localTime();
  await onceward.fault({ when: "before", action: "drop", contains: "twice-lost" });
  await onceward.api("effects/sms:twice-lost/resolve", { as: "not-applied", reason: "not in their export" });
  await onceward.reaches("sms:twice-lost", "unknown");
  const page = await open("unknown?type=sms");
  await button(page, "All the rest").click();
  await page.getByLabel("records were read").fill(firstCheck);
  await sees(page, "1 effect left out");
  await button(page, "Close").click();
  await pastTheTimeout();

  await page.getByRole("link", { name: "sms:twice-lost" }).click();
  await button(page, "Mark not applied").click();
  await confirmWith(page, "not in today's export either");
  await page.getByLabel("Reason").press("Enter");
  await onceward.reaches("sms:twice-lost", "succeeded");
  assert.equal((await onceward.journal("twice-lost")).length, 1);
});

scenario("a resend that is submitted twice is sent once", async (open) => {
  await succeeded("receipt", "again");
  const page = await open("effects/receipt%3Aagain");
  await button(page, "Force resend").click();
  await confirmWith(page, "the customer lost it");

  // The first order arrives and its answer is lost, so the operator submits it again.
  await page.route("**/resend", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  const submit = page.getByRole("dialog").getByRole("button", { name: "Force resend" });
  await submit.click();
  await sees(page, "The action may have been taken");
  await until("the resend", async () => (await onceward.journal("again")).length === 2);
  await onceward.reaches("receipt:again", "succeeded");
  await submit.click();
  await sees(page, /generation 2, not 1/);
  await button(page, "Close").click();
  await sees(page, "Attempt 2, generation 2: applied");

  assert.deepEqual((await onceward.journal("again")).map(({ key }) => key), ["receipt:again", "receipt:again~2"]);
  assert.equal((await onceward.api("effects/receipt%3Aagain")).audit.length, 1);
});

scenario("markup in a payload, an answer and a reason shows as text", async (open) => {
  /** @param {string} place */
  const markup = (place) => `<img src=x id=injected><b>${place}</b>`;
  await onceward.api("effects", { type: "echo", event_id: "markup", payload: { note: markup("payload"), order: markup("answer") } });
  await onceward.reaches("echo:markup", "succeeded");
  const page = await open("effects/echo%3Amarkup");
  await page.getByRole("region", { name: "Payload" }).getByText(markup("payload")).waitFor();
  await page.getByRole("region", { name: "Last response" }).getByText(markup("answer")).waitFor();
  await button(page, "Force resend").click();
  await confirmWith(page, markup("reason"));
  await page.getByLabel("Reason").press("Enter");
  await sees(page, markup("reason"));
  assert.equal(await page.locator("#injected").count(), 0);
  await page.getByRole("link", { name: "Audit log" }).click();
  await page.getByRole("cell", { name: markup("reason") }).waitFor();
  assert.equal(await page.locator("#injected").count(), 0);
});

scenario("an effect can be found and resolved by keyboard alone", async (open) => {
  await unknown("sms", "no-mouse", "before");
  await pastTheTimeout();
  const page = await open("");
  const focused = () => page.evaluate(() => document.activeElement?.textContent);
  /** @param {string} text */
  const tabTo = async (text) => {
    for (let presses = 0; (await focused()) !== text; presses++) {
      assert.ok(presses < 20, `Tab does not reach ${text}`);
      await page.keyboard.press("Tab");
    }
  };
  await sees(page, "Forced resends");
  await page.keyboard.type("/no-mouse\n");
  await page.getByRole("heading", { name: "no-mouse" }).waitFor();
  await tabTo("sms:no-mouse");
  await page.keyboard.press("Enter");
  await button(page, "Mark not applied").waitFor();
  await tabTo("Mark not applied");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Escape");
  await page.locator("dialog").waitFor({ state: "detached" });
  assert.equal(await focused(), "Mark not applied");

  await page.keyboard.press("Enter");
  // Without the tick, Enter only moves to the checkbox.
  await page.keyboard.type("they have no record\n");
  assert.ok(await page.getByRole("checkbox").evaluate((box) => box === document.activeElement));
  await page.keyboard.press("Space");
  await page.keyboard.press("Enter");
  await onceward.reaches("sms:no-mouse", "succeeded");
  assert.equal((await onceward.journal("no-mouse")).length, 1);
});

scenario("an adjustment that is submitted twice posts once, and shows on the statement", async (open) => {
  await onceward.api("ledger/units", { unit: "days", decimals: 1, reason: "half days" });
  await onceward.api("ledger/entries", { type: "leave", event_id: "2027", account: "mina", amount: 15, unit: "days", expires_at: "2999-01-01T00:00Z" });
  const page = await open("ledger?account=mina");
  await button(page, "Adjust").click();
  await page.getByLabel("Amount").fill("-0.5");
  await page.getByLabel("Memo").fill("Friday afternoon");
  await page.getByLabel("Reason").fill("ticket 12");
  await page.route("**/adjustments", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "Post").click();
  await sees(page, "The action may have been taken");
  await button(page, "Post").click();
  await page.getByRole("row", { name: /Friday afternoon.*-0\.5 days.*14\.5/ }).waitFor();
  await page.getByRole("region", { name: "What expires when" }).getByText("14.5 days").waitFor();
  assert.equal((await onceward.api("audit?action=ledger.post")).items[0].reason, "ticket 12");

  await fetch(`${onceward.urls.admin}/v1/ledger/reverse`, { method: "POST", headers: { Authorization: `Bearer ${OPERATOR}` }, body: '{"type":"leave","event_id":"early"}' });
  await page.getByRole("link", { name: "Ledger" }).click();
  await page.getByRole("region", { name: "Total owed" }).getByRole("row", { name: /days.*14\.5/ }).waitFor();
  const [file] = await Promise.all([page.waitForEvent("download"), button(page, "Export all entries").click()]);
  assert.match(await readFile(await file.path(), "utf8"), /Friday afternoon/);
  await button(page, "Withdraw").click();
  await page.getByLabel("Reason").fill("a mistake");
  await page.keyboard.press("Enter");
  await sees(page, "Withdrew the reversal.");
});

scenario("a failed job needs a person, who lets it run again", async (open) => {
  assert.equal(await onceward.command("run", "--key", "payroll:12", "--", "false"), 1);
  const page = await open("");
  await page.getByRole("listitem").filter({ hasText: "1 job failed" }).getByRole("link").click();
  await button(page, "Let it run again").click();
  await confirmWith(page, "the bank is back");
  await page.getByLabel("Reason").press("Enter");
  await sees(page, "No job is failed.");
  assert.equal(await onceward.command("run", "--key", "payroll:12", "--", "true"), 0);
});

scenario("every section opens and fits a phone", async (open) => {
  const page = await open("");
  await page.setViewportSize({ width: 360, height: 740 });
  const titles = { Unknown: "Unknown outcomes", Effects: "Effects", Events: "Set-aside events", Requests: "Requests", Jobs: "Jobs", Ledger: "Ledger", "Audit log": "Audit log", Overview: "Overview" };
  for (const [name, title] of Object.entries(titles)) {
    await page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name }).click();
    await page.getByRole("heading", { name: title, level: 1 }).waitFor();
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), name);
  }
});
