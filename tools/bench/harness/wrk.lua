-- Arguments: the body, the cookie, a seed, and then "fresh" or "cycle KEY...". With nothing to
-- cycle through, requests have no key. Answers are left to wrk, which counts the errors.

local random, format = math.random, string.format
local next_request

local function uuid()
  return format("%08x-%04x-4%03x-%04x-%06x%06x", random(0, 0xffffffff), random(0, 0xffff),
    random(0, 0xfff), random(0x8000, 0xbfff), random(0, 0xffffff), random(0, 0xffffff))
end

function init(args)
  local body, cookie, seed, mode = unpack(args)
  math.randomseed(tonumber(seed))

  local function with_key(key)
    local headers = { ["Content-Type"] = "application/json", Cookie = cookie, ["Idempotency-Key"] = key }
    return wrk.format("POST", nil, headers, body)
  end

  if mode == "fresh" then
    local before, after = with_key("<key>"):match("^(.*)<key>(.*)$")
    next_request = function() return before .. uuid() .. after end
    return
  end

  local requests, position = { with_key(nil) }, 0
  for index = 5, #args do
    requests[index - 4] = with_key(args[index])
  end
  next_request = function()
    position = position % #requests + 1
    return requests[position]
  end
end

function request()
  return next_request()
end

function done(summary)
  local errors = summary.errors
  local broken = errors.connect + errors.read + errors.write + errors.timeout
  print(format("%d %d %d %d", summary.requests, summary.duration, errors.status, broken))
end
