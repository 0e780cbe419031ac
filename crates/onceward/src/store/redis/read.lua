-- The time, then the record's fields and values.
local function read(record)
  return { now, redis.call('HGETALL', record) }
end
