-- Backups, searches and erasure: see store/bulk.py for what each call means. Each is harmless when it is sent
-- twice. For a draft, the first half of KEYS are its own, and the second half the model's.
local call = take()
local PARTS = #KEYS / 2

if call == 'begin' then
  redis.call('UNLINK', unpack(KEYS, 1, PARTS))
  return redis.call('HSET', MODEL, 'generation', generation)
end

if call == 'publish' and redis.call('HGET', KEYS[PARTS + 1], 'draft') == generation then
  return 1
end

if gone then return redis.error_reply('GONE model') end

local function held(field, state)
  if not state then return {field, ''} end
  local join = cjson.decode(state)
  local payload = join.open and redis.call('HGET', PAYLOADS, join.digest)
  return {field, state, redis.call('HGET', HEADS, field) or '', payload or ''}
end

local run = {}

local function has(whole, text)
  return string.find(whole, text, 1, true) ~= nil
end

-- With a text, only the open decisions whose payload has it. A page of HSCAN cannot be cut short,
-- so past PAGE_BYTES only the fields are given, to be looked up.
function run.scan()
  local page, events, rest, size = redis.call('HSCAN', JOINS, take(), 'COUNT', take()), {}, {}, 0
  local text = take()
  for i = 1, #page[2], 2 do
    local field, state = page[2][i], page[2][i + 1]
    if not text or has(state, '"open":true') then
      if size >= PAGE_BYTES then
        table.insert(rest, field)
      else
        local event = held(field, state)
        size = size + #event[3] + #event[4]
        if not text or has(event[4], text) then table.insert(events, event) end
      end
    end
  end
  return {page[1], events, rest}
end

function run.scan_cells()
  local page, cells = redis.call('HSCAN', CELLS, take(), 'COUNT', take()), {}
  for i = 1, #page[2], 2 do table.insert(cells, cell_at(page[2][i])) end
  return {page[1], cells}
end

function run.entries()
  local found = {}
  while cursor < #ARGV do
    local id = take() .. '-0'
    local entry = redis.call('XRANGE', LOG, id, id)[1]
    if entry then table.insert(found, reply_for(entry, payload_of(entry))) end
  end
  return found
end

function run.search()
  local before, most, in_head, in_payload = take_number(), take(), take(), take()
  local found, size, last = {}, 0, 0
  local from = string.format('%d-0', math.min(before - 1, sequence))
  for _, entry in ipairs(redis.call('XREVRANGE', LOG, from, '-', 'COUNT', most)) do
    last = sequence_of(entry)
    if has(head_of(entry), in_head) then
      local payload = payload_of(entry)
      if has(payload, in_payload) then table.insert(found, reply_for(entry, payload)) end
      size = size + #entry[2][HEAD] + #payload
      if size >= PAGE_BYTES then break end
    end
  end
  return {found, last}
end

function run.look_up()
  local events = {}
  while cursor < #ARGV do
    local field = take()
    table.insert(events, held(field, redis.call('HGET', JOINS, field)))
  end
  return events
end

function run.erase()
  while cursor < #ARGV do redis.call('HDEL', PAYLOADS, take()) end
  return 1
end

function run.add_entries()
  while cursor < #ARGV do
    local number, time, kind, head, outcome = take_number(), take(), take(), take(), take()
    local digest, its_chain, payload, size = take(), take(), take(), take_number()
    if number > sequence then
      redis.call('XADD', LOG, number .. '-0', 'time', time, 'kind', kind, 'head', head,
        'outcome', outcome, 'digest', digest, 'chain', its_chain, 'size', size)
      if payload ~= '' then redis.call('HSET', PAYLOADS, digest, payload) end
      sequence, chain, bytes = number, its_chain, bytes + size
    end
  end
  save_log()
  return 1
end

local function join_in(state)
  return state and state ~= '' and cjson.decode(state) or {}
end

function run.put_held()
  while cursor < #ARGV do
    local field, state, head, payload, digest, due = take(), take(), take(), take(), take(), take()
    local join, earlier = join_in(state), join_in(redis.call('HGET', JOINS, field))
    redis.call('HINCRBY', MODEL, 'pending', (join.open and 1 or 0) - (earlier.open and 1 or 0))
    unlist(earlier.owner, earlier.sequence, field)
    enlist(join.owner, join.sequence, field)
    if state == '' then
      redis.call('HDEL', JOINS, field)
      redis.call('HDEL', HEADS, field)
      redis.call('ZREM', DUE, field)
    else
      redis.call('HSET', JOINS, field, state)
      redis.call('ZADD', DUE, due, field)
      if head ~= '' then redis.call('HSET', HEADS, field, head) end
      if payload ~= '' then redis.call('HSET', PAYLOADS, digest, payload) end
    end
  end
  return 1
end

function run.put_cells()
  while cursor < #ARGV do redis.call('HINCRBY', MODEL, 'pending', put_cell(take_cell())) end
  return 1
end

function run.publish()
  redis.call('HSET', MODEL, 'format', FORMAT, 'draft', generation, unpack(ARGV, cursor + 1))
  for i = 1, PARTS do
    redis.call('UNLINK', KEYS[PARTS + i])
    if redis.call('EXISTS', KEYS[i]) == 1 then redis.call('RENAME', KEYS[i], KEYS[PARTS + i]) end
  end
  return 1
end

function run.discard()
  return redis.call('UNLINK', unpack(KEYS, 1, PARTS))
end

return run[call]()
