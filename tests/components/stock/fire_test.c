#include "components/trial.h"

static void start_in_a_yard(void)
{
    START(0);
    CREATE("{name: yard, environment: true}");
}

static void add_box(const char *name, double x, const char *more)
{
    CREATE("{name: %s, in: yard, components: {transform: {position: [%g, 0, 0]}, shape: {}, %s}}",
           name, x, more);
}

TestSuite(fire, .init = start_in_a_yard, .fini = trial_end);

Test(fire, spreads_from_box_to_plain_box_but_not_over_a_wide_gap)
{
    add_box("first", 0, "");
    add_box("second", 1.8, "");
    add_box("third", 3.6, "flammable: {}");
    add_box("far", 5.8, "");
    CALL("first", "attach fire");
    ADVANCE(6);
    EXPECT(EVENTS(), "[[first, Ignited, null], [second, Ignited, null], [third, Ignited, null]]");
    EXPECT(GET("first", "fire.heat"), "1");
    cr_assert(trial_has("third", "fire") && !trial_has("far", "fire"));
}

Test(fire, burns_out_and_is_not_lit_again_by_what_it_lit)
{
    add_box("first", 0, "");
    add_box("second", 1, "");
    CALL("first", "attach fire");
    ADVANCE(30);
    cr_assert(!trial_has("first", "fire") && !trial_has("second", "fire"));
    EXPECT(GET("second", "flammable.charred"), "1");
    cr_assert(EVENTS().count == 2 && loka_kit_is_idle(kit));
}

Test(fire, spares_what_is_fireproof_and_people)
{
    add_box("log", 0, "fire: {}");
    add_box("wall", 1, "fireproof: {}");
    add_box("ann", -1, "avatar: {}");
    ADVANCE(6);
    cr_assert(!trial_has("wall", "fire") && !trial_has("ann", "fire"));
    CALL_FAILS(LOKA_REFUSED, "wall is fireproof", "wall", "attach fire");
}

Test(fire, a_visitor_lights_what_is_flammable_and_puts_it_out)
{
    add_box("log", 0, "flammable: {}");
    add_box("plain", 9, "");
    loka_kit_act_as(kit, "ann", LOKA_VISITOR);
    CALL_FAILS(LOKA_NO_METHOD, "ignite", "plain", "ignite");
    CALL("log", "ignite");
    CALL("log", "ignite");
    ADVANCE(5.1);
    CALL("log", "extinguish");
    EXPECT(GET("log", "flammable.charred"), "0.25");
    cr_assert(loka_kit_is_idle(kit));
}

Test(fire, one_with_no_end_burns_on_and_chars_nothing)
{
    add_box("torch", 0, "fire: {burn_s: 0}");
    ADVANCE(100);
    EXPECT(GET("torch", "fire.heat"), "1");
    EXPECT(GET("torch", "flammable.charred"), "0");
}

Test(fire, burns_with_no_transform_and_in_no_environment)
{
    CREATE("{name: idea, components: {fire: {burn_s: 2}}}");
    CREATE("{name: stray, components: {transform: {}, fire: {burn_s: 2}}}");
    ADVANCE(3);
    cr_assert(!trial_has("idea", "fire") && !trial_has("stray", "fire"));
}

Test(fire, a_thing_can_recover_from_it)
{
    add_box("log", 0, "flammable: {recover_s: 10}, fire: {burn_s: 2}");
    ADVANCE(7.5);
    EXPECT(GET("log", "flammable.charred"), "0.5");
    ADVANCE(7);
    EXPECT(GET("log", "flammable.charred"), "0");
    cr_assert(loka_kit_is_idle(kit));
}
