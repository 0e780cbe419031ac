local record, open = KEYS[1], KEYS[2]
local change, token = ARGV[1], ARGV[2]

local holder, lease_until, expires_at, ttl, twin =
  unpack(redis.call('HMGET', record, 'token', 'lease_until', 'expires_at', 'ttl', 'twin'))
if change == 'settle' and holder == ARGV[4] then
  return 1
elseif holder ~= token then
  return 0
end
twin = twin ~= '' and twin

local function save(answer, new_holder)
  local expiry = digits(now + ttl)
  redis.call('HSET', record, 'answer', answer, 'token', new_holder, 'expires_at', expiry)
  redis.call('SREM', open, record)
  redis.call('PEXPIREAT', record, expiry)
  if twin then
    redis.call('PEXPIREAT', twin, expiry)
  end
end

local function remove()
  redis.call('DEL', record)
  redis.call('SREM', open, record)
  if twin and redis.call('GET', twin) == record then
    redis.call('DEL', twin)
  end
end

local lapsed = tonumber(expires_at or lease_until) <= now
if change == 'complete' then
  save(ARGV[3], token)
elseif change == 'evict' and lapsed and tonumber(redis.call('HGET', record, 'deadline')) == tonumber(ARGV[3]) then
  remove()
elseif expires_at then
  return 0
elseif change == 'settle' and lapsed then
  save(ARGV[3], ARGV[4])
elseif change == 'release' then
  remove()
elseif change == 'abandon' then
  redis.call('HSET', record, 'lease_until', 0)
elseif change == 'renew' then
  redis.call('HSET', record, 'lease_until', now + ARGV[3])
elseif change == 'start' then
  redis.call('HSET', record, 'lease_until', now + ARGV[3], 'deadline', now + ARGV[4], 'harmless', ARGV[5])
  redis.call('SADD', open, record)
  redis.call('PERSIST', record)
  if twin then
    redis.call('PERSIST', twin)
  end
else
  return 0
end
return 1
