-- Everything about a model but commits: see store/interface.py for what each call means.
-- Each is harmless when it is sent twice.
local call = take()

if call == 'create' then
  if model[2] then return gone and 0 or 1 end
  redis.call('HSET', MODEL, 'format', FORMAT, 'generation', generation, 'record', take())
  append(take(), 'create', take(), '', '', 0)
  save_log()
  return 1
end

if gone then return redis.error_reply('GONE model') end

local run = {}

function run.delete()
  return redis.call('UNLINK', unpack(KEYS))
end

function run.read()
  return tail(take_number())
end

function run.heads()
  local heads = {}
  while cursor < #ARGV do
    table.insert(heads, redis.call('HGET', HEADS, 'd' .. take()) or '')
  end
  return heads
end

function run.cells()
  local cells = {}
  while cursor < #ARGV do table.insert(cells, cell_at(take())) end
  return cells
end

function run.waking()
  local keys = redis.call('ZRANGEBYSCORE', WAKES, '-inf', take(), 'LIMIT', 0, take())
  for i, key in ipairs(keys) do keys[i] = cell_at(key) end
  return keys
end

function run.listed()
  local owner = take()
  local before = listing(owner, math.min(take_number(), sequence + 1), '')
  local found = redis.call('ZREVRANGEBYLEX', LISTED, '(' .. before, '[' .. owner, 'LIMIT', 0, take())
  for i, member in ipairs(found) do
    local number, start = struct.unpack('>I6', member, #owner + 1)
    found[i] = {number, string.sub(member, start)}
  end
  return found
end

local TRIMMED_AT_ONCE = 100

function run.trim()
  local before, oldest, largest = take_number(), take_number(), take_number()
  local trimmed, last = 0, 0
  -- Reading entries is what takes the time, and every caller of this Redis waits meanwhile.
  local page = redis.call('XRANGE', LOG, '-', (before - 1) .. '-0', 'COUNT', TRIMMED_AT_ONCE)
  for _, entry in ipairs(page) do
    local fields = entry[2]
    if bytes <= largest and tonumber(fields[TIME]) >= oldest then break end
    if fields[KIND] ~= 'made' then
      redis.call('HDEL', PAYLOADS, fields[DIGEST], 'h' .. fields[DIGEST])
    end
    bytes = bytes - tonumber(fields[SIZE])
    trimmed, last = trimmed + 1, sequence_of(entry)
  end
  if trimmed > 0 then
    redis.call('XTRIM', LOG, 'MINID', (last + 1) .. '-0')
    save_log()
  end
  return trimmed
end

function run.lease()
  local owner, milliseconds = take(), take_number()
  if (redis.call('GET', LEASE) or owner) ~= owner then return 0 end
  if milliseconds > 0 then
    redis.call('SET', LEASE, owner, 'PX', milliseconds)
  else
    redis.call('DEL', LEASE)
  end
  return 1
end

function run.publish()
  local expected, manifest, id, its_chain = take(), take(), take() .. '-0', take()
  local current = redis.call('HGET', MODEL, 'manifest') or ''
  if current == manifest then return 1 end
  local entry = redis.call('XRANGE', LOG, id, id)[1]
  if current ~= expected or not entry or entry[2][CHAIN] ~= its_chain then return 0 end
  redis.call('HSET', MODEL, 'manifest', manifest)
  return 1
end

function run.put_chunk()
  local blob, index = take(), take_number()
  local stored = tonumber(redis.call('HGET', BLOBS, blob) or 0)
  if index > stored then return redis.error_reply('LOST the earlier parts of a blob') end
  redis.call('HSET', BLOBS, blob, math.max(stored, index + 1))
  return redis.call('HSET', CHUNKS, blob .. ':' .. index, take())
end

function run.get_chunk()
  return redis.call('HGET', CHUNKS, take() .. ':' .. take()) or ''
end

function run.blobs()
  return redis.call('HKEYS', BLOBS)
end

function run.delete_blob()
  local blob = take()
  for index = 0, tonumber(redis.call('HGET', BLOBS, blob) or 0) - 1 do
    redis.call('HDEL', CHUNKS, blob .. ':' .. index)
  end
  return redis.call('HDEL', BLOBS, blob)
end

return run[call]()
