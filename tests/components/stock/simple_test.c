/* The components that need no neighbours. */
#include "components/trial.h"

#include <math.h>

TestSuite(counter, .init = trial_start, .fini = trial_end);

Test(counter, add_returns_the_new_value_and_produces_it)
{
    CREATE("{name: clicks, components: {counter: {value: 40}}}");
    loka_kit_act_as(kit, "ann", LOKA_VISITOR);
    EXPECT(CALL("clicks", "add 5"), "45");
    EXPECT(CALL("clicks", "add -3"), "42");
    EXPECT(GET("clicks", "counter.value"), "42");
    EXPECT(EVENTS(), "[[clicks, Changed, 45], [clicks, Changed, 42]]");
}

Test(counter, overflow_is_refused_either_way)
{
    CREATE("{name: high, components: {counter: {value: 9223372036854775807}}}");
    CREATE("{name: low, components: {counter: {value: -9223372036854775807}}}");
    CALL_FAILS(LOKA_REFUSED, "overflow", "high", "add 1");
    CALL_FAILS(LOKA_REFUSED, "overflow", "low", "add -2");
    EXPECT(GET("high", "counter.value"), "9223372036854775807");
    EXPECT(EVENTS(), "[]");
}

TestSuite(stopwatch, .init = trial_start, .fini = trial_end);

Test(stopwatch, counts_only_while_it_runs)
{
    CREATE("{name: watch, components: {stopwatch: {}}}");
    ADVANCE(5);
    CALL("watch", "start");
    ADVANCE(1);
    CALL("watch", "start");
    ADVANCE(1);
    EXPECT(CALL("watch", "elapsed"), "2");
    EXPECT(CALL("watch", "stop"), "2");
    ADVANCE(7);
    CALL("watch", "start");
    ADVANCE(0.5);
    EXPECT(CALL("watch", "elapsed"), "2.5");
    CALL("watch", "reset");
    ADVANCE(1);
    EXPECT(CALL("watch", "elapsed"), "0");
}

Test(stopwatch, runs_on_through_a_restart_with_no_timer)
{
    CREATE("{name: watch, components: {stopwatch: {running: true}}}");
    cr_assert(loka_kit_is_idle(kit));
    ADVANCE(2);
    loka_kit_restart(kit);
    ADVANCE(2);
    EXPECT(CALL("watch", "elapsed"), "4");
}

TestSuite(transform, .init = trial_start, .fini = trial_end);

Test(transform, move_keeps_the_rotation_unless_it_is_given_one)
{
    CREATE("{name: cube, components: {transform: {rotation: [0, 3, 0, 4]}}}");
    EXPECT(CALL("cube", "move [1, 2, 3]"), "[1, 2, 3]");
    EXPECT(GET("cube", "transform.rotation"), "[0, 0.6, 0, 0.8]");
    CALL("cube", "move [1, 2, 3], [1e200, 0, 0, 0]");
    EXPECT(GET("cube", "transform.rotation"), "[1, 0, 0, 0]");
}

Test(transform, what_is_no_pose_is_refused)
{
    CREATE("{name: cube, components: {transform: {}}}");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "not a rotation", "cube", "move [1, 0, 0], [0, 0, 0, 0]");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "not a rotation", "cube",
               "loka.set transform.rotation, [0, 0, 0, 0]");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "within", "cube", "move [1e300, 0, 0]");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "scale", "cube", "loka.set transform.scale, [1, 0, 1]");
    CREATE_FAILS(LOKA_BAD_ARGUMENT, "not a rotation",
                 "{name: other, components: {transform: {rotation: [0, 0, 0, 0]}}}");
    EXPECT(GET("cube", "transform.position"), "[0, 0, 0]");
}

Test(transform, nothing_is_its_own_parent)
{
    CREATE("{name: cube, components: {transform: {}}}");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "own parent", "cube", "loka.set transform.parent, cube");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "transform.parent", "cube", "loka.set transform.parent, a/b");
    CREATE_FAILS(LOKA_BAD_ARGUMENT, "own parent",
                 "{name: a, components: {transform: {parent: a}}}");
}

Test(transform, move_from_gives_way_to_a_later_move)
{
    CREATE("{name: cube, components: {transform: {}}}");
    EXPECT(CALL("cube", "move_from [0, 0, 0], [1, 0, 0], [0, 0, 0, 1]"), "[1, 0, 0]");
    EXPECT(CALL("cube", "move_from [0, 0, 0], [5, 0, 0], [0, 0, 0, 1]"), "[1, 0, 0]");
}

TestSuite(shape, .init = trial_start, .fini = trial_end);

Test(shape, refuses_what_cannot_be_drawn)
{
    CREATE("{name: cube, components: {shape: {}}}");
    EXPECT(GET("cube", "shape.size"), "[1, 1, 1]");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "sphere", "cube", "loka.set shape.kind, blob");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "negative", "cube", "loka.set shape.size, [1, -1, 1]");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "0 to 1", "cube", "loka.set shape.opacity, 2");
    CREATE_FAILS(LOKA_BAD_ARGUMENT, "0 to 1", "{name: a, components: {shape: {opacity: -1}}}");
}

TestSuite(mass, .init = trial_start, .fini = trial_end);

Test(mass, is_estimated_from_the_volume_unless_the_entity_knows_better)
{
    CREATE("{name: hall, environment: true, imbue: {mass: {density: 500}}}");
    CREATE("{name: box, in: hall, components: {transform: {scale: [2, 1, 1]}, shape: {size: [1, 2, "
           "3]}}}");
    CREATE("{name: ball, in: hall, components: {shape: {kind: sphere, size: [2, 2, 2]}}}");
    CREATE("{name: idea, in: hall}");
    CREATE("{name: balloon, in: hall, components: {shape: {}, mass: {kilograms: 3}}}");
    EXPECT(CALL("box", "mass"), "6000");
    EXPECT(CALL("ball", "mass"), "%.9f", 500 * 4 * M_PI / 3);
    EXPECT(CALL("idea", "mass"), "0");
    EXPECT(CALL("balloon", "mass"), "3");
}

TestSuite(sparkle, .init = trial_start, .fini = trial_end);

Test(sparkle, shows_each_creation_and_lets_it_go_on)
{
    CREATE("{name: hall, environment: true, components: {space: {}, sparkle: {}}}");
    CREATE("{name: cube, in: hall, components: {transform: {position: [1, 2, 3]}}}");
    EXPECT(EVENTS(), "[[hall, Sparkled, {name: cube, position: [1, 2, 3]}]]");
    EXPECT(GET("cube", "transform.position"), "[1, 2, 3]");
}
