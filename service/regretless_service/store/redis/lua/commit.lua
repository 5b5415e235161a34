-- The reward join: see store/operations.py for what each operation means, and
-- store/sqlite/commit.py for the same rules on SQLite.
if gone then return redis.error_reply('GONE model') end

-- String, expiring: this commit's outcomes, should it be sent again. A commit of decisions alone has
-- none, since a decision that is sent again is found under its id.
local RECEIPT = KEYS[14]
local RECEIPT_SECONDS = 30

local time, uptime, after, sweep = take(), take_number(), take_number(), take_number()
local first_sequence = sequence

local counted, closed_bytes = {}, 0
local function count(counter, step)
  counted[counter] = (counted[counter] or 0) + step
end

-- See COUNTERS in store/interface.py, which has the same two numbers.
local LONGEST_LEAD, RUN_PAUSE = 50, 26 * 3600000

local stored_counts = {}
local function count_of(counter)
  stored_counts[counter] = stored_counts[counter] or tonumber(redis.call('HGET', MODEL, counter) or 0)
  return stored_counts[counter] + (counted[counter] or 0)
end

local function set_count(counter, value)
  count(counter, value - count_of(counter))
end

local function count_refusal(kind)
  local now, rewarded = tonumber(time), count_of('rewarded')
  local lead = count_of(kind .. '_level') - rewarded
  if lead <= 0 or now - count_of(kind .. '_last') > RUN_PAUSE then
    lead = 0
    set_count(kind .. '_since', now)
  end
  set_count(kind .. '_level', rewarded + math.min(lead + 1, LONGEST_LEAD))
  set_count(kind .. '_last', now)
  count(kind .. '_rewards', 1)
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
  local shared = redis.call('HGET', PAYLOADS, 'h' .. join.digest)  -- A restored one has none.
  local head = shared or redis.call('HGET', HEADS, field)
  append(time, 'decision', head, outcome, join.digest, join.size, shared)
  closed_bytes = closed_bytes + #head
  count('pending', -1)
  if cause == 'cancel' then
    count('cancelled', 1)
  elseif join.rewards == 0 then
    count('expired', 1)
  end
  unlist(join.owner, join.sequence, field)
  join.open, join.signals, join.owner = false, '', nil
  keep(field, join)
end

-- `join.slots` has, for each slot, the kinds of signal that it has had.
local function keep_or_close(field, join)
  local shown, waiting = false, false
  for _, kinds in pairs(join.slots) do
    if not kinds.cancel then shown, waiting = true, waiting or not kinds.reward end
  end
  if not shown then return close(field, join, 'cancel') end
  if join.eager and not waiting then return close(field, join, 'reward') end
  if join.rewards >= MOST_REWARDS then return close(field, join, 'limit') end
  keep(field, join)
end

local function sweep_due(fields)
  for _, field in ipairs(fields) do
    if closed_bytes >= CLOSED_BYTES then return sweep end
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
    event.slots, event.owner = take(), take()
    if id ~= '' then
      event.field = prefix .. id
      local join = find(event.field)
      if join and join.fingerprint == '' then event.early, join = join, nil end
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
  local closes, remember = take_number(), take_number()
  local once, eager, cap = take() == '1', take() == '1', take_number()
  local events, mismatches, fresh = take_events('d')
  if #mismatches > 0 then return {'mismatch', mismatches} end
  if fresh > 0 and count_of('pending') + fresh > cap then return {'full', {}} end
  local items = {}
  for i, event in ipairs(events) do
    if event.known then
      items[i] = redis.call('HGET', HEADS, event.field)
    else
      redis.call('HSET', PAYLOADS, event.digest, event.payload, 'h' .. event.digest, event.head)
      redis.call('HSET', HEADS, event.field, event.head)
      local slots, cancelled = {}, event.early and event.early.slots or {}
      for _, slot in ipairs(event.slots == '' and {''} or cjson.decode(event.slots)) do
        slots[slot] = {cancel = (cancelled[slot] or cancelled['']) and true}
      end
      local made = append(time, 'made', event.head, '', event.digest, 0, true)
      enlist(event.owner, made, event.field)
      keep_or_close(event.field, {
        fingerprint = event.fingerprint, digest = event.digest, forgets = closes + remember,
        open = true, closes = closes, once = once, eager = eager, size = #event.payload,
        rewards = 0, signals = event.early and event.early.signals or '', slots = slots,
        sequence = made, owner = event.owner ~= '' and event.owner or nil,
      })
      items[i] = ''
    end
  end
  count('decisions', fresh)
  count('pending', fresh)
  return {'done', items}
end

function run.probe()
  local _, mismatches, fresh = take_events(take())
  if #mismatches > 0 then return {'mismatch', mismatches} end
  return {'done', {fresh}}
end

function run.log_examples()
  local kind = take()
  local forgets = uptime + take_number()
  local events, mismatches = take_events('e')
  if #mismatches > 0 then return {'mismatch', mismatches} end
  local items = {}
  for i, event in ipairs(events) do
    items[i] = 0
    if not event.known then
      redis.call('HSET', PAYLOADS, event.digest, event.payload)
      items[i] = append(time, kind, event.head, '', event.digest, #event.payload)
      if event.field then
        keep(event.field,
          {fingerprint = event.fingerprint, digest = event.digest, forgets = forgets})
      end
    end
  end
  return {'done', items}
end

local function note(join, signal, slots)
  join.signals = join.signals == '' and signal.json or join.signals .. ',' .. signal.json
  for _, kinds in ipairs(slots) do kinds[signal.kind] = true end
end

local function cancel_early(signal, join, patience)
  join = join or {fingerprint = '', digest = '', signals = '', slots = {}}
  if join.slots[signal.slot] or join.slots[''] then return 'duplicate' end
  local cancelled = 0
  for _ in pairs(join.slots) do cancelled = cancelled + 1 end
  if signal.slot ~= '' and cancelled >= MOST_EARLY_CANCELS then return 'wrong_slot' end
  join.forgets, join.slots[signal.slot] = uptime + patience, {}
  note(join, signal, {join.slots[signal.slot]})
  keep(signal.field, join)
  return 'accepted'
end

local function is_repeat(signal, join, shown)
  if signal.kind == 'reward' then
    return (join.once and join.slots[signal.slot].reward) or (join.seen and join.seen[signal.repeat_key])
  end
  if signal.kind == 'cancel' then return #shown == 0 end
  for _, kinds in ipairs(shown) do
    if not (kinds.activate or (kinds.reward and not join.open)) then return false end
  end
  return #shown > 0
end

local function join_signal(signal, patience)
  local field, slot, is_reward = signal.field, signal.slot, signal.kind == 'reward'
  local join = find(field)
  if not join or join.fingerprint == '' then
    if signal.kind == 'cancel' then return cancel_early(signal, join, patience) end
    if is_reward then count_refusal('unknown') end
    return 'unknown'
  end
  if join.open and join.closes <= uptime then close(field, join, 'window') end
  if (slot ~= '' or is_reward) and not join.slots[slot] then return 'wrong_slot' end
  local shown = {}
  for id, kinds in pairs(join.slots) do
    if (slot == '' or slot == id) and not kinds.cancel then table.insert(shown, kinds) end
  end
  if is_repeat(signal, join, shown) then return 'duplicate' end
  if not join.open or #shown == 0 then
    if is_reward and #shown > 0 then count_refusal('late') end
    return 'late'
  end
  if signal.repeat_key ~= '' then
    join.seen = join.seen or {}
    join.seen[signal.repeat_key] = true
  end
  if is_reward then
    if join.rewards == 0 then count('rewarded', 1) end
    join.rewards = join.rewards + 1
  end
  note(join, signal, shown)
  keep_or_close(field, join)
  return 'accepted'
end

function run.close_early()
  local items = {}
  for i = 1, take_number() do
    local field = 'd' .. take()
    if i == 1 or closed_bytes < CLOSED_BYTES then
      local join = find(field)
      items[i] = join and join.open and 1 or 0
      if items[i] == 1 then close(field, join, 'operator') end
    end
  end
  return {'done', items}
end

function run.join_signals()
  local patience, items = take_number(), {}
  for i = 1, take_number() do
    local signal = {}
    signal.field, signal.repeat_key, signal.json = 'd' .. take(), take(), take()
    signal.kind, signal.slot = take(), take()
    if i == 1 or closed_bytes < CLOSED_BYTES then items[i] = join_signal(signal, patience) end
  end
  return {'done', items}
end

function run.amend()
  local kind, head, expected, record = take(), take(), take(), take()
  if redis.call('HGET', MODEL, 'record') ~= expected then return {'stale', {}} end
  redis.call('HSET', MODEL, 'record', record)
  return {'done', {append(time, kind, head, '', '', 0)}}
end

function run.swap()
  local is_stale, entries, cells, counts, woken = false, {}, {}, {}, 0
  for _ = 1, take_number() do
    local value = stored_cell(take())
    is_stale = take() ~= value or is_stale
  end
  for i = 1, take_number() do
    local entry = {}
    entry.kind, entry.head, entry.digest, entry.payload = take(), take(), take(), take()
    entries[i] = entry
  end
  for i = 1, take_number() do
    cells[i] = take_cell()
    woken = woken + (cells[i].wakes and 1 or 0)
  end
  for _ = 1, take_number() do
    local counter = take()
    counts[counter] = take_number()
  end
  local late_rewards, cap = take_number(), take_number()
  if is_stale then return {'stale', {}} end
  if cap and woken > 0 and count_of('pending') + woken > cap then return {'full', {}} end

  -- A write that may grow comes first, as below. It also stops a release that knows no cells.
  redis.call('HSET', MODEL, 'format', FORMAT)
  local before = sequence
  for _, entry in ipairs(entries) do
    if entry.digest ~= '' then redis.call('HSET', PAYLOADS, entry.digest, entry.payload) end
    append(time, entry.kind, entry.head, '', entry.digest, #entry.payload)
  end
  for _, cell in ipairs(cells) do
    if cell.sequence < 0 then cell.sequence = before - cell.sequence end
    count('pending', put_cell(cell))
  end
  for counter, step in pairs(counts) do count(counter, step) end
  for _ = 1, late_rewards do count_refusal('late') end
  return {'done', {}}
end

local function due_in(set, most)
  return most > 0 and redis.call('ZRANGEBYSCORE', set, '-inf', uptime, 'LIMIT', 0, most) or {}
end

local receipt = RECEIPT and redis.call('GET', RECEIPT)
if receipt then return {cmsgpack.unpack(receipt), tail(after), 0, 0} end

-- Out of memory, Redis refuses a script's first write or none, and lets a deletion through. So
-- a commit that adds something starts with a write that may grow: it happens whole or not at all.
local due, outcomes = due_in(DUE, sweep), {}
local has_cells = redis.call('EXISTS', CELLS) == 1
local expired = due_in(EXPIRES, has_cells and sweep - #due or 0)
if #due + #expired > 0 and cursor < #ARGV then redis.call('HSET', MODEL, 'generation', generation) end

local swept = math.min(sweep_due(due) + #expired, sweep)
for _, key in ipairs(expired) do put_cell({key = key, value = ''}) end
while cursor < #ARGV do
  table.insert(outcomes, run[take()]())
end
for counter, step in pairs(counted) do
  redis.call('HINCRBY', MODEL, counter, step)
end
if sequence > first_sequence then save_log() end
if RECEIPT then redis.call('SET', RECEIPT, cmsgpack.pack(outcomes), 'EX', RECEIPT_SECONDS) end
return {outcomes, tail(after), swept, #due_in(WAKES, has_cells and 1 or 0)}
