local record, open, twin, withdrawn = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local token, by_credential, harmless = ARGV[1], ARGV[2] == '1', ARGV[3]
local lease, timeout, ttl = ARGV[4], ARGV[5], ARGV[6]

-- One call settles the usual case, a key that nobody has seen.
if redis.call('EXISTS', record, twin, withdrawn) > 0 then
  local holder = redis.call('HGET', record, 'token')
  if holder == token then
    return false
  elseif holder or redis.call('EXISTS', record) == 1 then
    -- One with no token is of a newer version, or damaged. Either way the key is not free.
    return read(record)
  end
  -- The twin names a record under the same hash tag, and so on this node.
  local rival = by_credential and redis.call('GET', twin)
  if rival and redis.call('EXISTS', rival) == 1 then
    return read(rival)
  elseif redis.call('EXISTS', withdrawn) == 1 then
    return redis.error_reply('TRYAGAIN the claim was withdrawn')
  end
end

redis.call('HSET', record, 'twin', by_credential and twin or '', 'token', token, 'harmless', harmless,
  'created_at', digits(now), 'lease_until', digits(now + lease), 'deadline', digits(now + timeout), 'ttl', ttl,
  'key', ARGV[7], 'scope', ARGV[8], 'caller', ARGV[9], 'fingerprint', ARGV[10], 'summary', ARGV[11])
if by_credential then
  redis.call('SET', twin, record)
end
if harmless == '1' then
  -- Until it starts, it can never become unknown, so it need not be kept or found.
  redis.call('PEXPIRE', record, digits(lease + ttl))
  if by_credential then
    redis.call('PEXPIRE', twin, digits(lease + ttl))
  end
else
  redis.call('SADD', open, record)
end
return false
