/* Components in Lua, on a real cluster. */
#include "user.h"

TestSuite(scripts, .fini = test_cluster_down);

static const char tally[] =
    "return {\n"
    "  attributes = { seen = {} },\n"
    "  jobs = { double = { run = function(n) return n * 2 end, on_result = 'doubled' } },\n"
    "  methods = {\n"
    "    note = function(self, what) table.insert(self.seen, what); return #self.seen end,\n"
    "    spin = function(self) self.seen = {}; while true do end end,\n"
    "    double = function(self, n) self:start_job('double', n, self:defer()) end,\n"
    "    doubled = function(self, result, ticket) self:answer(ticket, result) end,\n"
    "  },\n"
    "}";

Test(scripts, a_runaway_costs_one_turn_and_attributes_move_between_nodes)
{
    const char *world = world_with("entities: {a: {components: {tally: {}}}}");
    test_write(test_format("%s/components/tally.lua", world), tally);
    start_empty(2);
    TEST_LOKA_OK("apply", world);
    PRINTS("1", "call", "a", "note", "first");
    FAILS(1, "tally.lua:6: this ran for too long", "call", "a", "spin");

    loka_value_t nodes = members("nodes");
    for (size_t i = 0; i < nodes.count; i++) {
        TEST_LOKA_OK("migrate", "a", id_of(nodes.items[i]));
        PRINTS(test_format("%zu", i + 2), "call", "a", "note", "again");
        PRINTS("42", "call", "a", "double", "21");
    }
    PRINTS("[\"first\",\"again\",\"again\"]", "get", "a", "tally.seen");
}
