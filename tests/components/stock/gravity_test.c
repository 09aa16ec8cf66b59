#include "base/random.h"
#include "components/trial.h"

#include <math.h>
#include <stdio.h>

static void create_hall(void)
{
    CREATE("{name: hall, environment: true, components: {space: {}}, enforce: {solid: {}}, "
           "imbue: {mass: {}, gravity: {}}}");
}

static void start_in_a_hall(void)
{
    START(0);
    create_hall();
}

static void add_cube(const char *name, double height_m, const char *more)
{
    CREATE("{name: %s, in: hall, components: {transform: {position: [0, %g, 0]}, shape: {}, %s}}",
           name, height_m, more);
}

#define EXPECT_RESTING(name, height_m)                                                             \
    do {                                                                                           \
        EXPECT(loka_float(trial_position(name).y), "%.9f", (double)(height_m));                    \
        cr_assert(loka_kit_is_idle(kit));                                                          \
    } while (0)

TestSuite(gravity, .init = start_in_a_hall, .fini = trial_end);

Test(gravity, a_cube_comes_to_rest_on_the_ground_and_then_costs_nothing)
{
    add_cube("cube", 1, "grabbable: {}");
    CREATE("{name: clicks, in: hall, components: {counter: {}}}");
    ADVANCE(2);
    EXPECT_RESTING("cube", 0.5);
    EXPECT(CALL("clicks", "add 1"), "1");
}

Test(gravity, things_gather_speed_as_on_earth)
{
    add_cube("cube", 100, "grabbable: {}");
    CALL("cube", "grab");
    ADVANCE(1);
    CALL("cube", "release");
    ADVANCE(2);
    cr_assert(fabs(100 - trial_position("cube").y - 9.81 * 2) < 0.4);
}

Test(gravity, the_floor_of_a_bounded_space_is_the_ground)
{
    CALL("hall", "loka.update {components: {space: {min: [-9, -3, -9], max: [9, 9, 9]}}}");
    add_cube("cube", 1, "");
    ADVANCE(3);
    EXPECT_RESTING("cube", -2.5);
}

Test(gravity, a_wall_that_stands_on_the_ground_or_in_it_stays_put)
{
    CREATE("{name: a, in: hall, components: {transform: {position: [5, 2, 0]}, shape: {size: [1, "
           "4, 4]}}}");
    CREATE("{name: b, in: hall, components: {transform: {position: [9, 0, 0]}, shape: {size: [1, "
           "4, 4]}}}");
    ADVANCE(2);
    EXPECT_RESTING("a", 2);
    EXPECT_RESTING("b", 0);
}

Test(gravity, leaves_alone_what_is_fixed_an_avatar_a_child_or_weightless)
{
    add_cube("shelf", 3, "fixed: {}");
    add_cube("ann", 6, "avatar: {}");
    add_cube("balloon", 9, "gravity: {acceleration: 0}");
    CREATE("{name: lamp, in: hall, components: {transform: {position: [2, 0, 0], parent: shelf}}}");
    ADVANCE(2);
    EXPECT(GET("shelf", "transform.position"), "[0, 3, 0]");
    EXPECT(GET("ann", "transform.position"), "[0, 6, 0]");
    EXPECT(GET("balloon", "transform.position"), "[0, 9, 0]");
    EXPECT(GET("lamp", "transform.position"), "[2, 0, 0]");
}

Test(gravity, what_is_held_hangs_until_the_hold_lapses)
{
    add_cube("cube", 0.5, "grabbable: {}");
    CALL("cube", "grab");
    CALL("cube", "move [0, 4, 0]");
    ADVANCE(2.5);
    EXPECT(GET("cube", "transform.position"), "[0, 4, 0]");
    ADVANCE(3);
    EXPECT_RESTING("cube", 0.5);
}

Test(gravity, a_resting_thing_falls_again_when_it_is_moved_or_unfixed)
{
    add_cube("cube", 0.5, "");
    add_cube("shelf", 9, "fixed: {}");
    ADVANCE(1);
    CALL("cube", "move [3, 4, 0]");
    CALL("shelf", "detach fixed");
    ADVANCE(3);
    EXPECT_RESTING("cube", 0.5);
    EXPECT_RESTING("shelf", 0.5);
}

Test(gravity, slides_off_a_steep_slope_and_stays_on_a_gentle_one)
{
    CREATE("{name: ramp, in: hall, components: {fixed: {}, shape: {size: [4, 0.1, 4]}, "
           "transform: {position: [0, 3, 0], rotation: [0, 0, 0.05, 1]}}}");
    add_cube("cube", 6, "");
    ADVANCE(3);
    cr_assert(trial_position("cube").y > 3 && loka_kit_is_idle(kit));
    CALL("ramp", "loka.update {components: {transform: {rotation: [0, 0, 0.45, 1]}}}");
    ADVANCE(20);
    EXPECT_RESTING("cube", 0.5);
}

static void build_stack(void)
{
    add_cube("low", 2, "grabbable: {}");
    add_cube("middle", 3.5, "");
    add_cube("high", 8, "");
    ADVANCE(6);
    EXPECT_RESTING("low", 0.5);
    EXPECT_RESTING("middle", 1.5);
    EXPECT_RESTING("high", 2.5);
}

Test(gravity, a_stack_drops_however_its_support_goes_and_however_late_that_is_seen)
{
    const char *const ways[] = { "move [5, 0.5, 0]",
                                 "destroy",
                                 "enter ''",
                                 "detach shape",
                                 "loka.set shape.size, [0, 0, 0]",
                                 "loka.reset {name: low, in: hall}" };
    for (size_t i = 0; i < 2 * sizeof ways / sizeof *ways; i++) {
        trial_end();
        START(.lag_s = i % 2 ? 0.2 : 0);
        create_hall();
        build_stack();
        CALL("low", "%s", ways[i / 2]);
        ADVANCE(6);
        cr_assert(fabs(trial_position("high").y - 1.5) < 1e-6, "after %s, case %zu", ways[i / 2],
                  i);
        EXPECT_RESTING("middle", 0.5);
    }
}

Test(gravity, a_support_remembers_its_load_through_a_restart)
{
    build_stack();
    loka_kit_restart(kit);
    CALL("low", "move [5, 0.5, 0]");
    ADVANCE(3);
    EXPECT_RESTING("high", 1.5);
}

Test(gravity, what_rests_on_a_child_falls_when_the_parent_moves_it_away)
{
    CREATE("{name: cart, in: hall, components: {transform: {}, fixed: {}}}");
    CREATE("{name: tray, in: hall, components: {transform: {position: [0, 2, 0], parent: cart}, "
           "shape: {}}}");
    add_cube("cube", 5, "");
    ADVANCE(3);
    EXPECT(GET("cube", "transform.position"), "[0, 3, 0]");
    CALL("cart", "move [5, 0, 0]");
    ADVANCE(3);
    EXPECT_RESTING("cube", 0.5);
}

enum { HEAP_SIZE = 25 };

static void pour_heap(uint64_t *seed)
{
    for (int i = 0; i < HEAP_SIZE; i++) {
        double n[8];
        for (size_t j = 0; j < 8; j++)
            n[j] = loka_random_fraction(seed);
        CREATE("{name: box-%d, in: hall, components: {shape: {size: [%f, 0.5, %f]}, "
               "transform: {position: [%f, %d, %f], rotation: [%f, %f, %f, %f]}}}",
               i, 0.3 + n[0], 0.3 + n[1], 2 * n[2], 2 + 2 * i, 2 * n[3], n[4] - 0.5, n[5] - 0.5,
               n[6] - 0.5, n[7] + 0.1);
    }
}

Test(gravity, a_heap_of_tumbled_boxes_settles_and_leaves_none_hanging_when_it_is_dug_out)
{
    for (uint64_t trial = 1; trial <= 6; trial++) {
        uint64_t seed = trial;
        trial_end();
        START(.lag_s = trial % 2 ? 0.03 : 0);
        create_hall();
        pour_heap(&seed);
        ADVANCE(60);
        cr_assert(loka_kit_is_idle(kit), "trial %d", (int)trial);
        for (int i = 0; i < HEAP_SIZE - 1; i++) {
            char name[16];
            snprintf(name, sizeof name, "box-%d", i);
            CALL(name, "destroy");
            ADVANCE(0.5);
        }
        ADVANCE(5);
        cr_assert(trial_position("box-24").y < 1 && loka_kit_is_idle(kit), "trial %d", (int)trial);
    }
}
