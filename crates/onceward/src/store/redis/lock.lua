-- With a lease of 0, this unlocks.
local lock, token, lease = KEYS[1], ARGV[1], tonumber(ARGV[2])

local holder, fence, lease_until = unpack(redis.call('HMGET', lock, 'token', 'fence', 'lease_until'))
if holder ~= token then
  if lease == 0 or (holder and tonumber(lease_until) > now) then
    return false
  end
  -- The fence follows the clock, so that it still grows after the lock expired or a failover lost it.
  fence = math.max((fence or 0) + 1, now * 1000)
end
redis.call('HSET', lock, 'token', token, 'fence', digits(fence), 'lease_until', now + lease)
-- A day's delay keeps fences growing even if the clock is set back by hours.
redis.call('PEXPIRE', lock, lease + 86400000)
return tonumber(fence)
