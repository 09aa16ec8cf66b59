#include "components/trial.h"

static void add_room(const char *name, int from_x, const char *neighbours, const char *imbued)
{
    CREATE("{name: %s, environment: true, enforce: {solid: {}, doorway: {}}, imbue: {%s}, "
           "components: {space: {min: [%d, 0, -5], max: [%d, 9, 5], neighbours: [%s]}}}",
           name, imbued, from_x, from_x + 10, neighbours);
}

static void add_wall(const char *room, double x)
{
    CREATE("{name: wall, in: %s, components: {transform: {position: [%g, 4, 0]}, fixed: {}, "
           "shape: {size: [0.2, 8, 10]}}}",
           room, x);
}

/* Three in a row along x. Only the first has gravity. */
static void start_with_rooms(void)
{
    START(0);
    add_room("hall", 0, "drift", "gravity: {}");
    add_room("drift", 10, "hall, attic", "");
    add_room("attic", 20, "drift", "");
    CREATE("{name: cube, in: hall, components: {transform: {position: [5, 0.5, 0]}, shape: {}, "
           "grabbable: {}}}");
    ADVANCE(2);
}

#define EXPECT_IN(name, environment) EXPECT(loka_text(trial_environment(name)), environment)

TestSuite(doorway, .init = start_with_rooms, .fini = trial_end);

Test(doorway, a_thing_floats_where_it_is_let_go_and_falls_when_it_is_carried_back)
{
    loka_kit_act_as(kit, "ann", LOKA_VISITOR);
    CALL("cube", "grab");
    EXPECT(CALL("cube", "move [13, 3, 0]"), "[13, 3, 0]");
    CALL("cube", "release");
    ADVANCE(2);
    EXPECT(GET("cube", "transform.position"), "[13, 3, 0]");
    CALL("cube", "grab");
    CALL("cube", "move [7, 3, 0]");
    CALL("cube", "release");
    ADVANCE(2);
    EXPECT(GET("cube", "transform.position"), "[7, 0.5, 0]");
    cr_assert(loka_kit_is_idle(kit));
}

Test(doorway, one_move_crosses_several_rooms)
{
    EXPECT(CALL("cube", "move [25, 2, 1]"), "[25, 2, 1]");
    EXPECT_IN("cube", "attic");
}

Test(doorway, the_rest_of_a_fast_move_meets_the_next_rooms_walls)
{
    add_wall("drift", 15);
    EXPECT(CALL("cube", "move [1000, 0.5, 0]"), "[14.4, 0.5, 0]");
    EXPECT_IN("cube", "drift");
}

Test(doorway, a_wall_before_the_border_keeps_it_in)
{
    add_wall("hall", 9.9);
    EXPECT(CALL("cube", "move [15, 0.5, 0]"), "[9.3, 0.5, 0]");
    EXPECT_IN("cube", "hall");
}

Test(doorway, a_thing_that_is_dragged_along_the_floor_crosses_too)
{
    EXPECT(CALL("cube", "move [13, -4, 0]"), "[13, 0.5, 0]");
    EXPECT_IN("cube", "drift");
}

Test(doorway, nothing_leaves_where_there_is_no_neighbour)
{
    EXPECT(CALL("cube", "move [-7, 0.5, 2]"), "[0, 0.5, 2]");
    EXPECT_IN("cube", "hall");
}

Test(doorway, setting_the_position_crosses_as_a_move_does)
{
    CALL("cube", "loka.set transform.position, [13, 2, 0]");
    EXPECT(GET("cube", "transform.position"), "[13, 2, 0]");
    EXPECT_IN("cube", "drift");
}

Test(doorway, children_go_with_their_parent)
{
    CREATE("{name: flag, in: hall, components: {transform: {position: [0, 1, 0], parent: cube}}}");
    CALL("cube", "move [13, 2, 0]");
    EXPECT_IN("flag", "drift");
    EXPECT(GET("flag", "transform.position"), "[0, 1, 0]");
}

TestSuite(space, .init = trial_start, .fini = trial_end);

Test(space, learns_the_box_of_a_neighbour_that_comes_later_and_follows_its_changes)
{
    add_room("hall", 0, "annex", "");
    ADVANCE(3);
    add_room("annex", 10, "", "");
    ADVANCE(10);
    EXPECT(GET("hall", "space.boxes"), "{annex: {min: [10, 0, -5], max: [20, 9, 5]}}");
    CALL("annex", "loka.set space.max, [30, 9, 5]");
    ADVANCE(1);
    EXPECT(GET("hall", "space.boxes"), "{annex: {min: [10, 0, -5], max: [30, 9, 5]}}");
    cr_assert(loka_kit_is_idle(kit));
}

Test(space, neighbours_are_a_list_of_names)
{
    CREATE("{name: hall, environment: true, components: {space: {}}}");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "a list", "hall", "loka.set space.neighbours, annex");
    CALL_FAILS(LOKA_BAD_ARGUMENT, "space.neighbours", "hall", "loka.set space.neighbours, [7]");
}
