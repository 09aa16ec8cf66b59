/* Typed events, and the connections that carry them. */
#include "components/trial.h"

#include <stdlib.h>

typedef struct {
    const char *heard;
    loka_value_t more; /* Further events to consume. */
} ear_t;

static loka_status_t ear_hear(loka_turn_t *turn)
{
    ear_t *ear = loka_self(turn);
    if (loka_value_int(loka_argument(turn, 0), 0) == 13)
        return loka_refuse(turn, "not that number");
    char *json = loka_value_to_json(loka_argument(turn, 0));
    const char *note = loka_handler_data(turn);
    ear->heard =
        loka_format(turn, "%s%s.%s=%s%s%.*s ", ear->heard, loka_caller(turn), loka_event_name(turn),
                    json, note ? note : "", (int)loka_events_missed(turn), "????????");
    free(json);
    return LOKA_OK;
}

static const loka_component_t ear_component = {
    .name = "ear",
    .size = sizeof(ear_t),
    .attributes = { { LOKA_FIELD(ear_t, heard) }, { LOKA_FIELD(ear_t, more) } },
    .consumes = {
        { "Changed", ear_hear, LOKA_INT },
        { "Word", ear_hear, LOKA_TEXT },
        { "Twice", ear_hear, LOKA_VOID, .data = "a" },
        { "Twice", ear_hear, LOKA_VOID, .data = "b" },
        { "Track", ear_hear, LOKA_MAP, "Track{at:Point{x:float,y:float},id:int}" },
        { "more", ear_hear, LOKA_ANY, .by_attribute = true },
    },
};

static loka_status_t fickle_produce_and_fail(loka_turn_t *turn)
{
    loka_invoke(turn, "add", LOKA_LIST_OF(loka_int(100)), NULL);
    loka_invoke(turn, "loka.disconnect", LOKA_LIST_OF(loka_text("b")), NULL);
    return loka_refuse(turn, "no");
}

static const loka_component_t fickle_component = {
    .name = "fickle",
    .methods = { { "fail", fickle_produce_and_fail } },
    .produces = { { "Track", LOKA_MAP, "Other{x:float}" } },
};

static void start(void)
{
    START(.components = { &ear_component, &fickle_component });
    CREATE("{name: a, components: {counter: }}");
    CREATE("{name: b, components: {ear: }}");
}

TestSuite(events, .init = start, .fini = trial_end);

#define HEARD(name, all) cr_assert_str_eq(GET(name, "ear.heard").text, all)

static loka_value_t first_connection(const char *name, const char *key)
{
    return loka_value_get(loka_value_at(CALL(name, "loka.connections"), 0), key);
}

Test(events, a_connection_carries_events_both_ways_until_it_is_undone)
{
    CALL("b", "loka.connect a");
    CALL("a", "add 1");
    CALL("b", "loka.produce Word, hello");
    HEARD("b", "a.Changed=1 b.Word=\"hello\" ");
    CALL("a", "attach ear");
    CALL("b", "loka.produce Word, again");
    HEARD("a", "b.Word=\"again\" ");

    EXPECT(CALL("a", "loka.disconnect b"), "true");
    EXPECT(CALL("b", "loka.connections"), "[]");
    EXPECT(CALL("a", "loka.disconnect b"), "false");
    CALL("b", "loka.produce Word, unheard");
    HEARD("a", "b.Word=\"again\" ");
}

Test(events, only_what_the_other_end_consumes_now_is_sent)
{
    CALL("a", "loka.connect b");
    CALL("a", "loka.produce Extra, 1");
    EXPECT(first_connection("a", "sent"), "0");
    CALL("b", "loka.set ear.more, [{name: Extra, type: float}]");
    CALL("a", "loka.produce Extra, 2.5");
    HEARD("b", "a.Extra=2.5 ");
    CALL("b", "detach ear");
    CALL("a", "add 1");
    EXPECT(first_connection("a", "sent"), "1");
}

Test(events, what_an_environment_lends_is_consumed_while_inside)
{
    CREATE("{name: hall, environment: true, imbue: {ear: }}");
    CREATE("{name: c}");
    CALL("a", "loka.connect c");
    CALL("a", "add 1");
    CALL("c", "enter hall");
    CALL("a", "add 1");
    HEARD("c", "a.Changed=2 ");
}

Test(events, new_code_says_what_it_consumes)
{
    static loka_component_t keener;
    keener = ear_component;
    keener.consumes[1].name = "Speech";
    CALL("a", "loka.connect b");
    loka_kit_define_component(kit, &keener);
    CALL("a", "loka.produce Word, old");
    CALL("a", "loka.produce Speech, new");
    HEARD("b", "a.Speech=\"new\" ");
    EXPECT(first_connection("a", "sent"), "1");
}

Test(events, a_connection_renames_an_event_in_one_direction)
{
    CALL("b", "loka.set ear.more, Count");
    CALL("a", "loka.connect b, {Changed: Count}");
    CALL("b", "loka.connect a, {X: Y}");
    CALL("a", "loka.connect b");
    CALL("a", "add 4");
    HEARD("b", "a.Count=4 ");
    EXPECT(first_connection("a", "back"), "{X: Y}");
}

Test(events, a_mismatch_refuses_the_connection_and_changes_neither_end)
{
    CALL_FAILS(LOKA_BAD_ARGUMENT, "a produces 'Changed' as int, but b consumes 'Word' as text", "a",
               "loka.connect b, {Changed: Word}");
    EXPECT(CALL("a", "loka.connections"), "[]");
    EXPECT(CALL("b", "loka.connections"), "[]");
    CALL("a", "loka.connect b");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "mismatch", "a", "loka.connect b, {Changed: Word}");
    CALL("a", "add 1");
    HEARD("b", "a.Changed=1 ");

    CREATE("{name: c, components: {fickle: }}");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "'Track' as Other{x:float}", "b", "loka.connect c");
}

Test(events, a_mismatch_that_comes_later_is_never_delivered)
{
    CALL("a", "loka.connect b, {Changed: Late}");
    CALL("b", "loka.set ear.more, {name: Late, type: text}");
    CALL("a", "add 1");
    EXPECT(first_connection("a", "sent"), "0");
    CALL("a", "loka.produce Word, 5");
    HEARD("b", "");
}

Test(events, emit_checks_the_value_and_runs_every_consumer_in_order)
{
    CALL("b", "loka.emit Twice");
    HEARD("b", "kit.Twice=nulla kit.Twice=nullb ");
    CALL("b", "loka.emit Track, {at: {x: 1, y: 2.5}, id: 3}");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "as Track{", "b", "loka.emit Track, {at: {x: 1}, id: 3}");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "as Track{", "b", "loka.emit Track, {at: {x: 1, y: 2}, id: x}");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "consumes 'Changed' as int", "b", "loka.emit Changed, 1.5");
    CALL_FAILS(LOKA_NOT_FOUND, "did you mean 'Word'", "b", "loka.emit Wort, x");
}

Test(events, a_bad_connection_is_refused)
{
    CALL_FAILS(LOKA_NO_ENTITY, "nobody", "a", "loka.connect nobody");
    CALL_FAILS(LOKA_REFUSED, "its own events", "a", "loka.connect a");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "name", "a", "loka.connect /naming");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "name", "a", "loka.connect b, {Changed: 5}");
    EXPECT(CALL("a", "loka.connections"), "[]");
    cr_assert(loka_kit_is_idle(kit));
    loka_kit_act_as(kit, "a", LOKA_BUILDER);
    CALL_FAILS(LOKA_FORBIDDEN, "admin", "b", "loka.event 1, Changed, 1");
}

Test(events, a_failed_turn_at_either_end_leaves_no_gap)
{
    CALL("a", "loka.connect b");
    CALL("a", "attach fickle");
    CALL_FAILS(LOKA_REFUSED, "no", "a", "fail");
    CALL("a", "add 13");
    CALL("a", "add 1");
    HEARD("b", "a.Changed=14 ");
}

Test(events, a_consumer_is_told_of_a_gap_and_a_repeat_is_dropped)
{
    CALL("a", "loka.connect b");
    loka_kit_act_as(kit, "a", LOKA_ADMIN);
    CALL("b", "loka.event 1, Changed, 1");
    CALL("b", "loka.event 1, Changed, 1");
    CALL("b", "loka.event 4, Changed, 4");
    HEARD("b", "a.Changed=1 a.Changed=4?? ");
    EXPECT(first_connection("b", "missed"), "2");
}

Test(events, connections_and_numbers_are_stored)
{
    CALL("b", "loka.set ear.more, Count");
    CALL("a", "loka.connect b, {Changed: Count}");
    CALL("a", "add 1");
    loka_kit_restart(kit);
    CALL("a", "add 1");
    HEARD("b", "a.Count=1 a.Count=2 ");
    EXPECT(first_connection("b", "received"), "2");
}

Test(events, a_consumer_that_is_created_again_gets_the_very_next_event)
{
    CALL("a", "loka.connect b");
    CALL("b", "destroy");
    CALL("a", "add 1");
    ADVANCE(60);
    EXPECT(first_connection("a", "state"), "missing");
    CREATE("{name: b, components: {ear: }}");
    CALL("a", "add 1");
    HEARD("b", "a.Changed=2 ");
}

Test(events, a_producer_that_is_created_again_is_found)
{
    CALL("a", "loka.connect b");
    CALL("a", "add 1");
    CALL("a", "destroy");
    ADVANCE(60);
    CREATE("{name: a, components: {counter: }}");
    ADVANCE(5);
    CALL("a", "add 7");
    HEARD("b", "a.Changed=1 a.Changed=7 ");
    cr_assert(loka_kit_is_idle(kit));
}

Test(events, a_transient_module_takes_its_connections_with_it)
{
    CREATE("{name: c, transient: true}");
    CALL("a", "loka.connect c");
    CALL("c", "destroy");
    EXPECT(CALL("a", "loka.connections"), "[]");
}

Test(events, own_events_arrive_in_later_turns)
{
    CALL("a", "attach ear");
    EXPECT(CALL("a", "add 13"), "13"); /* Its consumer's refusal does not fail the call. */
    CALL("a", "add 1");
    HEARD("a", "a.Changed=14 ");
}
