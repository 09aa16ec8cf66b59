#include "scripts.h"

TestSuite(components, .init = trial_start, .fini = scripts_end);

Test(components, a_method_emits_an_undeclared_event_and_a_filter_returns_the_call)
{
    define("door", "return {\n"
                   "  attributes = { open = false },\n"
                   "  methods = {\n"
                   "    toggle = function(self) self.open = not self.open; self:emit(\"Toggled\", "
                   "self.open); return self.open end,\n"
                   "  },\n"
                   "  filters = {\n"
                   "    add = function(self, n) return \"add\", math.min(n, 10) end,   -- the call "
                   "that goes on\n"
                   "  },\n"
                   "}");
    CREATE("{name: gate, components: {door: {}, counter: {}}}");
    EXPECT(CALL("gate", "toggle"), "true");
    EXPECT(CALL("gate", "toggle"), "false");
    EXPECT(EVENTS(), "[[gate, Toggled, true], [gate, Toggled, false]]");
    EXPECT(CALL("gate", "add 50"), "10");
}

Test(components, entities_keep_their_own_attributes_through_a_restart)
{
    make("return { attributes = { count = 0, note = '' }, methods = {\n"
         "  add = function(self, n) self.count = self.count + n; self.note = 'at ' .. self.count "
         "end } }");
    CREATE("{name: other, components: {thing: {count: 10}}}");
    CALL("it", "add 2");
    CALL("other", "add 0.5");
    loka_kit_restart(kit);
    EXPECT(GET("it", "thing.note"), "at 2");
    EXPECT(GET("other", "thing.count"), "10.5");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "must be a number", "it", "loka.set thing.count, many");
}

Test(components, declared_attributes_are_checked_at_the_line_that_writes_them)
{
    make("return { attributes = { n = { type = 'int' }, at = { type = 'vec3', shared = true },\n"
         "  kind = { initial = 'box', choices = 'box|ball' }, raw = { type = 'bytes' },\n"
         "  turn = { type = 'quat' }, tags = { type = 'map' } },\n"
         "  methods = { set = function(self, key, value)\n"
         "    self[key] = value end,\n"
         "  lift = function(self) self.at[2] = 3; self.raw = 'a'; self.tags = {} end } }");
    CALL_FAILS(LOKA_FAILED, "thing.lua:5: thing.n must be a whole number", "it", "set n, 0.5");
    CALL_FAILS(LOKA_FAILED, "one of box|ball", "it", "set kind, cone");
    CALL_FAILS(LOKA_FAILED, "no attribute 'kinds'; did you mean 'kind'?", "it", "set kinds, 1");
    CALL("it", "set n, 9007199254740993");
    cr_assert(GET("it", "thing.n").integer == 9007199254740993);
    CALL("it", "lift");
    EXPECT(GET("it", "thing.at"), "[0, 3, 0]");
    EXPECT(GET("it", "thing.turn"), "[0, 0, 0, 1]");
    EXPECT(GET("it", "thing.tags"), "{}");
    cr_assert(GET("it", "thing.raw").type == LOKA_BYTES);
}

Test(components, tables_changed_in_place_are_stored)
{
    RUN("table.insert(self.items, { hits = 1 })");
    RUN("self.items[1].hits = self.items[1].hits + 1");
    RUN("local list = { self.items[1] }; self.items = list; list[2] = 'late'");
    loka_kit_restart(kit);
    EXPECT(GET("it", "thing.items"), "[{hits: 2}, late]");
}

Test(components, a_table_stays_current_across_an_invoked_method)
{
    make("return { attributes = { items = {} }, methods = {\n"
         "  push = function(self, item) table.insert(self.items, item) end,\n"
         "  go = function(self) local items = self.items\n"
         "    items[1] = 'a'; self:invoke('push', 'b'); items[#items + 1] = 'c'; self:push('d') "
         "end } }");
    CALL("it", "go");
    EXPECT(GET("it", "thing.items"), "[a, b, c, d]");
}

Test(components, values_come_back_as_they_went_in)
{
    make("return { methods = { echo = function(self, value) return value end } }");
    const char *value = "{a: [1, null, 2.5, {}], b: [], c: null, d: 'é'}";
    EXPECT(CALL("it", "echo %s", value), "%s", value);
    cr_assert(RUN("return '\\xff'").type == LOKA_BYTES);
    cr_assert(RUN("return loka.bytes('a')").type == LOKA_BYTES);
    EXPECT(RUN("return { loka.map(), loka.null }"), "[{}, null]");
    RUN_FAILS("keys must be all text, or 1, 2, 3", "return { 1, a = 2 }");
    RUN_FAILS("holds itself", "local t = {}; t[1] = t; return t");
    RUN_FAILS("thing.lua:2: thing.items: a function cannot be stored", "self.items = { print }");
    RUN_FAILS("must be finite", "self.count = 0/0");
    RUN_FAILS("would lose digits", "self.count = math.maxinteger");
}

Test(components, an_error_undoes_the_turn_and_names_its_line)
{
    RUN_FAILS("thing.lua:3: attempt to index a nil value",
              "self.count = 1; self.items[1] = 1; self:emit('Tried')\nlocal x; x.y = 1");
    RUN_FAILS("thing.lua:2: error was given a table", "error({})");
    RUN_FAILS("thing.lua:2: this function needs `self`", "self.emit('Tried')");
    EXPECT_ERROR(run("self:invoke('absent')"), LOKA_NO_METHOD, "thing.lua:2: it has no method");
    EXPECT_ERROR(run("self.count = 1; pcall(self.refuse, self, 'no'); while true do end"),
                 LOKA_REFUSED, "no");
    EXPECT_ERROR(run("self:refuse('later', 'busy')"), LOKA_BUSY, "later");
    EXPECT_ERROR(run("return nil, 'locked'"), LOKA_REFUSED, "locked");
    EXPECT(EVENTS(), "[]");
    EXPECT(RUN("return { self.count, self.items }"), "[0, []]");
    EXPECT(RUN("return select(2, xpcall(error, string.upper, 'caught', 0))"), "CAUGHT");
}

Test(components, roles_and_argument_types_are_enforced)
{
    make("return { methods = { secret = function() end,\n"
         "  greet = { role = 'visitor', arguments = { 'int times', 'text word?' },\n"
         "    run = function(self, times, word) return (word or self:caller()):rep(times) end } } "
         "}");
    loka_kit_act_as(kit, "ann", LOKA_VISITOR);
    EXPECT(CALL("it", "greet 2"), "annann");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "'times' must be a whole number", "it", "greet many");
    CALL_FAILS(LOKA_FORBIDDEN, "builder", "it", "secret");
}

Test(components, a_filter_lets_through_renames_or_ends_a_call)
{
    define("guard", "return { precedence = 1, filters = { add = function(self, n)\n"
                    "  if n == 2 then return 'loka.get', 'counter.value' end\n"
                    "  if n == 3 then self:reply('ended') end\n"
                    "  if n == 4 then return true end end } }");
    CREATE("{name: it, components: {counter: {}, guard: {}}}");
    EXPECT(CALL("it", "add 7"), "7");
    EXPECT(CALL("it", "add 2"), "7");
    EXPECT(CALL("it", "add 3"), "ended");
    CALL_FAILS(LOKA_FAILED, "guard.lua:1: a filter returns", "it", "add 4");
}

Test(components, hooks_start_timers_and_see_the_end)
{
    make("return { attributes = { ticks = 0 },\n"
         "  attached = function(self) self:every(1, 'tick'); self:after(2.5, 'stop') end,\n"
         "  detached = function(self) self:emit('Gone', self:is_scheduled('tick')) end,\n"
         "  methods = { tick = { role = 'private', run = function(self) self.ticks = self.ticks + "
         "1 end },\n"
         "    stop = function(self) self:cancel('tick') end } }");
    ADVANCE(10);
    EXPECT(GET("it", "thing.ticks"), "2");
    CALL("it", "detach thing");
    EXPECT(EVENTS(), "[[it, Gone, false]]");
}

Test(components, calls_bring_results_and_failures_to_a_deferred_answer)
{
    CREATE("{name: clicks, components: {counter: {}}}");
    make("return { methods = {\n"
         "  via = function(self, to) self:call{ to = to, method = 'add', arguments = { 2 },\n"
         "    on_result = 'got', context = self:defer() } end,\n"
         "  got = function(self, result, ticket) local why, code = self:failure()\n"
         "    if why then self:answer_error(ticket, 'lost', code) else self:answer(ticket, result) "
         "end end,\n"
         "  pass = function(self) self:call('clicks', 'add', 1)\n"
         "    self:call{ to = 'clicks', method = 'add', arguments = { 1 }, answers = true } end,\n"
         "  peek = function(self) self:ask('saw', 'clicks', 'add', 0) end,\n"
         "  saw = function(self, value) self:emit('Saw', value) end } }");
    EXPECT(CALL("it", "via clicks"), "2");
    CALL_FAILS(LOKA_NO_ENTITY, "lost", "it", "via nobody");
    EXPECT(CALL("it", "pass"), "4");
    EVENTS();
    CALL("it", "peek");
    loka_value_t events = EVENTS();
    EXPECT(loka_value_at(events, events.count - 1), "[it, Saw, 4]");
}

Test(components, a_script_changes_its_entity)
{
    CREATE("{name: hall, environment: true}");
    RUN("self:attach('counter', { value = 4 }); self:attach('shape', {}); self:enter('hall')");
    EXPECT(RUN("self:detach('shape'); return { self:get('counter', 'value'), self:environment(),"
               "self:has('counter'), self:responds('add'), self:invoke('add', 1), self:name() }"),
           "[4, hall, true, true, 5, it]");
    cr_assert(!trial_has("it", "shape"));
    RUN("self:destroy()");
    CALL_FAILS(LOKA_NO_ENTITY, "", "it", "go");
}

Test(components, neighbours_are_seen_with_their_shared_attributes)
{
    define("eye",
           "return { senses = true, attributes = { name = { initial = 'x', shared = true } },\n"
           "  methods = { look = function(self) local near = self:near({ 0, 0, 0 }, 3)\n"
           "    return { #near, near[1].position, self:neighbour(near[1].name, 'eye'), "
           "loka.name(self),\n"
           "      self:neighbour('far').position[1], self:neighbour('nobody') == nil } end } }");
    CREATE("{name: hall, environment: true}");
    CREATE("{name: a, in: hall, components: {transform: {}, eye: {}}}");
    CREATE("{name: b, in: hall, components: {transform: {position: [1, 0, 0]}, eye: {name: y}}}");
    CREATE("{name: far, in: hall, components: {transform: {position: [50, 0, 0]}}}");
    ADVANCE(0.1);
    EXPECT(CALL("a", "look"), "[1, [1, 0, 0], {name: y}, a, 50, true]");
}

Test(components, a_job_runs_longer_than_a_turn_may)
{
    make("local function sum(n, progress) local total = 0\n"
         "  for i = 1, n do total = total + i end progress(1) return total end\n"
         "return { jobs = { sum = { run = sum, on_result = 'done' } }, methods = {\n"
         "  sum = function(self, n) self:start_job('sum', n, self:defer()) end,\n"
         "  done = function(self, total, ticket) self:answer(ticket, total or self:failure()) end "
         "} }");
    EXPECT(CALL("it", "sum 6000000"), "18000003000000");
    cr_assert(strstr(CALL("it", "sum {}").text, "thing.lua:2: "));
}

Test(components, faults_in_a_file_name_their_line)
{
    expect_fault("return {\n  methods = {\n}", "thing.lua:3: '}' expected");
    expect_fault("", "thing.lua:1: the file must end with `return");
    expect_fault("return {\n  method = {} }", "thing.lua:2: a component takes summary,");
    expect_fault("return { methods = {\n\n  go = 3 } }", "thing.lua:3: 'go' must be a function");
    expect_fault("return { attributes = {\n  a = { type = 'string' } } }",
                 "thing.lua:2: a type takes void, bool");
    expect_fault("return { attributes = {\n  a = { default = 1, shared = true } } }",
                 "thing.lua:2: an attribute's declaration takes initial,");
    expect_fault("return { attributes = {\n  a = { type = 'int', initial = 'x' } } }",
                 "thing.lua:2: thing.a must be a whole number");
    expect_fault("\n-- caf\xE9\nreturn {}", "thing.lua:2: this is not UTF-8");
    expect_fault("return\u00A0{}",
                 "thing.lua:1: unexpected symbol near '<\\194>'; outside strings");
    expect_fault("\x1BLuaT", "thing.lua:1: this is compiled Lua");
}

Test(components, a_file_may_come_from_windows)
{
    make("\xEF\xBB\xBFreturn {\r\n methods = { go = function()\r\n error([[a\r\nb]]) end } }\r\n");
    CALL_FAILS(LOKA_FAILED, "thing.lua:3: a\nb", "it", "go");
}

Test(components, events_cross_connections_with_their_types)
{
    define("sensor",
           "return { produces = { Track = 'Point{x:float, y:float}', Level = 'int' },\n"
           "  methods = { send = function(self, event, value) self:emit(event, value) end } }");
    make("return { attributes = { heard = {}, wanted = 'Late' }, consumes = {\n"
         "  Track = { type = 'Point{x:float,y:float}', run = function(self, point)\n"
         "    table.insert(self.heard, { self:caller(), point.x }) end },\n"
         "  Pressed = function(self, value) table.insert(self.heard, value) end,\n"
         "  wanted = { by_attribute = true, run = function(self)\n"
         "    table.insert(self.heard, (self:event())) end } } }");
    CREATE("{name: eye, components: {sensor: {}}}");
    CALL("eye", "loka.connect it");
    CALL("eye", "send Track, {x: 1, y: 2}");
    CALL("eye", "send Pressed, twice");
    CALL("eye", "send Late");
    EXPECT(GET("it", "thing.heard"), "[[eye, 1], twice, Late]");
    CALL_FAILS(LOKA_FAILED, "sensor.lua:2: ", "eye", "send Level, high");
}

Test(components, new_code_takes_over_the_attributes)
{
    make("return { attributes = { count = 0 }, attached = function(self) self:every(1, 'tick') "
         "end,\n"
         "  methods = { tick = function(self) self.count = self.count + 1 end } }");
    ADVANCE(2);
    define("thing", "return { attributes = { count = 0.5, extra = 'new' },\n"
                    "  methods = { tick = function(self) self.count = 100 end } }");
    ADVANCE(2);
    EXPECT(GET("it", "thing.count"), "2");
    EXPECT(GET("it", "thing.extra"), "new");
}
