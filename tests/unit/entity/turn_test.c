/* What a turn does takes effect together, or not at all. */
#include "components/trial.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    int32_t count;
    double level;
    const char *note;
    loka_value_t things;
    loka_vec3_t point;
    char *secret; /* On the heap, and no attribute. */
} ledger_t;

static int attachments, detachments;

static loka_status_t ledger_attached(loka_turn_t *turn)
{
    const ledger_t *ledger = loka_self(turn);
    attachments++;
    return ledger->count < 0 ? loka_refuse(turn, "in debt") : LOKA_OK;
}

static loka_status_t ledger_detached(loka_turn_t *turn)
{
    detachments++;
    return loka_produce(turn, "Noted", loka_text("closed"));
}

static loka_status_t ledger_tick(loka_turn_t *turn)
{
    ledger_t *ledger = loka_self(turn);
    return loka_reply(turn, loka_int(++ledger->count));
}

/* One of every effect, and then the ending that it is asked for. */
static loka_status_t ledger_do_everything(loka_turn_t *turn)
{
    ledger_t *ledger = loka_self(turn);
    const char *ending = loka_argument(turn, 0).text;
    ledger->note = loka_format(turn, "was %s", ledger->note);
    ledger->things = loka_arguments(turn);
    ledger->point.x++;
    loka_invoke(turn, "add", LOKA_LIST_OF(loka_int(1)), NULL);
    loka_produce(turn, "Noted", loka_text(ledger->note));
    loka_timer_start(turn, "tick", 1);
    loka_call(turn, &(loka_call_t){ "other", "add", LOKA_LIST_OF(loka_int(1)) });
    loka_attach(turn, "stopwatch", loka_void());
    loka_detach(turn, "shape");
    loka_enter(turn, "yard");

    if (!strcmp(ending, "refuse"))
        return loka_refuse(turn, "no");
    if (!strcmp(ending, "bad-invoke"))
        loka_invoke(turn, "levitate", loka_void(), NULL);
    if (!strcmp(ending, "bad-event"))
        loka_produce(turn, "Noted", loka_int(1));
    if (!strcmp(ending, "unknown-event"))
        loka_produce(turn, "Shouted", loka_void());
    if (!strcmp(ending, "bad-timer"))
        loka_timer_start(turn, "levitate", 1);
    if (!strcmp(ending, "bad-attach"))
        loka_attach(turn, "wings", loka_void());
    if (!strcmp(ending, "bad-number"))
        ledger->level = NAN;
    if (!strcmp(ending, "bad-text"))
        ledger->note = "\xff";
    if (!strcmp(ending, "bad-reply"))
        loka_reply(turn, loka_float(INFINITY));
    return LOKA_OK;
}

static loka_status_t ledger_echo(loka_turn_t *turn)
{
    loka_value_t types[3];
    for (size_t i = 0; i < 3; i++)
        types[i] = loka_text(loka_type_name(loka_argument(turn, i).type));
    return loka_reply(turn, loka_list(types, 3));
}

static loka_status_t ledger_every(loka_turn_t *turn)
{
    double every_s = loka_argument(turn, 0).number;
    return every_s > 0 ? loka_timer_repeat(turn, "tick", every_s) : loka_timer_stop(turn, "tick");
}

static loka_status_t ledger_after(loka_turn_t *turn)
{
    return loka_timer_start(turn, loka_argument(turn, 0).text, loka_argument(turn, 1).number);
}

static loka_status_t ledger_recurse(loka_turn_t *turn)
{
    return loka_invoke(turn, "recurse", loka_void(), NULL);
}

static loka_status_t ledger_hide(loka_turn_t *turn)
{
    ledger_t *ledger = loka_self(turn);
    ledger->secret = strdup(loka_argument(turn, 0).text);
    return LOKA_OK;
}

static loka_status_t ledger_reveal(loka_turn_t *turn)
{
    const ledger_t *ledger = loka_self(turn);
    return loka_reply(turn, loka_text(ledger->secret));
}

static loka_status_t ledger_snapshot(loka_turn_t *turn)
{
    const ledger_t *ledger = loka_self(turn);
    loka_value_t before = loka_argument(turn, 0);
    loka_entry_t *entries = loka_allocate(turn, (before.count + 1) * sizeof *entries);
    for (size_t i = 0; i < before.count; i++)
        entries[i] = before.entries[i];
    entries[before.count] = (loka_entry_t){ "ledger.secret", loka_text(ledger->secret) };
    return loka_pass(turn, "snapshot", LOKA_LIST_OF(loka_map(entries, before.count + 1)));
}

static loka_status_t ledger_restore(loka_turn_t *turn)
{
    ledger_t *ledger = loka_self(turn);
    const char *secret =
        loka_value_text(loka_value_get(loka_argument(turn, 0), "ledger.secret"), NULL);
    ledger->secret = secret ? strdup(secret) : NULL;
    return LOKA_OK;
}

static void ledger_release(void *self)
{
    free(((ledger_t *)self)->secret);
}

static const loka_component_t ledger_component = {
    .name = "ledger",
    .size = sizeof(ledger_t),
    .attached = ledger_attached,
    .detached = ledger_detached,
    .release = ledger_release,
    .attributes = {
        { LOKA_FIELD(ledger_t, count) },
        { LOKA_FIELD(ledger_t, level) },
        { LOKA_FIELD(ledger_t, note) },
        { LOKA_FIELD(ledger_t, things) },
        { LOKA_FIELD(ledger_t, point) },
    },
    .methods = {
        { "tick", ledger_tick, .role = LOKA_PRIVATE },
        { "audit", ledger_tick, .role = LOKA_ADMIN },
        { "do_everything", ledger_do_everything, { { "ending", LOKA_TEXT } } },
        { "echo", ledger_echo,
          { { "level", LOKA_FLOAT }, { "point", LOKA_VEC3 }, { "count", LOKA_INT, true } } },
        { "every", ledger_every, { { "seconds", LOKA_FLOAT } } },
        { "after", ledger_after, { { "method", LOKA_TEXT }, { "seconds", LOKA_FLOAT } } },
        { "recurse", ledger_recurse },
        { "hide", ledger_hide, { { "secret", LOKA_TEXT } } },
        { "reveal", ledger_reveal },
    },
    .filters = { { "snapshot", ledger_snapshot }, { "restore", ledger_restore } },
    .produces = { { "Noted", LOKA_TEXT } },
};

/* It has a private method of the same name, and comes first. */
static const loka_component_t rival_component = {
    .name = "rival",
    .size = sizeof(ledger_t),
    .precedence = 1,
    .attributes = { { LOKA_FIELD(ledger_t, count) } },
    .methods = { { "tick", ledger_tick, .role = LOKA_PRIVATE } },
};

static void start_with_a_ledger(void)
{
    START(.components = { &ledger_component, &rival_component });
    CREATE("{name: yard, environment: true}");
    CREATE("{name: other, components: {counter: {}}}");
    CREATE("{name: book, components: {ledger: {note: new}, counter: {}, shape: {}}}");
}

TestSuite(turn, .init = start_with_a_ledger, .fini = trial_end);

Test(turn, one_that_succeeds_has_all_of_its_effects)
{
    CALL("book", "do_everything well");
    ADVANCE(1);
    EXPECT(loka_value_get(CALL("book", "loka.get"), "ledger"),
           "{count: 1, level: 0, note: was new, things: [well], point: [1, 0, 0]}");
    EXPECT(EVENTS(), "[[book, Changed, 1], [book, Noted, was new], [other, Changed, 1]]");
    cr_assert(trial_has("book", "stopwatch") && !trial_has("book", "shape"));
    EXPECT(loka_text(trial_environment("book")), "yard");
}

Test(turn, one_that_fails_in_any_way_has_none)
{
    const char *const endings[] = { "refuse",     "bad-invoke", "bad-event",
                                    "bad-timer",  "bad-attach", "unknown-event",
                                    "bad-number", "bad-text",   "bad-reply" };
    loka_value_t before = CALL("book", "loka.get");
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        const loka_kit_outcome_t *outcome =
            loka_kit_call(kit, "book", "do_everything %s", endings[i]);
        cr_assert(outcome->status != LOKA_OK && *outcome->message, "%s", endings[i]);
        cr_assert(loka_value_equal(CALL("book", "loka.get"), before), "%s", endings[i]);
        cr_assert(loka_kit_is_idle(kit) && !*trial_environment("book"), "%s", endings[i]);
        EXPECT(EVENTS(), "[]");
    }
}

Test(turn, one_that_fails_leaves_a_running_timer_as_it_was)
{
    CALL("book", "after tick, 5");
    CALL_FAILS(LOKA_REFUSED, "no", "book", "do_everything refuse");
    ADVANCE(4.9);
    EXPECT(GET("book", "ledger.count"), "0");
    ADVANCE(0.2);
    EXPECT(GET("book", "ledger.count"), "1");
}

Test(turn, invoking_without_end_fails)
{
    CALL_FAILS(LOKA_FAILED, "recurse", "book", "recurse");
}

Test(turn, arguments_are_converted_when_that_loses_nothing)
{
    EXPECT(CALL("book", "echo 1, [1, 2, 3], 2.0"), "[float, vec3, int]");
    EXPECT(CALL("book", "echo 1.5, [1, 2, 3]"), "[float, vec3, void]");
}

Test(turn, wrong_arguments_are_named)
{
    CALL_FAILS(LOKA_BAD_ARGUMENT, "level", "book", "echo high, [1, 2, 3]");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "point", "book", "echo 1, [1, 2]");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "point", "book", "echo 1");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "count", "book", "echo 1, [1, 2, 3], 2.5");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "echo", "book", "echo 1, [1, 2, 3], 2, 9");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "count", "book", "loka.set ledger.count, 3000000000");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "note", "book", "loka.set ledger.note, [1]");
}

Test(turn, private_methods_are_for_nobody_and_admins_methods_for_admins)
{
    cr_assert(loka_kit_call(kit, "book", "tick")->status != LOKA_OK);
    EXPECT(CALL("book", "audit"), "1");
    loka_kit_act_as(kit, "bob", LOKA_BUILDER);
    CALL_FAILS(LOKA_FORBIDDEN, "admin", "book", "audit");
}

Test(turn, attached_and_detached_run_once_each_whether_innate_or_lent)
{
    attachments = detachments = 0;
    CALL("other", "attach ledger");
    CALL("other", "detach ledger");
    cr_assert(attachments == 1 && detachments == 1);
    CALL("yard", "imbue ledger");
    CALL("other", "enter yard");
    CALL("other", "enter ''");
    cr_assert(attachments == 2 && detachments == 2);
    CALL("book", "destroy");
    cr_assert(attachments == 2 && detachments == 3);
    EXPECT(EVENTS(), "[[other, Noted, closed], [other, Noted, closed], [book, Noted, closed]]");
}

Test(turn, a_component_that_refuses_to_be_attached_is_not)
{
    CALL_FAILS(LOKA_REFUSED, "in debt", "other", "attach ledger, {count: -1}");
    cr_assert(!trial_has("other", "ledger"));
    CREATE_FAILS(LOKA_REFUSED, "in debt", "{name: new, components: {ledger: {count: -1}}}");
    CALL_FAILS(LOKA_NO_ENTITY, "new", "new", "loka.get");
}

Test(turn, attaching_twice_and_detaching_what_is_not_there_are_errors)
{
    cr_assert(loka_kit_call(kit, "book", "attach ledger")->status != LOKA_OK);
    CALL_FAILS(LOKA_NOT_FOUND, "stopwatch", "book", "detach stopwatch");
    EXPECT(GET("book", "ledger.note"), "new");
}

Test(turn, a_repeating_timer_keeps_time_until_it_is_stopped)
{
    CALL("book", "every 0.1");
    ADVANCE(10.05);
    EXPECT(GET("book", "ledger.count"), "100");
    CALL("book", "every 0");
    cr_assert(loka_kit_is_idle(kit));
}

Test(turn, starting_a_timer_again_replaces_it)
{
    CALL("book", "after tick, 1");
    CALL("book", "after tick, 3");
    ADVANCE(2);
    EXPECT(GET("book", "ledger.count"), "0");
    ADVANCE(9);
    EXPECT(GET("book", "ledger.count"), "1");
}

Test(turn, a_timer_whose_turn_fails_does_not_fire_again)
{
    CALL("book", "after recurse, 1");
    ADVANCE(2);
    cr_assert(loka_kit_is_idle(kit));
}

Test(turn, a_timer_goes_to_its_own_component_and_ends_with_it)
{
    CALL("book", "attach rival");
    CALL("book", "every 1");
    ADVANCE(1.5);
    EXPECT(GET("book", "ledger.count"), "1");
    EXPECT(GET("book", "rival.count"), "0");
    CALL("book", "detach ledger");
    cr_assert(loka_kit_is_idle(kit));
}

Test(turn, a_restart_keeps_attributes_components_timers_and_what_filters_add)
{
    CALL("yard", "imbue mass");
    CALL("book", "do_everything well");
    CALL("book", "loka.set mass.kilograms, 7");
    CALL("book", "every 2");
    CALL("book", "hide rosebud");
    loka_value_t before = CALL("book", "loka.get"), description = CALL("book", "loka.describe");
    attachments = detachments = 0;
    loka_kit_restart(kit);
    cr_assert(loka_value_equal(CALL("book", "loka.get"), before));
    cr_assert(loka_value_equal(CALL("book", "loka.describe"), description));
    cr_assert(attachments == 0 && detachments == 0);
    EXPECT(CALL("book", "reveal"), "rosebud");
    ADVANCE(6.5);
    EXPECT(GET("book", "ledger.count"), "3");
}
