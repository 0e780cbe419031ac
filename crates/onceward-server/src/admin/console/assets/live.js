// Keeps part of a page up to date without disturbing the person who reads it.
import { fill, h } from "./dom.js";
import { messageOf } from "./format.js";
import { notice } from "./widgets.js";

const INTERVAL_MS = 3000;
const FOCUSABLE = "a, button, summary, input, select, [tabindex]";

/**
 * Runs a task again and again while the tab is visible, until the signal is aborted.
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} task
 */
export async function poll(signal, task) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
    if (signal.aborted) return;
    if (!document.hidden) await task();
  }
}

/**
 * Draws sections now and at intervals. Only those that come out differently are replaced.
 * @param {AbortSignal} signal
 * @param {() => Promise<HTMLElement[]>} draw
 */
export async function live(signal, draw) {
  const shown = await draw();
  // Sections are compared as first drawn, so that a part that the reader has expanded does not count as a change.
  let drawn = shown.map((section) => section.cloneNode(true));
  const stale = h("div", { role: "status" });
  const root = h("div", { class: "stack" }, stale, shown);
  poll(signal, async () => {
    try {
      const sections = await draw();
      if (document.querySelector("dialog")) return;
      const copies = sections.map((section) => section.cloneNode(true));
      keepingFocus(root, () => {
        for (const gone of shown.splice(sections.length)) gone.remove();
        sections.forEach((section, index) => {
          if (section.isEqualNode(drawn[index])) return;
          if (shown[index]) shown[index].replaceWith(section);
          else root.append(section);
          shown[index] = section;
        });
      });
      drawn = copies;
      fill(stale);
    } catch (error) {
      fill(stale, notice("warn", `This page is out of date. ${messageOf(error)}`));
    }
  });
  return root;
}

/**
 * Makes a change. If that removes the focused control, the matching control in the new content gets the focus.
 * @param {HTMLElement} root
 * @param {() => void} change
 */
export function keepingFocus(root, change) {
  const focused = document.activeElement;
  /** @param {Element} element */
  const identity = (element) => element.getAttribute("name") ?? element.getAttribute("href") ?? element.getAttribute("aria-label") ?? element.textContent;
  const matching = () => [...root.querySelectorAll(FOCUSABLE)].filter((other) => focused && identity(other) === identity(focused));
  const place = focused ? matching().indexOf(focused) : -1;
  change();
  if (place < 0 || focused?.isConnected) return;
  const successor = matching()[place] ?? root.closest("main");
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}
