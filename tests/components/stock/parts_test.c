/* The parts that builders wire together, and the policy that does it for them. */
#include "components/trial.h"

TestSuite(parts, .init = trial_start, .fini = trial_end);

Test(parts, a_button_flips_a_toggle_which_colours_a_lamp)
{
    CREATE("{name: knob, components: {button: , toggle: }}");
    CREATE("{name: lamp, components: {shape: , mapping: "
           "{when: Toggled, attribute: shape.color, to: [black, gold]}}}");
    CALL("knob", "loka.connect lamp");
    loka_kit_act_as(kit, "ann", LOKA_VISITOR);
    CALL("knob", "press");
    EXPECT(GET("lamp", "shape.color"), "gold");
    EXPECT(CALL("knob", "toggle"), "false");
    EXPECT(GET("lamp", "shape.color"), "black");
    EXPECT(EVENTS(), "[[knob, Pressed, null], [knob, Toggled, true], [knob, Toggled, false]]");
}

Test(parts, a_mapping_blends_clamps_and_rounds)
{
    CREATE("{name: lift, components: {transform: , counter: , mapping: {most: 10, "
           "attribute: transform.position, to: [[0, 0, 0], [0, 4, 0], [2, 4, 0]]}}}");
    CALL("lift", "loka.emit Value, 2.5");
    EXPECT(GET("lift", "transform.position"), "[0, 2, 0]");
    CALL("lift", "loka.emit Value, 99");
    EXPECT(GET("lift", "transform.position"), "[2, 4, 0]");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "a number or a bool", "lift", "loka.emit Value, high");
    CALL("lift", "loka.set mapping.attribute, counter.value");
    CALL("lift", "loka.set mapping.to, null");
    CALL("lift", "loka.emit Value, 6.7");
    EXPECT(GET("lift", "counter.value"), "7");
}

Test(parts, a_timer_repeats_or_fires_once_after_its_event)
{
    CREATE("{name: clock, components: {timer: {period_s: 2}}}");
    ADVANCE(4.5);
    CALL("clock", "loka.emit Stop");
    ADVANCE(10);
    EXPECT(EVENTS(), "[[clock, Tick, null], [clock, Tick, null]]");
    CALL("clock", "loka.set timer.repeats, false");
    CALL("clock", "loka.emit Start");
    ADVANCE(10);
    EXPECT(EVENTS(), "[[clock, Tick, null]]");
    cr_assert(loka_kit_is_idle(kit));
    CALL_FAILS(LOKA_BAD_ARGUMENT, "at least", "clock", "loka.set timer.period_s, 0");
}

Test(parts, proximity_tells_who_enters_and_leaves)
{
    CREATE("{name: hall, environment: true}");
    CREATE("{name: mat, in: hall, components: {transform: {position: [5, 0, 0]}, proximity: "
           "{radius: 2}}}");
    CREATE("{name: rock, in: hall, components: {transform: {position: [5, 0, 0]}}}");
    CREATE("{name: ann, in: hall, components: {transform: , avatar: }}");
    ADVANCE(0.5);
    EXPECT(EVENTS(), "[]");
    CALL("ann", "move [3.5, 0, 0]");
    ADVANCE(0.5);
    CALL("ann", "move [2.95, 0, 0]");
    ADVANCE(0.5);
    EXPECT(EVENTS(), "[[mat, Entered, ann], [mat, Occupied, true]]");
    CALL("ann", "destroy");
    ADVANCE(0.5);
    EXPECT(EVENTS(), "[[mat, Left, ann], [mat, Occupied, false]]");
}

Test(parts, follow_approaches_at_its_speed_and_stays)
{
    CREATE("{name: hall, environment: true}");
    CREATE("{name: ann, in: hall, components: {transform: {position: [10, 0, 0]}}}");
    CREATE(
        "{name: dog, in: hall, components: {transform: , follow: {speed: 3, offset: [-1, 0, 0]}}}");
    CALL("dog", "loka.emit Follow, ann");
    ADVANCE(1);
    EXPECT(GET("dog", "transform.position"), "[3, 0, 0]");
    ADVANCE(5);
    EXPECT(GET("dog", "transform.position"), "[9, 0, 0]");
}

static bool are_connected(const char *name, const char *other)
{
    loka_value_t all = CALL(name, "loka.connections");
    for (size_t i = 0; i < all.count; i++)
        if (!strcmp(loka_value_get(all.items[i], "to").text, other))
            return true;
    return false;
}

Test(parts, a_switchboard_connects_each_new_module_to_all_the_others)
{
    CREATE("{name: hall, environment: true, components: {switchboard: }, imbue: {plug: }}");
    CREATE("{name: knob, in: hall, components: {button: }}");
    CREATE("{name: lamp, in: hall, components: {toggle: }}");
    CREATE("{name: fan, components: {toggle: }}");
    CALL("fan", "enter hall");
    CALL("knob", "press");
    EXPECT(GET("lamp", "toggle.on"), "true");
    EXPECT(GET("fan", "toggle.on"), "true");
    CALL("fan", "enter ''");
    cr_assert(are_connected("knob", "lamp"));
    EXPECT(CALL("fan", "loka.connections"), "[]");
}

Test(parts, a_switchboard_gives_each_visitor_their_own_modules)
{
    loka_kit_define_kind(kit, "wand", "{button: {}}");
    loka_kit_define_kind(kit, "torch", "{toggle: {}}");
    CREATE("{name: hall, environment: true, imbue: {plug: }, "
           "components: {switchboard: {per_visitor: [wand, torch]}}}");
    CREATE("{name: lamp, in: hall, components: {toggle: }}");
    CREATE("{name: ann, in: hall, transient: true, components: {avatar: }}");
    CREATE("{name: bob, in: hall, transient: true, components: {avatar: }}");
    CALL("ann.hall.wand", "press");
    EXPECT(GET("ann.hall.torch", "toggle.on"), "true");
    EXPECT(GET("bob.hall.torch", "toggle.on"), "false");
    EXPECT(GET("lamp", "toggle.on"), "true");
    cr_assert(are_connected("ann", "ann.hall.wand"));

    CALL("ann", "destroy");
    CALL_FAILS(LOKA_NO_ENTITY, "wand", "ann.hall.wand", "press");
    cr_assert(!are_connected("lamp", "ann.hall.wand"));
    cr_assert(loka_value_get(GET("hall", "switchboard.modules"), "ann").type == LOKA_VOID);
}
