// Moving between pages, and remembering how far the user had got on each, for Back.

/** Draws the current page again, from fresh data. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/**
 * Shows the page at this address, even if it is showing already.
 * @param {string} address
 */
export function go(address) {
  remember("scroll", scrollY);
  if (new URL(address, location.href).hash === location.hash) refresh();
  else location.hash = address;
}

/**
 * Keeps a number with this entry of the browser's history.
 * @param {string} name
 * @param {number} value
 */
export const remember = (name, value) => history.replaceState({ ...history.state, [name]: value }, "");

/** @type {(name: string) => number} */
export const remembered = (name) => history.state?.[name] ?? 0;

/** Sends clicks on the console's own links through `go`. */
export function followLinks() {
  history.scrollRestoration = "manual";
  addEventListener("click", (event) => {
    const address = event.target instanceof Element && event.target.closest("a")?.getAttribute("href");
    if (!address || !address.startsWith("#/") || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(address);
  });
}
