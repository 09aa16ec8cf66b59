/* Who gets a call. Every probe signs the list that `visit` carries, so the answer is the route. */
#include "base/memory.h"
#include "components/trial.h"

#include <stdio.h>

static loka_value_t signed_route(loka_turn_t *turn)
{
    loka_value_t route = loka_argument(turn, 0);
    loka_value_t *names = loka_allocate(turn, (route.count + 1) * sizeof *names);
    for (size_t i = 0; i < route.count; i++)
        names[i] = route.items[i];
    names[route.count] = loka_text(loka_handler_data(turn));
    return loka_list(names, route.count + 1);
}

static loka_status_t sign_and_answer(loka_turn_t *turn)
{
    return loka_reply(turn, signed_route(turn));
}

static loka_status_t sign_and_pass(loka_turn_t *turn)
{
    return loka_pass(turn, "visit", LOKA_LIST_OF(signed_route(turn)));
}

static loka_status_t shorten(loka_turn_t *turn)
{
    return loka_pass(turn, "visit", LOKA_LIST_OF(LOKA_LIST_OF(loka_text("alias"))));
}

static loka_status_t pass_to_other(loka_turn_t *turn)
{
    return loka_pass(turn, loka_handler_data(turn), loka_void());
}

static loka_status_t forbid(loka_turn_t *turn)
{
    return loka_refuse(turn, "not here");
}

static loka_status_t say_name(loka_turn_t *turn)
{
    return loka_reply(turn, loka_text(loka_handler_data(turn)));
}

/* m0 to m5 have the method, and f0 to f5 a filter on it. */
enum { PLACES = 6 };
enum { ABSENT, FILTER, METHOD, PARTS };
static const char *const probe_names[PARTS][PLACES] = {
    [FILTER] = { "f0", "f1", "f2", "f3", "f4", "f5" },
    [METHOD] = { "m0", "m1", "m2", "m3", "m4", "m5" },
};

static const loka_component_t alias = {
    "alias",
    .filters = { { "v", shorten },
                 { "ping", pass_to_other, .data = "pong" },
                 { "pong", pass_to_other, .data = "ping" },
                 { "smash", pass_to_other, .data = "destroy" } },
    .methods = { { "smash", say_name, .role = LOKA_VISITOR, .data = "smash" } },
};
static const loka_component_t guard = {
    "guard",
    .filters = { { "destroy", forbid }, { "attach", forbid } },
};
static const loka_component_t shortcut = {
    "shortcut",
    .filters = { { "visit", say_name, .data = "shortcut" } },
};
static const loka_component_t pair = {
    "pair",
    .methods = { { "left", say_name, .data = "left" }, { "right", say_name, .data = "right" } },
};
static const loka_component_t eager = {
    "eager",
    .precedence = 5,
    .filters = { { "visit", sign_and_pass, .data = "eager" } },
};

static void start_with_probes(void)
{
    static loka_component_t filters[PLACES], methods[PLACES];
    loka_kit_options_t options = { { &alias, &guard, &shortcut, &pair, &eager } };
    for (size_t i = 0, count = 5; i < PLACES; i++) {
        const char *filter = probe_names[FILTER][i], *method = probe_names[METHOD][i];
        filters[i] =
            (loka_component_t){ filter, .filters = { { "visit", sign_and_pass, .data = filter } } };
        methods[i] = (loka_component_t){
            method,
            .methods = { { "visit", sign_and_answer, { { "route", LOKA_LIST } }, .data = method } }
        };
        options.components[count++] = &filters[i];
        options.components[count++] = &methods[i];
    }
    kit = loka_kit_new(&options);
}

TestSuite(dispatch, .init = start_with_probes, .fini = trial_end);

typedef struct {
    char text[100];
} line_t;

/* Two places, which dispatch must take in order: either as they were attached, or attached the
 * other way round and put right by precedence. The precedences of later sources are higher, which
 * must count for nothing. */
static line_t list_source(const int *parts, size_t first, bool by_precedence)
{
    line_t line = { "" };
    for (size_t i = 0; i < 2; i++) {
        size_t place = first + (by_precedence ? 1 - i : i), used = strlen(line.text);
        size_t precedence = 10 * first + (by_precedence && place == first);
        if (parts[place] != ABSENT)
            snprintf(line.text + used, sizeof line.text - used, "%s: {precedence: %zu}, ",
                     probe_names[parts[place]][place], precedence);
    }
    return line;
}

static void check_order(int number, const int *parts, bool by_precedence)
{
    char name[32];
    snprintf(name, sizeof name, "case-%d", number);
    CREATE("{name: %s-room, environment: true, enforce: {%s}, imbue: {%s}}", name,
           list_source(parts, 0, by_precedence).text, list_source(parts, 4, by_precedence).text);
    CREATE("{name: %s, in: %s-room, components: {%s}}", name, name,
           list_source(parts, 2, by_precedence).text);

    const loka_kit_outcome_t *outcome = loka_kit_call(kit, name, "visit []");
    loka_value_t route[PLACES];
    for (size_t place = 0, count = 0; place < PLACES; place++) {
        if (parts[place] != ABSENT)
            route[count++] = loka_text(probe_names[parts[place]][place]);
        if (parts[place] == METHOD) {
            trial_expect(trial_result(outcome, name, 0), loka_list(route, count), name, 0);
            return;
        }
    }
    trial_expect_error(outcome, LOKA_NO_METHOD, "visit", name, 0);
}

Test(dispatch, every_order_of_enforced_innate_imbued_and_filter)
{
    for (int number = 0; number < 2 * 729; number++) {
        int parts[PLACES];
        for (int place = 0, rest = number / 2; place < PLACES; place++, rest /= PARTS)
            parts[place] = rest % PARTS;
        check_order(number, parts, number % 2);
    }
}

Test(dispatch, a_components_own_precedence_holds_unless_the_entity_gives_another)
{
    CREATE("{name: a, components: {m0: {}, eager: {}}}");
    CREATE("{name: b, components: {m0: {}, eager: {precedence: -1}}}");
    EXPECT(CALL("a", "visit []"), "[eager, m0]");
    EXPECT(CALL("b", "visit []"), "[m0]");
}

Test(dispatch, describe_lists_methods_in_the_order_of_dispatch)
{
    CREATE("{name: hall, environment: true, imbue: {m2: {}}, enforce: {f0: {}}}");
    CREATE("{name: a, in: hall, components: {f1: {}}}");
    loka_value_t methods = loka_value_get(CALL("a", "loka.describe"), "methods"), sources[8];
    size_t count = 0;
    for (size_t i = 0; i < methods.count && count < LOKA_COUNT(sources); i++)
        if (loka_value_equal(loka_value_get(methods.items[i], "name"), loka_text("visit")))
            sources[count++] = loka_value_get(methods.items[i], "source");
    EXPECT(loka_list(sources, count), "[enforced, innate, imbued]");
}

Test(dispatch, only_narrows_what_is_lent)
{
    CREATE("{name: hall, environment: true, enforce: {pair: {only: [left]}}}");
    CREATE("{name: a, in: hall}");
    EXPECT(CALL("a", "left"), "left");
    CALL_FAILS(LOKA_NO_METHOD, "right", "a", "right");
    cr_assert(loka_kit_call(kit, "hall", "imbue m0, {only: [vist]}")->status != LOKA_OK);
}

Test(dispatch, a_filter_that_replies_ends_the_call)
{
    CREATE("{name: a, components: {shortcut: {}, m0: {}}}");
    EXPECT(CALL("a", "visit []"), "shortcut");
}

Test(dispatch, a_renamed_call_starts_again_from_the_top)
{
    CREATE("{name: hall, environment: true, enforce: {f0: {}}}");
    CREATE("{name: a, in: hall, components: {f1: {}, alias: {}, m2: {}}}");
    EXPECT(CALL("a", "v"), "[alias, f0, f1, m2]");
}

Test(dispatch, renaming_does_not_slip_past_what_is_enforced)
{
    CREATE("{name: hall, environment: true, enforce: {guard: {}}}");
    CREATE("{name: a, in: hall, components: {alias: {}}}");
    CALL_FAILS(LOKA_REFUSED, "not here", "a", "smash");
}

Test(dispatch, renaming_in_a_circle_comes_to_an_end)
{
    CREATE("{name: a, components: {alias: {}}}");
    CALL_FAILS(LOKA_FAILED, "ng", "a", "ping");
}

Test(dispatch, built_in_methods_can_be_filtered_from_every_source)
{
    CREATE("{name: hall, environment: true, imbue: {guard: {}}}");
    CREATE("{name: a, in: hall}");
    CREATE("{name: b, components: {guard: {}}}");
    CALL_FAILS(LOKA_REFUSED, "not here", "a", "attach m0");
    CALL_FAILS(LOKA_REFUSED, "not here", "b", "destroy");
}

Test(dispatch, entering_another_environment_swaps_all_that_is_lent)
{
    CREATE("{name: hall, environment: true, enforce: {f0: {}}, imbue: {m4: {}}}");
    CREATE("{name: yard, environment: true, enforce: {f1: {}}, imbue: {m5: {}}}");
    CREATE("{name: a, in: hall, components: {f2: {}}}");
    EXPECT(CALL("a", "visit []"), "[f0, f2, m4]");
    CALL("a", "enter yard");
    EXPECT(CALL("a", "visit []"), "[f1, f2, m5]");
    CALL_FAILS(LOKA_NOT_FOUND, "attic", "a", "enter attic");
    EXPECT(CALL("a", "visit []"), "[f1, f2, m5]");
    CALL("a", "enter ''");
    CALL_FAILS(LOKA_NO_METHOD, "visit", "a", "visit []");
}

Test(dispatch, a_change_of_what_is_lent_reaches_the_members)
{
    CREATE("{name: hall, environment: true}");
    CREATE("{name: a, in: hall, components: {m2: {}}}");
    CALL("hall", "enforce m0");
    EXPECT(CALL("a", "visit []"), "[m0]");
    CALL("hall", "withdraw m0");
    CALL("hall", "imbue m0");
    EXPECT(CALL("a", "visit []"), "[m2]");
    CALL("a", "detach m2");
    EXPECT(CALL("a", "visit []"), "[m0]");
    CALL("hall", "withdraw m0");
    CALL_FAILS(LOKA_NO_METHOD, "visit", "a", "visit []");
}

Test(dispatch, an_environment_borrows_nothing_from_itself_and_enters_no_other)
{
    CREATE("{name: hall, environment: true, enforce: {m0: {}}}");
    CREATE("{name: yard, environment: true}");
    CALL_FAILS(LOKA_NO_METHOD, "visit", "hall", "visit []");
    cr_assert(loka_kit_call(kit, "hall", "enter yard")->status != LOKA_OK);
}

Test(dispatch, an_innate_component_replaces_an_imbued_one_of_its_name_but_not_an_enforced_one)
{
    CREATE("{name: hall, environment: true, imbue: {mass: {kilograms: 1}}}");
    CREATE("{name: yard, environment: true, enforce: {mass: {kilograms: 2}}}");
    CREATE("{name: a, in: hall, components: {mass: {kilograms: 3}}}");
    EXPECT(CALL("a", "mass"), "3");
    CALL("a", "enter yard");
    EXPECT(CALL("a", "mass"), "2");
    CALL("a", "enter hall");
    EXPECT(CALL("a", "mass"), "3");
    CALL("a", "detach mass");
    EXPECT(CALL("a", "mass"), "1");
    cr_assert(loka_kit_call(kit, "a", "detach mass")->status != LOKA_OK);
}
