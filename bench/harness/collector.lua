-- For wrk: valid events of about 300 bytes, each with an id of its own.
local headers = { Authorization = "Bearer " .. os.getenv("WRITE_KEY"), ["Content-Type"] = "application/json" }
local event = '{"event_id":"%d-%012d","event_type":"purchase","schema_version":1,"payload":{"order_id":"order-000123",'
  .. '"customer":48211,"amount":"129.90","placed_at":"2024-03-01T09:30:00.123Z",'
  .. '"page":{"url":"https://shop.example.com/checkout/thanks"},"items":[{"sku":"shoe-42","count":1}]}}'
local began, count = os.time(), 0

function request()
  count = count + 1
  return wrk.format("POST", nil, headers, event:format(began, count))
end
