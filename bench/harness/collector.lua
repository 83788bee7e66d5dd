-- For wrk: valid events of about 300 bytes, each with an id of its own. With BATCH above 1, arrays of so many.
local headers = { Authorization = "Bearer " .. os.getenv("WRITE_KEY"), ["Content-Type"] = "application/json" }
local event = '{"event_id":"%d-%012d","event_type":"purchase","schema_version":1,"payload":{"order_id":"order-000123",'
  .. '"customer":48211,"amount":"129.90","placed_at":"2024-03-01T09:30:00.123Z",'
  .. '"page":{"url":"https://shop.example.com/checkout/thanks"},"items":[{"sku":"shoe-42","count":1}]}}'
local batch, began, count = tonumber(os.getenv("BATCH")), os.time(), 0

local function nextEvent()
  count = count + 1
  return event:format(began, count)
end

function request()
  if batch == 1 then return wrk.format("POST", nil, headers, nextEvent()) end
  local events = {}
  for index = 1, batch do events[index] = nextEvent() end
  return wrk.format("POST", nil, headers, "[" .. table.concat(events, ",") .. "]")
end
