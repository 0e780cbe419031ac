-- The records that must leave each shard's set of open records, and the time at which each ttl ends.
local closed, expiry_by_ttl = {}, {}

local function close(shard, record)
  local records = closed[shard] or {}
  closed[shard], records[#records + 1] = records, record
end

-- Returns DONE or MISSED. What `a` and `b` are depends on `kind`.
local function change(record, kind, token, a, b)
  local stored = redis.call('GET', record)
  local holder, harmless, lease_until, deadline, expires_at, rest_at, ttl, twin, shard = parse(stored or '')
  if kind == 'settle' and holder == b then
    return DONE
  elseif holder ~= token then
    return MISSED
  end
  twin, shard = twin ~= '-' and twin, shard ~= '' and shard or shard_of(record)
  local is_answered = expires_at ~= '0'
  local has_lapsed = kind ~= 'complete' and tonumber(is_answered and expires_at or lease_until) <= now

  if (kind == 'evict' and has_lapsed and deadline == a) or (kind == 'release' and not is_answered) then
    redis.call('DEL', record)
    close(shard, record)
    if twin and redis.call('GET', twin) == record then
      redis.call('DEL', twin)
    end
    return DONE
  elseif is_answered and kind == 'erase' then
    local first_line, about = string.match(stored, '^([^\n]*\n)([^\n]*)')
    about = cjson.decode(about)
    about.summary = b
    redis.call('SET', record, first_line .. cjson.encode(about) .. '\n' .. a, 'KEEPTTL')
    return DONE
  elseif is_answered then
    return kind == 'complete' and DONE or MISSED
  end

  local rest = string.sub(stored, rest_at)
  if kind == 'complete' or (kind == 'settle' and has_lapsed) then
    expiry_by_ttl[ttl] = expiry_by_ttl[ttl] or digits(now + ttl)
    local new_head = head(kind == 'settle' and b or token, harmless, lease_until, deadline, expiry_by_ttl[ttl])
    redis.call('SET', record, new_head .. rest .. a, 'PX', ttl)
    close(shard, record)
    if twin then
      redis.call('PEXPIRE', twin, ttl)
    end
  elseif kind == 'renew' or kind == 'abandon' then
    lease_until = kind == 'renew' and digits(now + a) or '0'
    redis.call('SET', record, head(token, harmless, lease_until, deadline, '0') .. rest, 'KEEPTTL')
  elseif kind == 'start' or kind == 'start harmless' then
    redis.call('SET', record, head(token, kind == 'start' and '0' or '1', digits(now + a), digits(now + b), '0') .. rest)
    redis.call('SADD', open_set(shard), record)
    if twin then
      redis.call('PERSIST', twin)
    end
  else
    return MISSED
  end
  return DONE
end

-- Makes the changes whose records start at KEYS[key], and whose arguments start at ARGV[arg].
local function change_all(replies, key, arg)
  for offset = 0, #KEYS - key do
    local first = arg + 4 * offset
    replies[#replies + 1] = change(KEYS[key + offset], unpack(ARGV, first, first + 3))
  end
  for shard, records in pairs(closed) do
    -- This fails if a single server's data has been spread over a cluster. A name that stays in a set does no harm.
    redis.pcall('SREM', open_set(shard), unpack(records))
  end
end
