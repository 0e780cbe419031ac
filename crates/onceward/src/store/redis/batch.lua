-- Each write takes its KEYS and ARGV in turn, as batch.rs lays them out. Returns the time and their replies.
local replies, key, arg = {}, 1, 1
while arg <= #ARGV do
  local kind, record, open = ARGV[arg], KEYS[key], KEYS[key + 1]
  if kind == 'claim' then
    local twin = ARGV[arg + 1] == '1' and KEYS[key + 3] or nil
    replies[#replies + 1] = claim(record, open, KEYS[key + 2], twin, unpack(ARGV, arg + 2, arg + 7))
    key, arg = key + (twin and 4 or 3), arg + 8
  else
    replies[#replies + 1] = change(record, open, unpack(ARGV, arg, arg + 4))
    key, arg = key + 2, arg + 5
  end
end
return { now, replies }
