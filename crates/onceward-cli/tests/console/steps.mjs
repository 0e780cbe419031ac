// What an operator does in the browser.
import { setTimeout as sleep } from "node:timers/promises";
import { TIMEOUT_MS } from "./harness.mjs";

/** @import { Page } from "playwright-core" */

/** @type {(page: Page, token: string) => Promise<void>} */
export async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

/** @type {(page: Page, text: string | RegExp) => Promise<void>} */
export const sees = (page, text) => page.getByText(text).first().waitFor();

/** @type {(page: Page, name: string) => import("playwright-core").Locator} */
export const button = (page, name) => page.getByRole("button", { name, exact: true });

/** @type {(page: Page, reason: string) => Promise<void>} */
export async function confirmWith(page, reason) {
  await page.getByLabel("Reason").fill(reason);
  await page.getByRole("checkbox").check();
}

/** Waits until the calls so far cannot still be running, by a clock that shows whole seconds. */
export const pastTheTimeout = () => sleep(TIMEOUT_MS + 1000);

/** Now, as a time field takes it. */
export const localTime = () => new Date().toLocaleString("sv").replace(" ", "T").replace(/:00$/, "");

/** @type {(page: Page) => Promise<void>} */
export const readRecordsNow = (page) => page.getByLabel("records were read").fill(localTime());

/** @type {(page: Page, text: string) => Promise<void>} */
export async function search(page, text) {
  await page.getByRole("searchbox").fill(text);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: text, exact: true }).waitFor();
}
