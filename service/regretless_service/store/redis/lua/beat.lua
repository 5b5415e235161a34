-- The heartbeat. Uptime advances with Redis's clock, but by no more than LONGEST_BEAT at a step.
local clock = redis.call('TIME')
local time = clock[1] * 1000 + math.floor(clock[2] / 1000)
local last = redis.call('HMGET', KEYS[1], 'time', 'uptime')
local uptime = time
if last[1] then
  uptime = last[2] + math.max(0, math.min(time - last[1], LONGEST_BEAT))
end
local reply = redis.pcall('HSET', KEYS[1], 'time', time, 'uptime', uptime)
if type(reply) == 'table' then
  -- A full Redis takes no rewards, so windows must stand still. All that only reads goes on.
  if not string.find(reply.err, 'OOM') then return reply end
  uptime = tonumber(last[2] or time)
end
return {time, uptime}
