-- Finds a record of this same request that release 0.1 made without a twin key. Only unanswered records have an index, so
-- only they are found.
local function v1_record(record, open, about)
  local start, ours = string.match(record, '^.*:'), nil
  for _, name in ipairs(redis.call('SMEMBERS', open)) do
    local stored = string.sub(name, 1, #start) == start and redis.call('GET', name)
    if stored and parse(stored) then
      ours = ours or cjson.decode(about)
      local theirs = cjson.decode(string.match(stored, '\n([^\n]*)'))
      if not theirs.particulars and theirs.key == ours.key and theirs.scope == ours.scope
          and theirs.fingerprint == ours.fingerprint then
        return stored
      end
    end
  end
end

-- Returns DONE, the record that the claim lost to, or MISSED if the claim was withdrawn. `twin` is nil unless the
-- caller is a credential.
local function claim(record, open, withdrawn, aliases, twin, v1_by_fingerprint, token, harmless, lease, timeout, ttl, about)
  -- One call settles the usual case, a key that nobody has seen.
  if redis.call('EXISTS', record, withdrawn, twin or record, unpack(aliases)) > 0 then
    local stored = redis.call('GET', record)
    if stored then
      -- A record that cannot be parsed is from a newer version, or damaged. Either way the key is not free.
      return parse(stored) == token and DONE or stored
    end
    for _, alias in ipairs(aliases) do
      stored = stored or redis.call('GET', alias)
    end
    -- The twin names a record under the same hash tag, and so on this node.
    local rival = twin and redis.call('GET', twin)
    stored = stored or (rival and redis.call('GET', rival))
    if stored then
      return stored
    elseif redis.call('EXISTS', withdrawn) == 1 then
      return MISSED
    end
  end
  local rival = v1_by_fingerprint == '1' and v1_record(record, open, about)
  if rival then
    return rival
  end

  local rest = ttl .. ' ' .. (twin or '-') .. ' ' .. digits(now) .. '\n' .. about .. '\n'
  local stored = compose(token, harmless, now + lease, now + timeout, 0, rest)
  if twin then
    redis.call('MSET', record, stored, twin, record)
  else
    redis.call('SET', record, stored)
  end
  if harmless == '1' then
    -- A harmless claim cannot become unknown until it starts, so it may expire, and needs no entry in the index.
    redis.call('PEXPIRE', record, digits(lease + ttl))
    redis.call('PEXPIRE', twin or record, digits(lease + ttl))
  else
    redis.call('SADD', open, record)
  end
  return DONE
end
