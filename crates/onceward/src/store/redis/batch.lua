-- Each write takes its KEYS and ARGV in turn, as batch.rs lays them out. Returns the time and their replies.
-- It stops early once it has read too many bytes of records, and the rest get no reply.
local replies, key, arg, room = {}, 1, 1, 8 * 1024 * 1024
while arg <= #ARGV and room > 0 do
  local kind, record, open = ARGV[arg], KEYS[key], KEYS[key + 1]
  if kind == 'claim' then
    local twin = ARGV[arg + 1] == '1' and KEYS[key + 3] or nil
    local reply = claim(record, open, KEYS[key + 2], twin, unpack(ARGV, arg + 2, arg + 7))
    replies[#replies + 1], room = reply, type(reply) == 'string' and room - #reply or room
    key, arg = key + (twin and 4 or 3), arg + 8
  else
    replies[#replies + 1] = change(record, open, unpack(ARGV, arg, arg + 4))
    key, arg = key + 2, arg + 5
  end
end
return { now, replies }
