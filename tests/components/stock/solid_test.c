#include "base/random.h"
#include "components/trial.h"

#include <math.h>

static void add_box(const char *name, const char *position, const char *size)
{
    CREATE("{name: %s, in: hall, components: {transform: {position: %s}, shape: {size: %s}}}", name,
           position, size);
}

/* The wall's near face is at x = 4.99, so a unit cube stops at 4.49. */
static void start_with_a_wall(void)
{
    START(0);
    CREATE("{name: hall, environment: true, components: {space: {}}, enforce: {solid: {}}}");
    add_box("wall", "[5, 0, 0]", "[0.02, 10, 10]");
    add_box("cube", "[0, 0, 0]", "[1, 1, 1]");
}

TestSuite(solid, .init = start_with_a_wall, .fini = trial_end);

Test(solid, a_clear_move_arrives_exactly)
{
    cr_assert(loka_value_equal(CALL("cube", "move [-0.1, 7.3, 1e-3]"),
                               loka_kit_value(kit, "[-0.1, 7.3, 1e-3]")));
}

Test(solid, no_speed_gets_through_a_thin_wall)
{
    for (int power = 1; power <= 9; power++) {
        EXPECT(CALL("cube", "move [1e%d, 0, 0]", power), "[4.49, 0, 0]");
        EXPECT(CALL("cube", "move [0, 0, 0]"), "[0, 0, 0]");
    }
}

Test(solid, no_patience_gets_through_either)
{
    CALL("cube", "move [4.49, 0, 0]");
    for (int i = 0; i < 500; i++)
        CALL("cube", "move [%.9f, 0, 0]", trial_position("cube").x + 0.0004);
    cr_assert(trial_position("cube").x < 4.492);
}

Test(solid, setting_the_position_is_a_move_too)
{
    CALL("cube", "loka.set transform.position, [9, 0, 0]");
    EXPECT(GET("cube", "transform.position"), "[4.49, 0, 0]");
}

Test(solid, a_world_file_places_things_without_a_path)
{
    CALL("cube", "loka.update {components: {transform: {position: [9, 0, 0]}}}");
    EXPECT(GET("cube", "transform.position"), "[9, 0, 0]");
}

Test(solid, slides_along_a_wall_and_stops_in_a_corner)
{
    EXPECT(CALL("cube", "move [9, 1, 2]"), "[4.49, 1, 2]");
    add_box("side", "[0, 0, 4]", "[20, 10, 1]");
    EXPECT(CALL("cube", "move [9, 2, 9]"), "[4.49, 2, 3]");
}

Test(solid, slides_over_the_seam_between_flush_boxes)
{
    add_box("near", "[0, -1, 0]", "[1, 1, 1]");
    add_box("far", "[0, -1, 1]", "[1, 1, 1]");
    EXPECT(CALL("cube", "move [0, -0.2, 1]"), "[0, 0, 1]");
}

Test(solid, meets_a_turned_box_at_its_edge_and_passes_its_empty_corner)
{
    CREATE("{name: diamond, in: hall, components: {shape: {size: [2, 2, 2]}, transform: "
           "{position: [-5, 0, 0], rotation: [0, %.12f, 0, %.12f]}}}",
           sin(M_PI / 8), cos(M_PI / 8));
    EXPECT(CALL("cube", "move [-9, 0, 0]"), "[%.9f, 0, 0]", -5 + M_SQRT2 + 0.5);
    CALL("cube", "move [0, 0, 1.3]");
    EXPECT(CALL("cube", "move [-3.7, 0, 1.3]"), "[-3.7, 0, 1.3]");
}

Test(solid, does_not_turn_into_a_wall_but_turns_once_clear)
{
    CALL("cube", "move [9, 0, 0]");
    CALL("cube", "move [4.49, 0, 0], [0, 0.6, 0, 0.8]");
    EXPECT(GET("cube", "transform.rotation"), "[0, 0, 0, 1]");
    CALL("cube", "move [2, 0, 0], [0, 0.6, 0, 0.8]");
    EXPECT(GET("cube", "transform.rotation"), "[0, 0.6, 0, 0.8]");
}

Test(solid, what_starts_overlapped_can_get_out_but_not_through)
{
    add_box("stuck", "[4.7, 3, 0]", "[1, 1, 1]");
    EXPECT(CALL("stuck", "move [9, 3, 0]"), "[4.7, 3, 0]");
    EXPECT(CALL("stuck", "move [3, 3, 0]"), "[3, 3, 0]");
    add_box("twin", "[0, 0, 0]", "[1, 1, 1]");
    EXPECT(CALL("twin", "move [-2, 0, 0]"), "[-2, 0, 0]");
}

Test(solid, a_bounded_space_has_a_floor)
{
    CALL("hall", "loka.update {components: {space: {min: [-9, -3, -9], max: [9, 9, 9]}}}");
    EXPECT(CALL("cube", "move [1, -50, 2]"), "[1, -2.5, 2]");
}

Test(solid, a_child_meets_walls_where_its_parent_puts_it_and_passes_its_kin)
{
    CREATE("{name: arm, in: hall, components: {shape: {}, transform: "
           "{position: [1, 3, 0], scale: [2, 2, 2], rotation: [0, 1, 0, 0]}}}");
    CREATE("{name: hand, in: hall, components: {shape: {}, transform: "
           "{position: [2, 0, 0], parent: arm}}}");
    EXPECT(CALL("hand", "move [-9, 0, 0]"), "[-1.495, 0, 0]");
    EXPECT(CALL("arm", "move [3, 3, 0]"), "[3, 3, 0]");
}

Test(solid, an_avatar_stops_at_walls_walks_over_what_is_low_and_is_in_nobodys_way)
{
    add_box("rug", "[2, 0.1, 3]", "[1, 0.2, 1]");
    CREATE("{name: ann, in: hall, components: {transform: {position: [0, 1.6, 3]}, shape: {}, "
           "avatar: {}}}");
    EXPECT(CALL("ann", "move [9, 1.6, 3], [0.6, 0, 0, 0.8]"), "[4.74, 1.6, 3]");
    EXPECT(GET("ann", "transform.rotation"), "[0.6, 0, 0, 0.8]");
    EXPECT(CALL("ann", "move [0, 1.6, 3]"), "[0, 1.6, 3]");
    EXPECT(CALL("cube", "move [0, 3.2, 6]"), "[0, 3.2, 6]");
}

Test(solid, an_avatar_is_not_held_up_by_what_is_being_carried)
{
    CREATE("{name: ann, in: hall, components: {transform: {position: [-3, 0.5, 0]}, avatar: {}}}");
    EXPECT(CALL("ann", "move [3, 0.5, 0]"), "[-0.75, 0.5, 0]");
    CALL("cube", "attach grabbable");
    CALL("cube", "grab");
    EXPECT(CALL("ann", "move [3, 0.5, 0]"), "[3, 0.5, 0]");
}

Test(solid, nothing_escapes_a_closed_cell_however_it_is_thrown_and_turned)
{
    add_box("left", "[-3, 0, 0]", "[0.02, 10, 10]");
    add_box("top", "[1, 3, 0]", "[10, 0.02, 10]");
    add_box("bottom", "[1, -3, 0]", "[10, 0.02, 10]");
    add_box("front", "[1, 0, 3]", "[10, 10, 0.02]");
    add_box("back", "[1, 0, -3]", "[10, 10, 0.02]");
    CREATE("{name: ramp, in: hall, components: {shape: {size: [4, 0.1, 4]}, transform: "
           "{position: [3, -2, 0], rotation: [0.1, 0.2, 0.3, 1]}}}");
    uint64_t state = 1;
    double travelled_m = 0;
    for (int i = 0; i < 2000; i++) {
        double n[7], reach_m = i % 3 ? 6 : 1e4;
        for (size_t j = 0; j < 7; j++)
            n[j] = 2 * loka_random_fraction(&state) - 1;
        loka_vec3_t before = trial_position("cube");
        CALL("cube", "move [%f, %f, %f], [%f, %f, %f, %f]", n[0] * reach_m, n[1] * reach_m,
             n[2] * reach_m, n[3], n[4], n[5], n[6]);
        loka_vec3_t at = trial_position("cube");
        cr_assert(fabs(at.x - 1) < 3.5 && fabs(at.y) < 2.5 && fabs(at.z) < 2.5, "move %d", i);
        travelled_m += loka_vec3_length(loka_vec3_subtract(at, before));
    }
    cr_assert(travelled_m > 4000, "it jammed, after %g m", travelled_m);
}
