-- Returns DONE or MISSED. What `a`, `b` and `c` are depends on `kind`.
local function change(record, open, kind, token, a, b, c)
  local stored = redis.call('GET', record)
  local holder, harmless, lease_until, deadline, expires_at, rest_at, ttl, twin = parse(stored or '')
  if kind == 'settle' and holder == b then
    return DONE
  elseif holder ~= token then
    return MISSED
  end
  twin = twin ~= '-' and twin
  local is_answered = expires_at ~= '0'
  local has_lapsed = tonumber(is_answered and expires_at or lease_until) <= now

  if (kind == 'evict' and has_lapsed and deadline == a) or (kind == 'release' and not is_answered) then
    redis.call('DEL', record)
    redis.call('SREM', open, record)
    if twin and redis.call('GET', twin) == record then
      redis.call('DEL', twin)
    end
    return DONE
  elseif is_answered then
    return kind == 'complete' and DONE or MISSED
  end

  local rest = string.sub(stored, rest_at)
  if kind == 'complete' or (kind == 'settle' and has_lapsed) then
    local new_holder = kind == 'settle' and b or token
    redis.call('SET', record, compose(new_holder, harmless, lease_until, deadline, now + ttl, rest .. a), 'PX', ttl)
    redis.call('SREM', open, record)
    if twin then
      redis.call('PEXPIRE', twin, ttl)
    end
  elseif kind == 'renew' or kind == 'abandon' then
    lease_until = kind == 'renew' and now + a or 0
    redis.call('SET', record, compose(token, harmless, lease_until, deadline, 0, rest), 'KEEPTTL')
  elseif kind == 'start' then
    redis.call('SET', record, compose(token, c, now + a, now + b, 0, rest))
    redis.call('SADD', open, record)
    if twin then
      redis.call('PERSIST', twin)
    end
  else
    return MISSED
  end
  return DONE
end
