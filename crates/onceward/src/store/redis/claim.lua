local record, open, twin, withdrawn = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local token, by_credential, lease, timeout = ARGV[1], ARGV[2] == '1', ARGV[3], ARGV[4]

local holder = redis.call('HGET', record, 'token')
if holder == token then
  return false
elseif holder then
  return read(record)
end
if by_credential then
  -- The twin names a record under the same hash tag, and so on this node.
  local rival = redis.call('GET', twin)
  if rival and redis.call('EXISTS', rival) == 1 then
    return read(rival)
  end
end
if redis.call('EXISTS', withdrawn) == 1 then
  return redis.error_reply('TRYAGAIN the claim was withdrawn')
end

redis.call('HSET', record, 'token', token, 'created_at', now, 'lease_until', now + lease,
  'deadline', now + timeout, unpack(ARGV, 5))
if by_credential then
  redis.call('SET', twin, record)
  redis.call('HSET', record, 'twin', twin)
end
local harmless, ttl = unpack(redis.call('HMGET', record, 'harmless', 'ttl'))
if harmless == '1' then
  -- Until it starts, it can never become unknown, so it need not be kept or found.
  redis.call('PEXPIRE', record, lease + ttl)
  if by_credential then
    redis.call('PEXPIRE', twin, lease + ttl)
  end
else
  redis.call('SADD', open, record)
end
return false
