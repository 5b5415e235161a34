-- For wrk, with one thread. Arguments: a file of request bodies, their path, and, to reward each
-- decision as its answer arrives, the reward's body, with %s for the id and %d for the click.
local requests, sent, answered, rewarded, ids = {}, 0, 0, 0, {}
local headers = {["Content-Type"] = "application/json"}

function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", arguments[2], headers, body)
  end
  reward = arguments[3]
  if not reward then response = nil end
end

function request()
  if rewarded < answered then
    rewarded = rewarded + 1
    local id, click = ids[rewarded], rewarded % 8 == 0 and 1 or 0
    ids[rewarded] = nil
    return wrk.format("POST", "/reward", headers, string.format(reward, id, click))
  end
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function response(status, _, body)
  local id = body:match('"event_id":"([^"]+)"')
  if id then
    answered = answered + 1
    ids[answered] = id
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"rate": %f, "median_ms": %f, "errors": %d}',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1000,
    errors.status + errors.connect + errors.read + errors.write + errors.timeout))
end
