-- Keeps one call in flight, to each of the counters that fall to it in turn.
local COUNTERS <const> = 10000
local CALLERS <const> = 1000

local names = {}
for i = 1, COUNTERS do names[i] = "counter-" .. i - 1 end

return {
  attributes = { number = { type = "int" }, stopping = false, ticket = "" },
  methods = {
    start = function(self, first)
      self.number, self.stopping = first, false
      self:ask("added", names[first + 1], "add", 1)
    end,
    added = {
      role = "private",
      run = function(self, value)
        if not value then error(self:failure(), 0) end
        local number = self.number + CALLERS
        self.number = number
        if self.stopping then return self:answer(self.ticket, number // CALLERS) end
        self:ask("added", names[number % COUNTERS + 1], "add", 1)
      end,
    },
    -- Answers with the number of calls, once the last has ended.
    stop = function(self) self.stopping, self.ticket = true, self:defer() end,
  },
}
