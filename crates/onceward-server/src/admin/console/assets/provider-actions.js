// Pausing and resuming a provider.
import { post } from "./api.js";
import { ask } from "./dialog.js";
import { actionButton } from "./widgets.js";

/**
 * @param {string} name
 * @param {boolean} paused
 */
export function pauseButton(name, paused) {
  const verb = paused ? "Resume" : "Pause";
  return actionButton(verb, () => ask({
    title: `${verb} ${name}`,
    verb,
    explanation: paused
      ? "Every worker starts calling this provider again, at its configured rate. Unknown effects stay as they are."
      : "No worker starts another call to this provider. Its effects wait, and use no attempts.",
    async act(by) {
      await post(`providers/${encodeURIComponent(name)}/${verb.toLowerCase()}`, by);
      return `${verb}d ${name}.`;
    },
  }));
}
