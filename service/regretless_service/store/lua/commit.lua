-- The reward join: see store/operations.py for what each operation means, and
-- store/sqlite_commit.py for the same rules on SQLite.
if gone then return redis.error_reply('GONE model') end

local RECEIPT = KEYS[10]  -- string, expiring: this commit's outcomes, should it be sent again
local RECEIPT_SECONDS = 30

local time, uptime, after, sweep = take(), take_number(), take_number(), take_number()
local first_sequence = sequence

local counted = {}
local function count(counter, step)
  counted[counter] = (counted[counter] or 0) + step
end

local function find(field)
  local json = redis.call('HGET', JOINS, field)
  return json and cjson.decode(json)
end

local function keep(field, join)
  redis.call('HSET', JOINS, field, cjson.encode(join))
  redis.call('ZADD', DUE, join.open and join.closes or join.forgets, field)
end

local function close(field, join, cause)
  local outcome = '{"closed_by":"' .. cause .. '","signals":[' .. join.signals .. ']}'
  append(time, 'decision', redis.call('HGET', HEADS, field), outcome, join.digest, join.size)
  count('pending', -1)
  if join.rewards == 0 then count('expired', 1) end
  join.open, join.signals = false, ''
  keep(field, join)
end

local function sweep_due()
  local fields = redis.call('ZRANGEBYSCORE', DUE, '-inf', uptime, 'LIMIT', 0, sweep)
  for _, field in ipairs(fields) do
    local join = find(field)
    if join and join.open then
      close(field, join, 'window')
    else
      redis.call('HDEL', JOINS, field)
      redis.call('HDEL', HEADS, field)
      redis.call('ZREM', DUE, field)
    end
  end
  return #fields
end

-- Returns the events, those known under another fingerprint, and how many ids are new.
local function take_events(prefix)
  local events, mismatches, fresh, seen = {}, {}, 0, {}
  for i = 1, take_number() do
    local id, event = take(), {}
    event.fingerprint, event.head, event.payload, event.digest = take(), take(), take(), take()
    if id ~= '' then
      event.field = prefix .. id
      local join = find(event.field)
      event.known = join or seen[id]
      seen[id] = true
      if not event.known then
        fresh = fresh + 1
      elseif join and join.fingerprint ~= event.fingerprint then
        local payload = redis.call('HGET', PAYLOADS, join.digest) or ''
        table.insert(mismatches, {i - 1, join.fingerprint, payload})
      end
    end
    events[i] = event
  end
  return events, mismatches, fresh
end

local run = {}

function run.decide()
  local closes, remember = uptime + take_number(), take_number()
  local once, eager, cap = take() == '1', take() == '1', take_number()
  local events, mismatches, fresh = take_events('d')
  if #mismatches > 0 then return {'mismatch', mismatches} end
  local pending = tonumber(redis.call('HGET', MODEL, 'pending') or 0) + (counted.pending or 0)
  if fresh > 0 and pending + fresh > cap then return {'full', {}} end
  local items = {}
  for i, event in ipairs(events) do
    if event.known then
      items[i] = redis.call('HGET', HEADS, event.field)
    else
      redis.call('HSET', PAYLOADS, event.digest, event.payload)
      redis.call('HSET', HEADS, event.field, event.head)
      keep(event.field, {
        fingerprint = event.fingerprint, digest = event.digest, forgets = closes + remember,
        open = true, closes = closes, once = once, eager = eager, size = #event.payload,
        rewards = 0, signals = '',
      })
      items[i] = ''
    end
  end
  count('decisions', fresh)
  count('pending', fresh)
  return {'done', items}
end

function run.teach()
  local forgets = uptime + take_number()
  local events, mismatches = take_events('e')
  if #mismatches > 0 then return {'mismatch', mismatches} end
  local items = {}
  for i, event in ipairs(events) do
    items[i] = 0
    if not event.known then
      redis.call('HSET', PAYLOADS, event.digest, event.payload)
      items[i] = append(time, 'example', event.head, '', event.digest, #event.payload)
      if event.field then
        keep(event.field,
          {fingerprint = event.fingerprint, digest = event.digest, forgets = forgets})
      end
    end
  end
  return {'done', items}
end

local function join_reward(field, id, json)
  local join = find(field)
  if not join then
    count('unknown_rewards', 1)
    return 'unknown'
  end
  if join.open and join.closes <= uptime then close(field, join, 'window') end
  if (join.once and join.rewards > 0) or (join.seen and join.seen[id]) then return 'duplicate' end
  if not join.open then
    count('late_rewards', 1)
    return 'late'
  end
  if join.rewards == 0 then count('rewarded', 1) end
  if id ~= '' then
    join.seen = join.seen or {}
    join.seen[id] = true
  end
  join.rewards = join.rewards + 1
  join.signals = join.signals == '' and json or join.signals .. ',' .. json
  if join.eager then
    close(field, join, 'reward')
  elseif join.rewards >= MOST_REWARDS then
    close(field, join, 'limit')
  else
    keep(field, join)
  end
  return 'accepted'
end

function run.reward()
  local items = {}
  for i = 1, take_number() do
    items[i] = join_reward('d' .. take(), take(), take())
  end
  return {'done', items}
end

function run.amend()
  local kind, head, expected, record = take(), take(), take(), take()
  if redis.call('HGET', MODEL, 'record') ~= expected then return {'stale', {}} end
  redis.call('HSET', MODEL, 'record', record)
  return {'done', {append(time, kind, head, '', '', 0)}}
end

local receipt = redis.call('GET', RECEIPT)
if receipt then return {cmsgpack.unpack(receipt), tail(after), 0} end

-- Out of memory, Redis refuses a script's first write or none, and lets a deletion through. So
-- the first write is one that grows, and the commit happens whole or not at all.
local writes = cursor < #ARGV
if writes then redis.call('SET', RECEIPT, '', 'EX', RECEIPT_SECONDS) end

local swept, outcomes = sweep_due(), {}
while cursor < #ARGV do
  table.insert(outcomes, run[take()]())
end
for counter, step in pairs(counted) do
  redis.call('HINCRBY', MODEL, counter, step)
end
if sequence > first_sequence then save_log() end
if writes then redis.call('SET', RECEIPT, cmsgpack.pack(outcomes), 'EX', RECEIPT_SECONDS) end
return {outcomes, tail(after), swept}
