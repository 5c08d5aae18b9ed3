-- Sends one request over and over. Arguments: the method, the file of its body, the file of the
-- reply to expect or "-", and then headers.

wrong = 0
local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

local function contents(path)
  return assert(io.open(path, "rb")):read("*a")
end

function init(args)
  wrk.method, wrk.body = args[1], contents(args[2])
  for index = 4, #args, 2 do
    wrk.headers[args[index]] = args[index + 1]
  end
  if args[3] ~= "-" then
    local expected = contents(args[3])
    response = function(_, _, body)
      if body ~= expected then wrong = wrong + 1 end
    end
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  io.write(string.format("RESULT %d %d %d\n", summary.requests, failed + threads[1]:get("wrong"), latency:percentile(99)))
end
