// Line icons on a 24 by 24 grid.
import { svg } from "./dom.js";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const PATHS = {
  overview: "M3 12h4l3-8 4 16 3-8h4",
  unknown: `${RING}M9.5 9.5a2.5 2.5 0 1 1 3.6 2.2c-.7.4-1.1.9-1.1 1.6M12 16.6v.1`,
  effects: "M21 3 10 14M21 3l-7 18-4-7-7-4z",
  events: "M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5",
  requests: "M4 8h15l-4-4M20 16H5l4 4",
  jobs: "M4 5h16v14H4zM8 10l3 2-3 2M13 15h3",
  ledger: "M5 3h14v18H5zM9 8h6M9 12h6M9 16h3",
  audit: `${RING}M12 7v5l3 2`,
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  alert: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  check: `${RING}M8 12.5l3 3 5-6`,
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
