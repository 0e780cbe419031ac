-- KEYS[1] is a record. Gives its two lines, and the 4 bytes of its answer that end with the status.
local stored = redis.call('GET', KEYS[1])
if not stored then return { now, false } end
local first = string.find(stored, '\n', 1, true) or #stored
local second = string.find(stored, '\n', first + 1, true) or #stored
return { now, string.sub(stored, 1, second + 4) }
