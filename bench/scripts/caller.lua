-- Keeps one call in flight, to each of the counters that fall to it in turn.
local COUNTERS, CALLERS = 10000, 1000

local names = {}
for i = 1, COUNTERS do names[i] = "counter-" .. i - 1 end

return {
  attributes = { first = 0, calls = 0, stopping = "" },
  methods = {
    start = function(self, first)
      self.first, self.calls, self.stopping = first, 0, ""
      self:ask("added", names[first + 1], "add", 1)
    end,
    added = {
      role = "private",
      run = function(self, value)
        assert(value, "a call failed")
        local calls = self.calls + 1
        self.calls = calls
        if self.stopping ~= "" then return self:answer(self.stopping, calls) end
        self:ask("added", names[(self.first + calls * CALLERS) % COUNTERS + 1], "add", 1)
      end,
    },
    -- Answers with the number of calls, once the last has ended.
    stop = function(self) self.stopping = self:defer() end,
  },
}
