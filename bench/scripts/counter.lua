return {
  attributes = { value = 0 },
  methods = {
    add = function(self, amount)
      local value = self.value + amount
      self.value = value
      return value
    end,
  },
}
