#include "scripts.h"

#include "base/memory.h"

TestSuite(limits, .init = trial_start, .fini = scripts_end);

/* Each is stopped at its line, and leaves nothing changed. */
static void expect_stopped(const char *const *bodies, const char *cause)
{
    for (; *bodies; bodies++) {
        char *body = loka_heap_format("self.count = 1; %s", *bodies);
        const loka_kit_outcome_t *outcome = run(body);
        cr_assert(outcome->status == LOKA_FAILED && strstr(outcome->message, cause) &&
                      strstr(outcome->message, "thing.lua:"),
                  "%s gave '%s'", body, outcome->message);
        EXPECT(GET("it", "thing.count"), "0");
        free(body);
    }
}

#define EXPECT_STOPPED(cause, ...) expect_stopped((const char *const[]){ __VA_ARGS__, NULL }, cause)

Test(limits, nothing_outside_the_state_can_be_reached)
{
    EXPECT_STOPPED("a component cannot use", "io.write('x')", "os.exit()", "debug.sethook()",
                   "require('os')", "load('return 1')", "dofile('x')", "coroutine.wrap(print)",
                   "collectgarbage('stop')");
    EXPECT(RUN("return { string.dump == nil, getmetatable(''), (getmetatable(self)) }"),
           "[true, false, false]");
}

Test(limits, no_handler_of_errors_keeps_a_runaway_going)
{
    EXPECT_STOPPED("thing.lua:2: this ran for too long", "while true do end",
                   "while true do pcall(function() while true do end end) end",
                   "local function spin() while true do end end; xpcall(spin, spin)");
    EXPECT_STOPPED("too long",
                   "local function spin() local _ <close> = setmetatable({}, { __close = spin })"
                   "  while true do end end; spin()");
    EXPECT_STOPPED("too ", "local function down() return 1 + down() end; down()");
    EXPECT_STOPPED("stack overflow", "local function down() ('x'):gsub('.', down) end; down()");
    EXPECT_STOPPED("went 16 deep", "self:invoke('go')");
    expect_fault("\nwhile true do end", "thing.lua:2: this ran for too long");
}

Test(limits, library_functions_count_their_work)
{
    EXPECT_STOPPED(
        "too long", "string.rep('', math.maxinteger)", "table.move({}, 1, 1e15, 2)",
        "table.insert(setmetatable({}, { __len = function() return 1e15 end }), 1, 0)",
        "table.move(setmetatable({}, { __index = rawget }), 1, 1e15, 1, {})",
        "local s, t = ('\\0'):rep(1e6), {}; for i = 1, 1e5 do t[i] = s end table.sort(t)",
        "local a, b = ('x'):rep(4e6), ('x'):rep(4e6); while a == b do end");
}

Test(limits, patterns_count_their_work)
{
    EXPECT_STOPPED("too long", "('a'):rep(40):find(('a?'):rep(40) .. ('a'):rep(40) .. 'b')",
                   "('a'):rep(1e5):match('.-.-.-b')", "('('):rep(1e6):gsub('%b()', '')",
                   "for _ in ('a'):rep(1e5):gmatch('(a*)%1b') do end",
                   "('a'):rep(1e6):gsub('', ('%0'):rep(1e6))");
    EXPECT(RUN("return ('a'):rep(4e6):find(('a'):rep(2e6) .. 'b', 1, true) == nil"), "true");
}

Test(limits, the_library_still_does_what_the_manual_says)
{
    EXPECT(
        RUN("local words = {}\n"
            "for key, value in ('a=1, b=2'):gmatch('(%w+)=(%w+)') do words[#words + 1] = key .. "
            "value end\n"
            "return { words, { ('a.b'):find('.', 1, true) }, { ('hello'):find('l+', -3) },\n"
            "  (('f(a(b))c'):gsub('%b()', string.upper)), (('$a $b'):gsub('%$(%w)', { a = 1 })),\n"
            "  ('  x y '):match('^%s*(.-)%s*$'), ('THE (q) fox'):match('%f[%l]%l+', 8),\n"
            "  select(2, pcall(string.match, 'a', '[a')):match('malformed') }"),
        "[[a1, b2], [2, 2], [3, 4], f(A(B))c, 1 $b, x y, fox, malformed]");
    EXPECT(RUN("local list = { 3, 1 }\n"
               "table.insert(list, 2); table.insert(list, 1, 9); table.sort(list)\n"
               "local first, last = table.remove(list, 1), table.remove(list)\n"
               "table.move(list, 1, 2, 2)\n"
               "return { first, last, table.concat(list, '-'), table.remove({}) == nil, "
               "math.random(4, 4),\n"
               "  table.unpack(list, 2) }"),
           "[1, 9, 2-2-3, true, 4, 2, 3]");
}

Test(limits, memory_is_bounded_and_comes_back)
{
    EXPECT_STOPPED("4 MB", "local s = ('x'):rep(1e9)",
                   "local s = 'x'; while true do s = s .. s end",
                   "while true do pcall(string.pack, 'c8000000', '') end");
    make("return { methods = { hoard = function(self, count)\n"
         "  local all, piece = {}, ('x'):rep(1e6)\n"
         "  for i = 1, count do all[i] = piece .. i end return #all end } }");
    /* On a crowded machine, time may run out first. */
    CALL_FAILS(LOKA_FAILED, "thing.lua:3: this ", "it", "hoard 100");
    EXPECT(CALL("it", "hoard 5"), "5");
    EXPECT_STOPPED("cannot have __", "setmetatable({}, { __gc = print })",
                   "setmetatable({}, { __mode = 'k' })");
}

Test(limits, what_leaves_lua_in_one_turn_is_bounded)
{
    EXPECT_STOPPED(
        "too ", "local t = { ('x'):rep(1e4) }; for _ = 1, 13 do t = { t, t } end; self.items = t",
        "local s = ('\\xff'):rep(1e6); for _ = 1, 70 do self:emit('Big', s) end");
}

Test(limits, one_allowance_covers_a_whole_turn)
{
    make("return { methods = { work = function() for _ = 1, 1e6 do end end,\n"
         "  many = function(self, count) for _ = 1, count do self:invoke('work') end end } }");
    CALL_FAILS(LOKA_FAILED, "too long", "it", "many 11");
    CALL("it", "many 1");
}

Test(limits, a_handler_that_keeps_overrunning_is_rationed_for_a_while)
{
    make("return { methods = { work = function(self, count) for _ = 1, count do end end } }");
    for (int i = 0; i < 3; i++) {
        CALL("it", "work 100000");
        CALL_FAILS(LOKA_FAILED, "too long", "it", "work 1000000000");
    }
    CALL_FAILS(LOKA_FAILED, "too long", "it", "work 100000");
    CALL("it", "work 100");
    ADVANCE(2.1);
    CALL("it", "work 100000");
}

Test(limits, state_cannot_hide_in_globals_or_the_files_tables)
{
    EXPECT_STOPPED("thing.lua:2: cannot set the global 'total'", "total = 1",
                   "rawset(_G, 'total', 1)");
    EXPECT_STOPPED("constant", "setmetatable(_G, nil)");
    EXPECT_STOPPED("cannot change a table", "math.pi = 3", "table.insert(string, 1)");
    make("local seen = { list = { 1, 2 } }\n"
         "return { methods = { note = function() seen.list[1] = 5 end } }");
    CALL_FAILS(LOKA_FAILED, "thing.lua:2: cannot change a table", "it", "note");
}

Test(limits, assigning_to_a_local_of_the_file_is_refused_when_it_loads)
{
    expect_fault("local step, total = 1.5, 0\n"
                 "local function bump()\n"
                 "  return function() print(step)\n"
                 "    total = total + step end end\n"
                 "return { methods = { go = function() bump()() end } }",
                 "thing.lua:4: cannot assign to 'total'");
    EXPECT(RUN("local n = 0; local function bump() n = n + 1 end; bump(); bump(); return n"), "2");
}

Test(limits, the_files_tables_and_classes_can_still_be_read)
{
    make("local Pair = {}\n"
         "Pair.__index = Pair\n"
         "function Pair.__add(a, b) return setmetatable({ n = a.n + b.n }, Pair) end\n"
         "function Pair:twice() return self + self end\n"
         "local one, sizes = setmetatable({ n = 1 }, Pair), { 4, 5 }\n"
         "function total() local sum = 0; for _, size in pairs(sizes) do sum = sum + size end "
         "return sum end\n"
         "return { attributes = { items = {} }, methods = { go = function(self)\n"
         "  self.items = sizes; self.items[3] = 6\n"
         "  return { one:twice():twice().n, getmetatable(one) == Pair, #sizes, total(), sizes, "
         "self.items,\n"
         "    table.concat(sizes), rawget(sizes, 1), next(sizes) } end } }");
    EXPECT(CALL("it", "go"), "[4, true, 2, 9, [4, 5], [4, 5, 6], '45', 4, 1, 4]");
}
