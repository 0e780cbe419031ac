// Finds the effects that a list from a provider's records names.

/**
 * A line is a key, with the `~N` of its generation and perhaps the namespace that it was sent under, or the
 * event id of an effect that has no recipient. The effects must be of one type, or an event id could name several.
 * @param {string} text
 * @param {Effect[]} effects
 * @returns {{ keys: string[], unmatched: string[] }}
 */
export function match(text, effects) {
  const byKey = new Map(effects.map(({ key, generation }) => [generation > 1 ? `${key}~${generation}` : key, key]));
  for (const { key, provider_key } of effects) if (provider_key) byKey.set(provider_key, key);
  // An event id does not say which generation the provider's record is about.
  const plain = effects.filter((effect) => !effect.recipient && effect.generation === 1);
  const byEvent = new Map(plain.map((effect) => [effect.event_id, effect.key]));
  const lines = new Set(text.split("\n").map((line) => line.replace(/^[\s"']+|[\s"',;]+$/g, "")).filter(Boolean));

  const keys = new Set();
  const unmatched = [];
  for (const line of lines) {
    const key = byKey.get(line) ?? byEvent.get(line);
    if (key) keys.add(key);
    else unmatched.push(line);
  }
  return { keys: [...keys], unmatched };
}
