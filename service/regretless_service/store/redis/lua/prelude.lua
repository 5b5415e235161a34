-- Stands before every script about a model. All keys share the model's hash tag.
local MODEL = KEYS[1]     -- hash: format, generation, record, manifest, the log's end, counters
local LOG = KEYS[2]       -- stream: entry n has the id n-0
local PAYLOADS = KEYS[3]  -- hash: digest -> payload; apart, since a stream cannot be edited
                          -- and 'h' .. digest -> the head that a decision's two entries share
local JOINS = KEYS[4]     -- hash: 'd' or 'e' (decision, example) .. id -> the join's state, as JSON
local HEADS = KEYS[5]     -- hash: 'd' .. id -> the decision's head
local DUE = KEYS[6]       -- sorted set: field of JOINS -> uptime at which to close or forget it
local BLOBS = KEYS[7]     -- hash: blob -> its number of chunks
local CHUNKS = KEYS[8]    -- hash: blob .. ':' .. index -> chunk
local LEASE = KEYS[9]     -- string, expiring: who is writing a checkpoint
local CELLS = KEYS[10]    -- hash: key -> sequence and owner, as CELL_HEADER packs them, .. value
local WAKES = KEYS[11]    -- sorted set: key of a cell that wakes -> its due uptime
local EXPIRES = KEYS[12]  -- sorted set: key of any other cell -> its due uptime
local LISTED = KEYS[13]   -- sorted set, all of score 0: owner .. sequence .. key or field

local ENTRIES_AT_ONCE = 32

local cursor = 0
local function take()
  cursor = cursor + 1
  return ARGV[cursor]
end
local function take_number()
  return tonumber(take())
end

local generation = take()
local model = redis.call('HMGET', MODEL, 'format', 'generation', 'sequence', 'chain', 'bytes')
if model[1] and tonumber(model[1]) > FORMAT then
  return redis.error_reply('NEWER format')
end
local gone = model[2] ~= generation
local sequence, chain, bytes = tonumber(model[3] or 0), model[4] or '', tonumber(model[5] or 0)

-- Adds an entry, hashed as in store/log.py. `save_log` must follow the last of these.
local function append(time, kind, head, outcome, digest, payload_size, is_head_shared)
  sequence = sequence + 1
  chain = redis.sha1hex(table.concat({chain, sequence, time, kind, digest, head, outcome}, '\n'))
  local size = #head + #outcome + payload_size
  bytes = bytes + size
  redis.call('XADD', LOG, sequence .. '-0', 'time', time, 'kind', kind,
    'head', is_head_shared and '' or head, 'outcome', outcome, 'digest', digest,
    'chain', chain, 'size', size)
  return sequence
end

local function save_log()
  redis.call('HSET', MODEL, 'format', FORMAT, 'sequence', sequence, 'chain', chain, 'bytes', bytes)
end

-- Where `append` put each value among a stream entry's fields.
local TIME, KIND, HEAD, OUTCOME, DIGEST, CHAIN, SIZE = 2, 4, 6, 8, 10, 12, 14

local function sequence_of(entry)
  return tonumber(string.sub(entry[1], 1, -3))
end

local function payload_of(entry)
  return redis.call('HGET', PAYLOADS, entry[2][DIGEST]) or ''
end

local function head_of(entry)
  local fields = entry[2]
  if fields[HEAD] == '' then fields[HEAD] = redis.call('HGET', PAYLOADS, 'h' .. fields[DIGEST]) or '' end
  return fields[HEAD]
end

-- An entry as store/log.py has it.
local function reply_for(entry, payload)
  local fields = entry[2]
  return {
    sequence_of(entry), tonumber(fields[TIME]), fields[KIND], head_of(entry), fields[OUTCOME],
    fields[DIGEST], fields[CHAIN], payload,
  }
end

local function tail(after)
  local entries, size = {}, 0
  -- In steps, since one page of long heads would be read whole before its size was known.
  while after < sequence and #entries < PAGE_ENTRIES and size < PAGE_BYTES do
    local page = redis.call('XRANGE', LOG, (after + 1) .. '-0', '+', 'COUNT', ENTRIES_AT_ONCE)
    if #page == 0 then break end
    for _, entry in ipairs(page) do
      local payload = payload_of(entry)
      entries[#entries + 1] = reply_for(entry, payload)
      size = size + #entry[2][HEAD] + #entry[2][OUTCOME] + #payload
      if size >= PAGE_BYTES then break end
    end
    after = sequence_of(page[#page])
  end
  return {sequence, chain, entries}
end
