-- The first line of a record, as record.rs describes it.
local DONE, MISSED = 1, 0

-- Returns the token, harmless, lease_until, deadline and expires_at, where the rest starts, the ttl and the twin.
local function parse(stored)
  return string.match(stored, '^1 (%S+) (%d) (%d+) (%d+) (%d+) ()(%d+) (%S+)')
end

local function compose(token, harmless, lease_until, deadline, expires_at, rest)
  return string.format('1 %s %s %d %d %d ', token, harmless, lease_until, deadline, expires_at) .. rest
end
