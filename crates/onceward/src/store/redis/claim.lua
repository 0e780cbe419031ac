-- Returns DONE, the record that beat the claim, or MISSED if it was withdrawn.
-- `twin` is nil unless the caller is a credential.
local function claim(record, open, withdrawn, twin, token, harmless, lease, timeout, ttl, about)
  -- One call settles the usual case, a key that nobody has seen.
  if redis.call('EXISTS', record, withdrawn, twin or record) > 0 then
    local stored = redis.call('GET', record)
    if stored then
      -- One that cannot be parsed is of a newer version, or damaged. Either way the key is not free.
      return parse(stored) == token and DONE or stored
    end
    -- The twin names a record under the same hash tag, and so on this node.
    local rival = twin and redis.call('GET', twin)
    stored = rival and redis.call('GET', rival)
    if stored then
      return stored
    elseif redis.call('EXISTS', withdrawn) == 1 then
      return MISSED
    end
  end

  local rest = ttl .. ' ' .. (twin or '-') .. ' ' .. digits(now) .. '\n' .. about .. '\n'
  local stored = compose(token, harmless, now + lease, now + timeout, 0, rest)
  if twin then
    redis.call('MSET', record, stored, twin, record)
  else
    redis.call('SET', record, stored)
  end
  if harmless == '1' then
    -- Until it starts, it can never become unknown, so it need not be kept or found.
    redis.call('PEXPIRE', record, digits(lease + ttl))
    redis.call('PEXPIRE', twin or record, digits(lease + ttl))
  else
    redis.call('SADD', open, record)
  end
  return DONE
end
