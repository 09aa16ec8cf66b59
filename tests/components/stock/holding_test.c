#include "components/trial.h"

static void start_with_a_cube(void)
{
    START(0);
    CREATE("{name: cube, components: {transform: {}, grabbable: {}}}");
    loka_kit_act_as(kit, "ann", LOKA_VISITOR);
}

TestSuite(grabbable, .init = start_with_a_cube, .fini = trial_end);

Test(grabbable, a_visitor_moves_it_only_while_holding_it)
{
    CALL_FAILS(LOKA_FORBIDDEN, "", "cube", "move [1, 0, 0]");
    CALL("cube", "grab");
    CALL("cube", "grab");
    EXPECT(CALL("cube", "move [1, 0, 0]"), "[1, 0, 0]");
    CALL("cube", "release");
    CALL_FAILS(LOKA_FORBIDDEN, "", "cube", "move [2, 0, 0]");
    EXPECT(EVENTS(), "[[cube, Grabbed, ann], [cube, Released, ann]]");
    cr_assert(loka_kit_is_idle(kit));
}

Test(grabbable, another_visitor_can_neither_take_it_nor_make_the_holder_let_go)
{
    CALL("cube", "grab");
    loka_kit_act_as(kit, "bob", LOKA_VISITOR);
    CALL_FAILS(LOKA_REFUSED, "held by ann", "cube", "grab");
    CALL_FAILS(LOKA_REFUSED, "held by ann", "cube", "release");
    CALL_FAILS(LOKA_FORBIDDEN, "", "cube", "move [1, 0, 0]");
    loka_kit_act_as(kit, "bob", LOKA_BUILDER);
    CALL("cube", "release");
    EXPECT(GET("cube", "grabbable.holder"), "''");
}

Test(grabbable, a_hold_lapses_three_seconds_after_the_holders_last_grab_or_move)
{
    CALL("cube", "grab");
    ADVANCE(2.5);
    CALL("cube", "grab");
    ADVANCE(2.5);
    CALL("cube", "move [1, 0, 0]");
    ADVANCE(2.5);
    loka_kit_act_as(kit, "bob", LOKA_BUILDER);
    CALL("cube", "move [2, 0, 0]");
    EXPECT(GET("cube", "grabbable.holder"), "ann");
    ADVANCE(0.6);
    EXPECT(GET("cube", "grabbable.holder"), "''");
}

Test(grabbable, a_hold_that_a_builder_sets_lapses_too)
{
    loka_kit_act_as(kit, "bob", LOKA_BUILDER);
    CALL("cube", "loka.set grabbable.holder, ann");
    EXPECT(GET("cube", "grabbable.holder"), "ann");
    ADVANCE(3.1);
    EXPECT(GET("cube", "grabbable.holder"), "''");
}

static void start_with_an_avatar(void)
{
    START(0);
    CREATE("{name: ann, transient: true, components: {transform: {}, avatar: {owner: ann}}}");
}

TestSuite(avatar, .init = start_with_an_avatar, .fini = trial_end);

Test(avatar, only_its_owner_moves_and_keeps_it)
{
    loka_kit_act_as(kit, "ann", LOKA_VISITOR);
    EXPECT(CALL("ann", "move [1, 1.6, 0]"), "[1, 1.6, 0]");
    CALL("ann", "keep");
    loka_kit_act_as(kit, "bob", LOKA_VISITOR);
    CALL_FAILS(LOKA_FORBIDDEN, "", "ann", "move [0, 0, 0]");
    CALL_FAILS(LOKA_FORBIDDEN, "", "ann", "keep");
}

Test(avatar, goes_ten_seconds_after_it_was_last_kept)
{
    ADVANCE(9);
    CALL("ann", "keep");
    ADVANCE(9.9);
    EXPECT(GET("ann", "avatar.owner"), "ann");
    ADVANCE(0.2);
    CALL_FAILS(LOKA_NO_ENTITY, "ann", "ann", "keep");
}
