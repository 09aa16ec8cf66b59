/* What compiled rules do. */
#include "components/trial.h"
#include "support/support.h"

#define EMIT(...) CALL("m", "loka.emit " __VA_ARGS__)
#define EMIT_FAILS(part, ...) CALL_FAILS(LOKA_BAD_ARGUMENT, part, "m", "loka.emit " __VA_ARGS__)

TestSuite(rules, .init = trial_start, .fini = trial_end);

static void load(const char *rules)
{
    loka_kit_load(kit, test_write(test_format("%s/logic.rules", test_folder()), rules));
}

static void start(const char *rules)
{
    load(rules);
    CREATE("{name: m, components: {logic: {}}}");
}

static const char sum[] =
    "rule Both when (int A and int B) produce (int Sum) { Sum = A + B; produce(Sum); }\n";

static const char tracker[] = "type TrackData { float x; float y; float z; };\n"
                              "state { int visits = 0; };\n"
                              "rule CloseToOrigin\n"
                              "  when (TrackData Position)\n"
                              "  produce (void NearOrigin, int Visits)\n"
                              "{\n"
                              "    if (Position.x < 2 && Position.y < 2 && Position.z < 2) {\n"
                              "        produce(NearOrigin);\n"
                              "        Visits = ++self->visits;\n"
                              "        produce(Visits);\n"
                              "    }\n"
                              "}";

Test(rules, the_papers_tracker_runs_with_or_without_a_semicolon)
{
    start(tracker);
    for (int visits = 1; visits <= 2; visits++) {
        EMIT("Position, {x: 1, y: 5, z: 1}");
        EXPECT(EVENTS(), "[]");
        EMIT("Position, {x: 1, y: 1.5, z: -1}");
        EXPECT(EVENTS(), "[[m, NearOrigin, null], [m, Visits, %d]]", visits);
        load(test_format("%s;", tracker));
    }
    EXPECT(CALL("m", "loka.get"), "{logic: {visits: 2}}");
}

Test(rules, two_a_four_c_and_one_b_fire_once_with_the_latest_and_then_all_are_needed_again)
{
    start("rule All when (int inA and int inB and int inC) produce (int Seen)\n"
          "{ Seen = 100 * inA + 10 * inB + inC; produce(Seen); }");
    for (int a = 1; a <= 2; a++)
        EMIT("inA, %d", a);
    for (int c = 1; c <= 4; c++)
        EMIT("inC, %d", c);
    EXPECT(EVENTS(), "[]");
    EMIT("inB, 7");
    EXPECT(EVENTS(), "[[m, Seen, 274]]");
    EMIT("inB, 8");
    EMIT("inC, 9");
    EXPECT(EVENTS(), "[]");
    EMIT("inA, 0");
    EXPECT(EVENTS(), "[[m, Seen, 89]]");
}

Test(rules, or_fires_on_any_once_each_has_a_value_or_a_default)
{
    start("rule Either when (int A or int B = 2 * (1 + 4) or void Ask) produce (int Sum, bool "
          "Asked)\n"
          "{ Sum = A + B; produce(Sum); Asked = true; if (arrived(Ask)) produce(Asked); }");
    EMIT("Ask");
    EXPECT(EVENTS(), "[]");
    EMIT("A, 1");
    EMIT("B, 5");
    EMIT("A, 2");
    EMIT("Ask");
    EXPECT(EVENTS(), "[[m, Sum, 11], [m, Sum, 6], [m, Sum, 7], [m, Sum, 7], [m, Asked, true]]");
}

Test(rules, rules_that_share_an_input_run_in_order_and_each_waits_for_itself)
{
    start("rule First when (void Go and int A) produce (int One) { One = A; produce(One); }\n"
          "rule Second when (int A and void Stop) produce (int Two) { Two = A; produce(Two); }\n"
          "rule Third when (int A) produce (int Three) { Three = A; produce(Three); }");
    EMIT("Go");
    EMIT("A, 4");
    EMIT("Stop");
    EXPECT(EVENTS(), "[[m, One, 4], [m, Three, 4], [m, Two, 4]]");
}

Test(rules, a_half_met_rule_is_stored)
{
    start(sum);
    EMIT("A, 40");
    loka_kit_restart(kit);
    EMIT("B, 2");
    EXPECT(EVENTS(), "[[m, Sum, 42]]");
}

Test(rules, new_code_drops_half_met_rules_even_when_the_old_comes_back)
{
    start(sum);
    EMIT("A, 40");
    load("rule Both when (text A and int B) {}");
    load(sum);
    EMIT("B, 2");
    EXPECT(EVENTS(), "[]");
    EMIT("A, 1");
    EXPECT(EVENTS(), "[[m, Sum, 3]]");
}

Test(rules, what_arrived_for_other_code_counts_for_nothing)
{
    start(sum);
    CALL("m", "loka.set logic._inputs, {code: older, Both.A: 40}");
    EMIT("B, 2");
    EXPECT(EVENTS(), "[]");
}

Test(rules, many_rules_wait_in_one_attribute)
{
    const char *text = "state { int fired; }\n";
    for (int i = 0; i < 100; i++)
        text =
            test_format("%srule R%d when (int A and int B) { self->fired += A * B; }\n", text, i);
    start(text);
    EMIT("A, 2");
    loka_kit_restart(kit);
    EMIT("B, 3");
    EXPECT(CALL("m", "loka.get"), "{logic: {fired: 600, _inputs: null}}");
}

Test(rules, every_type_comes_in_waits_goes_out_and_is_kept_as_state)
{
    static const char *const samples[][2] = {
        { "bool", "true" },
        { "int", "-7" },
        { "long", "5000000000" },
        { "float", "0.25" },
        { "double", "1e100" },
        { "char", "q" },
        { "text", "café" },
        { "vec3", "[1, 2, 3]" },
        { "quat", "[0, 1, 0, 0]" },
        { "pose", "{position: [1, 2, 3], rotation: [0, 0, 0, 1]}" },
        { "Outer", "{inner: {a: 1, b: 2, key: k}, label: hi, at: [4, 5, 6]}" },
    };
    const size_t count = sizeof samples / sizeof *samples;
    const char *state = "", *rules = "";
    for (size_t i = 0; i < count; i++) {
        state = test_format("%1$s %2$s last_%2$s;", state, samples[i][0]);
        rules =
            test_format("%1$s rule R%2$s when (%2$s In_%2$s and void Go) produce (%2$s Out_%2$s)"
                        "{ self->last_%2$s = Out_%2$s = In_%2$s; produce(Out_%2$s); }\n",
                        rules, samples[i][0]);
    }
    start(test_format("type Inner { int a, b; char key; }\n"
                      "type Outer { Inner inner; text label; vec3 at; }\n"
                      "state { %s }\n%s",
                      state, rules));
    for (size_t i = 0; i < count; i++)
        EMIT("In_%s, %s", samples[i][0], samples[i][1]);
    loka_kit_restart(kit);
    EMIT("Go");
    loka_value_t events = EVENTS();
    loka_kit_restart(kit);
    for (size_t i = 0; i < count; i++) {
        EXPECT(loka_value_at(events, i), "[m, Out_%s, %s]", samples[i][0], samples[i][1]);
        EXPECT(GET("m", test_format("logic.last_%s", samples[i][0])), "%s", samples[i][1]);
    }
}

Test(rules, a_value_that_does_not_fit_is_refused_and_changes_nothing)
{
    start(test_format("%s type P { char key; } rule R when (P Key or float F = 0) {}", sum));
    EMIT_FAILS("A must be a whole number that fits 32 bits", "A, 5000000000");
    EMIT_FAILS("P.key must be one ASCII character", "Key, {key: ab}");
    EMIT_FAILS("key", "Key, {}");
    EMIT_FAILS("F must be a number that fits a float", "F, 1e100");
    EXPECT(GET("m", "logic._inputs"), "null");
}

Test(rules, state_has_defaults_and_takes_settings)
{
    load("type Range { int low, high; };\n"
         "rule R when (void Go) { self->range.high += self->step; }\n"
         "state { shared int step = 2; int unset; text word = \"a;}\"; Range range = { 1, 9 }; }");
    CREATE("{name: m, components: {logic: {range: {low: 3}}}}");
    EMIT("Go");
    EXPECT(CALL("m", "loka.get"),
           "{logic: {step: 2, unset: 0, word: 'a;}', range: {low: 3, high: 11}}}");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "Range.low must be a whole number", "m",
               "loka.set logic.range, {low: few}");
    loka_kit_act_as(kit, "ann", LOKA_VISITOR);
    EXPECT(CALL("m", "loka.get"), "{logic: {step: 2}}");
}

Test(rules, a_rule_may_produce_its_own_input)
{
    start("rule Down when (int Count) produce (int Count) { if (--Count) produce(Count); }");
    EMIT("Count, 3");
    ADVANCE(0.1);
    EXPECT(EVENTS(), "[[m, Count, 2], [m, Count, 1]]");
}

Test(rules, ordinary_c_may_use_the_keywords_and_hide_braces)
{
    start("#define OPEN {\n"
          "#if 0\nthis is not C\n#endif\n"
          "// rule Hidden when (int A) {\n"
          "struct state { int type; } state; typedef int rule; rule attached = '}';\n"
          "rule R when (int A) produce (int B) { /* } */ B = twice(A) + strlen(\"\\\"}\"); "
          "produce(B); }\n"
          "static int twice(int n) { return 2 * (int)sqrt(n * n); }");
    EMIT("A, 4");
    EXPECT(EVENTS(), "[[m, B, 10]]");
}

Test(rules, a_refusal_undoes_the_turn)
{
    start("state { int total; }\n"
          "rule Add when (int N) produce (void Added) {\n"
          "    self->total += N; produce(Added);\n"
          "    if (N < 0) loka_refuse(turn, \"%s takes no %d\", loka_name(turn), N);\n"
          "}");
    CALL_FAILS(LOKA_REFUSED, "m takes no -1", "m", "loka.emit N, -1");
    EXPECT(GET("m", "logic.total"), "0");
    EXPECT(EVENTS(), "[]");
}

Test(rules, timers_and_results_arrive_as_inputs)
{
    CREATE("{name: clicks, components: {counter: {}}}");
    start("state { int total; }\n"
          "attached { loka_timer_repeat(turn, \"Tick\", 1); }\n"
          "rule Ask when (void Tick) {\n"
          "    loka_call(turn, &(loka_call_t){ \"clicks\", \"add\", LOKA_LIST_OF(loka_int(5)), "
          "\"Total\" });\n"
          "}\n"
          "rule Note when (int Total) { self->total = Total; }");
    ADVANCE(2);
    EXPECT(GET("m", "logic.total"), "10");
    load("state { int total; } rule Ask when (void Tick) { self->total = 0; }");
    ADVANCE(2);
    EXPECT(GET("m", "logic.total"), "10");
}

Test(rules, a_file_from_windows_runs)
{
    start("\xEF\xBB\xBF#define TEN \\\r\n 10\r\nrule R // note\r\n when (int A)\r\n produce (int "
          "B)\r\n"
          "{ B = A * TEN; produce(B); }\r\n");
    EMIT("A, 4");
    EXPECT(EVENTS(), "[[m, B, 40]]");
}
