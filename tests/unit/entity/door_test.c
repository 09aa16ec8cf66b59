/* One small component, written as its author would write it. */
#include "components/trial.h"

typedef struct {
    bool open, locked;
    double close_after_s;
} door_t;

static loka_status_t door_open(loka_turn_t *turn)
{
    door_t *door = loka_self(turn);
    if (door->locked)
        return loka_refuse(turn, "the door is locked");
    door->open = true;
    loka_produce(turn, "Opened", loka_void());
    return loka_timer_start(turn, "close", door->close_after_s);
}

static loka_status_t door_close(loka_turn_t *turn)
{
    door_t *door = loka_self(turn);
    door->open = false;
    return LOKA_OK;
}

static const loka_component_t door_component = {
    .name = "door",
    .size = sizeof(door_t),
    .initial = &(door_t){ .close_after_s = 3 },
    .attributes = { { LOKA_FIELD(door_t, open), .shared = true },
                    { LOKA_FIELD(door_t, locked), .shared = true },
                    { LOKA_FIELD(door_t, close_after_s) } },
    .methods = { { "open", door_open, .role = LOKA_VISITOR }, { "close", door_close } },
    .produces = { { "Opened", LOKA_VOID } },
};

static void start_with_a_gate(void)
{
    START(.components = { &door_component });
    CREATE("{name: gate, components: {door: {}}}");
}

TestSuite(door, .init = start_with_a_gate, .fini = trial_end);

Test(door, opens_says_so_and_closes_by_itself)
{
    CALL("gate", "open");
    EXPECT(EVENTS(), "[[gate, Opened, null]]");
    ADVANCE(2.9);
    EXPECT(loka_kit_get(kit, "gate", "door.open"), "true");
    ADVANCE(0.1);
    EXPECT(loka_kit_get(kit, "gate", "door.open"), "false");
}

Test(door, refuses_when_locked)
{
    CALL("gate", "loka.set door.locked, true");
    CALL_FAILS(LOKA_REFUSED, "the door is locked", "gate", "open");
    EXPECT(EVENTS(), "[]");
}

Test(door, closes_on_time_after_a_restart)
{
    CALL("gate", "open");
    ADVANCE(2);
    loka_kit_restart(kit);
    ADVANCE(0.9);
    EXPECT(GET("gate", "door.open"), "true");
    ADVANCE(0.2);
    EXPECT(GET("gate", "door.open"), "false");
}

Test(door, a_visitor_opens_it_sees_what_is_shared_and_can_do_nothing_else)
{
    loka_kit_act_as(kit, "ann", LOKA_VISITOR);
    CALL("gate", "open");
    EXPECT(CALL("gate", "loka.get"), "{door: {open: true, locked: false}}");
    cr_assert(loka_kit_call(kit, "gate", "loka.get door.close_after_s")->status != LOKA_OK);
    const char *const calls[] = { "close",         "loka.set door.locked, true",
                                  "destroy",       "attach counter",
                                  "enter ''",      "detach door",
                                  "loka.update {}" };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        CALL_FAILS(LOKA_FORBIDDEN, "", "gate", "%s", calls[i]);
}

Test(door, near_misses_get_a_suggestion)
{
    CALL_FAILS(LOKA_NO_METHOD, "'open'", "gate", "opne");
    CALL_FAILS(LOKA_NOT_FOUND, "'locked'", "gate", "loka.set door.lockd, true");
    CALL_FAILS(LOKA_NOT_FOUND, "'counter'", "gate", "attach countre");
}

Test(door, a_kind_gives_first_values_that_the_entity_can_override)
{
    loka_kit_define_kind(kit, "vault", "{door: {locked: true, close_after_s: 1}, counter: {}}");
    CREATE("{name: bank, kind: vault, components: {door: {close_after_s: 9}}}");
    EXPECT(CALL("bank", "loka.get"),
           "{door: {open: false, locked: true, close_after_s: 9}, counter: {value: 0}}");
    CREATE_FAILS(LOKA_NOT_FOUND, "valut", "{name: shed, kind: valut}");
}

Test(door, update_makes_all_of_its_changes_or_none)
{
    cr_assert(loka_kit_call(kit, "gate",
                            "loka.update {components: {door: {locked: true}, counter: {value: x}}}")
                  ->status == LOKA_BAD_ARGUMENT);
    EXPECT(CALL("gate", "loka.get"), "{door: {open: false, locked: false, close_after_s: 3}}");
    CALL("gate", "loka.update {components: {door: {close_after_s: 1, locked: true}, counter: {}}}");
    CALL("gate", "loka.update {unset: {door: [close_after_s]}, detach: [counter]}");
    EXPECT(CALL("gate", "loka.get"), "{door: {open: false, locked: true, close_after_s: 3}}");
}

Test(door, reset_starts_afresh_with_no_timers)
{
    CALL("gate", "attach counter");
    CALL("gate", "open");
    CALL("gate", "loka.reset {name: gate, components: {door: {locked: true}}}");
    EXPECT(CALL("gate", "loka.get"), "{door: {open: false, locked: true, close_after_s: 3}}");
    cr_assert(loka_kit_is_idle(kit));
}

Test(door, a_name_is_taken_until_its_entity_is_destroyed)
{
    CREATE_FAILS(LOKA_NAME_IN_USE, "gate", "{name: gate}");
    CALL("gate", "open");
    CALL("gate", "destroy");
    CALL_FAILS(LOKA_NO_ENTITY, "gate", "gate", "open");
    cr_assert(loka_kit_is_idle(kit));
    CREATE("{name: gate, components: {door: {}}}");
    EXPECT(GET("gate", "door.open"), "false");
}
