local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Redis would print a number as a double, which is slower.
local function digits(number)
  return string.format('%d', number)
end
