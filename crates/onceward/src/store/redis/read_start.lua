-- KEYS[1] is a record. Returns its two lines, and the first 4 bytes of its answer, which hold the status.
local stored = redis.call('GET', KEYS[1])
if not stored then return { now, false } end
local first = string.find(stored, '\n', 1, true) or #stored
local second = string.find(stored, '\n', first + 1, true) or #stored
return { now, string.sub(stored, 1, second + 4) }
