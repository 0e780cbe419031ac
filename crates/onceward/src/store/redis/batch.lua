-- Each write takes its KEYS and ARGV in turn, as batch.rs lays them out. Returns the time and their replies.
-- It stops early once it has read too many bytes of records, and the rest get no reply.
local replies, key, arg, room = {}, 1, 1, 8 * 1024 * 1024
while arg <= #ARGV and room > 0 do
  local kind, record, open = ARGV[arg], KEYS[key], KEYS[key + 1]
  if kind == 'claim' then
    local aliases = { unpack(KEYS, key + 3, key + 2 + ARGV[arg + 1]) }
    local twin = ARGV[arg + 2] == '1' and KEYS[key + 3 + #aliases] or nil
    local reply = claim(record, open, KEYS[key + 2], aliases, twin, unpack(ARGV, arg + 3, arg + 9))
    replies[#replies + 1], room = reply, type(reply) == 'string' and room - #reply or room
    key, arg = key + 3 + #aliases + (twin and 1 or 0), arg + 10
  else
    replies[#replies + 1] = change(record, open, unpack(ARGV, arg, arg + 4))
    key, arg = key + 2, arg + 5
  end
end
return { now, replies }
