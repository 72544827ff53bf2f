-- Sends the requests of a file in turn, and counts the replies by status, since wrk itself takes any 2xx or 3xx.
-- Arguments: the file (each request ends in a zero byte), the first request's number, and the replies to stop at or 0.

local requests, number, wanted = {}, 0, 0
local worker
good, bad, bad_status = 0, 0, 0

local function report(counts, microseconds, p99, socket_errors)
  local form = '\n{"good":%d,"bad":%d,"bad_status":%d,"microseconds":%d,"p99":%d,"socket_errors":%d}\n'
  io.write(form:format(counts.good, counts.bad, counts.bad_status, microseconds, p99, socket_errors))
  io.flush()
end

function setup(thread)
  worker = thread
end

function init(args)
  local file = assert(io.open(args[1], "rb"))
  for text in file:read("*a"):gmatch("%Z+") do
    requests[#requests + 1] = text
  end
  file:close()
  number, wanted = tonumber(args[2]), tonumber(args[3])
end

function request()
  number = number + 1
  local text = requests[number % #requests + 1]
  if text:find("@SERIAL@", 1, true) then
    -- As long as the mark, so that Content-Length holds.
    text = text:gsub("@SERIAL@", ("%08d"):format(number))
  end
  return text
end

function response(status)
  if status == 200 then
    good = good + 1
  else
    bad, bad_status = bad + 1, status
  end
  if good + bad == wanted then
    -- wrk can't stop at a count, and keeps its times and socket errors for done().
    report(_G, 0, 0, 0)
    os.exit(0)
  end
end

function done(summary, latency)
  local errors = summary.errors
  local counts = {good = worker:get("good"), bad = worker:get("bad"), bad_status = worker:get("bad_status")}
  report(counts, summary.duration, latency:percentile(99), errors.connect + errors.read + errors.write + errors.timeout)
end
