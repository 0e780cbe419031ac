// Stacked bars over time. The pointer or the arrow keys pick a bar, and the legend reads it out.
import { fill, h, svg } from "./dom.js";
import { clock, number } from "./format.js";

const MOST_BARS = 60;
const MINUTE_MS = 60_000;

/** @typedef {{ measure: Measure, label: string, tone: string }} Series */

/**
 * @param {string} title
 * @param {Activity} activity
 * @param {number} minutes
 * @param {Series[]} series
 */
export function chart(title, activity, minutes, series) {
  const length = Math.min(minutes, MOST_BARS);
  const step = (minutes * MINUTE_MS) / length;
  const start = (Math.floor(Date.parse(activity.now) / step) + 1 - length) * step;
  const bars = Array.from({ length }, () => series.map(() => 0));
  for (const item of activity.items) {
    const bar = bars[Math.floor((Date.parse(item.at) - start) / step)];
    if (bar) series.forEach(({ measure }, index) => (bar[index] += item[measure]));
  }
  const top = ceiling(Math.max(...bars.map(sum)));
  const totals = series.map((_, index) => sum(bars.map((bar) => bar[index])));

  const legend = h("figcaption", { "aria-live": "polite" });
  const cursor = svg("rect", { class: "cursor", y: 0, width: 1, height: top });
  let picked = -1;
  /** @param {number} index The bar, or -1 for all. */
  function pick(index) {
    picked = index;
    cursor.setAttribute("x", String(index));
    const values = bars[index] ?? totals;
    const from = start + index * step;
    fill(legend,
      series.map(({ label, tone }, place) => h("span", { class: `key ${tone}` }, h("b", {}, number(values[place])), ` ${label}`)),
      h("span", { class: "period" }, index < 0 ? `${step / MINUTE_MS} min a bar` : `${clock(from)} to ${clock(from + step)}`),
    );
  }
  /** @param {number} index */
  const pickNearest = (index) => pick(Math.max(0, Math.min(length - 1, Math.floor(index))));
  pick(-1);

  const rects = bars.flatMap((bar, x) => bar.map((value, index) =>
    value > 0 && svg("rect", { class: series[index].tone, x: x + 0.12, width: 0.76, y: top - sum(bar.slice(0, index + 1)), height: value }),
  ));
  const plot = h("div", { class: "plot", tabindex: 0, role: "img", "aria-label": `${title}. Arrow keys read each bar.` },
    svg("svg", { viewBox: `0 0 ${length} ${top}`, preserveAspectRatio: "none" }, cursor, rects),
  );
  plot.addEventListener("pointermove", (event) => pickNearest(((event.clientX - plot.getBoundingClientRect().left) / plot.clientWidth) * length));
  plot.addEventListener("pointerleave", () => pick(-1));
  plot.addEventListener("blur", () => pick(-1));
  plot.addEventListener("keydown", ({ key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight") pickNearest(picked < 0 ? length : picked + (key === "ArrowLeft" ? -1 : 1));
  });

  /** @type {(style: string, labels: string[]) => HTMLElement} */
  const axis = (style, labels) => h("div", { class: style, "aria-hidden": "true" }, labels.map((label) => h("span", {}, label)));
  const times = [0, 1, 2].map((third) => clock(start + (third * length * step) / 3));
  return h("figure", { class: "chart" }, legend, axis("y-axis", [top, top / 2, 0].map(number)), plot, axis("x-axis", [...times, "now"]));
}

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/**
 * A round, even number that is at least `value`.
 * @param {number} value
 */
function ceiling(value) {
  const unit = 2 * 10 ** Math.max(0, Math.floor(Math.log10(value / 2)));
  return Math.max(2, Math.ceil(value / unit) * unit);
}
