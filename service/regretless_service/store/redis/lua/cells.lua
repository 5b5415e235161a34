-- Cells and lists: see store/cells.py. It follows the prelude.
local CELL_HEADER = '>I6Bc0'

local function listing(owner, number, key)
  return owner .. struct.pack('>I6', number) .. key
end

local function enlist(owner, number, key)
  if owner and owner ~= '' then redis.call('ZADD', LISTED, 0, listing(owner, number, key)) end
end

local function unlist(owner, number, key)
  if owner and owner ~= '' then redis.call('ZREM', LISTED, listing(owner, number, key)) end
end

-- A cell's value, owner and sequence.
local function stored_cell(key)
  local packed = redis.call('HGET', CELLS, key)
  if not packed then return '', '', 0 end
  local number, owner, start = struct.unpack(CELL_HEADER, packed)
  return string.sub(packed, start), owner, number
end

-- A cell as store/cells.py has it.
local function cell_at(key)
  local value, owner, number = stored_cell(key)
  if value == '' then return {key} end
  local wakes = redis.call('ZSCORE', WAKES, key)
  return {key, value, tonumber(wakes or redis.call('ZSCORE', EXPIRES, key)), wakes and 1 or 0, owner, number}
end

local function take_cell()
  local cell = {}
  cell.key, cell.value, cell.due = take(), take(), take()
  cell.wakes, cell.owner, cell.sequence = take() == '1', take(), take_number()
  return cell
end

-- Gives the change in the number of cells that wake.
local function put_cell(cell)
  local key, step = cell.key, 0
  local value, owner, number = stored_cell(key)
  if cell.value == '' then
    redis.call('HDEL', CELLS, key)
  else
    local header = struct.pack(CELL_HEADER, cell.sequence, #cell.owner, cell.owner)
    redis.call('HSET', CELLS, key, header .. cell.value)
  end
  if value ~= '' then
    step = step - redis.call('ZREM', WAKES, key)
    redis.call('ZREM', EXPIRES, key)
    unlist(owner, number, key)
  end
  if cell.value == '' then return step end
  redis.call('ZADD', cell.wakes and WAKES or EXPIRES, cell.due, key)
  enlist(cell.owner, cell.sequence, key)
  return step + (cell.wakes and 1 or 0)
end
