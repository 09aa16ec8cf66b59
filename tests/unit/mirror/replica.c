#include "frames.h"

#include "protobuf.h"

static loka_replica_t *replica;
static heard_t heard;

static void set_up(void)
{
    replica = loka_replica_new();
    listen_to(replica, &heard);
}

static void tear_down(void)
{
    loka_replica_destroy(&replica);
    free_frames();
}

TestSuite(replica, .init = set_up, .fini = tear_down);

static void send_from(uint32_t node)
{
    static uint64_t sequence;
    loka_replica_apply(replica,
                       finish((loka_frame_header_t){ .node = node, .sequence = ++sequence }));
}

static double x_of(const char *name)
{
    const loka_reflection_t *member = loka_replica_find(replica, name);
    cr_assert(member != NULL, "%s is missing", name);
    return member->body.pose.position.x;
}

static void put_pose(uint64_t id, double x, bool is_moving)
{
    loka_frame_add_pose(&writer, id, &(loka_pose_t){ { x, 0, 0 }, { .w = 1 } }, is_moving);
}

Test(replica, pieces_encoded_earlier_join_a_later_frame)
{
    loka_buffer_t held = { 0 };
    loka_frame_put_entity(&held, &(loka_frame_entity_t){ 2, 1, "late" });
    loka_frame_put_event(&held, &(loka_frame_event_t){ "late", "Arrived" });
    put_thing(1, "early", 1, 0);
    loka_buffer_append(&writer.pieces, held.data, held.size);
    loka_buffer_free(&held);
    send_from(1);
    cr_assert(loka_replica_find(replica, "early") && loka_replica_find(replica, "late"));
    cr_assert(eq(int, heard.events, 1));
    cr_assert(loka_frame_is_empty(&writer));
}

Test(replica, a_pose_is_close_while_moving_and_exact_at_rest)
{
    put_thing(9, "cube", 1, 0);
    put_thing(4, "comet", 1, 0);
    put_pose(9, 1.23456, true);
    put_pose(4, 50000.12345, true);
    send_from(1);
    cr_assert(eq(dbl, x_of("cube"), 1.235));
    cr_assert(eq(dbl, x_of("comet"), 50000.12345));
    put_pose(9, 1.23456, false);
    send_from(1);
    cr_assert(eq(dbl, x_of("cube"), 1.23456));
}

Test(replica, a_partial_update_changes_only_its_part)
{
    put_thing(1, "cube", 1, 5);
    send_from(1);
    loka_frame_part_t hot = { "fire", loka_slice_of("\x81\xa1h\x01") };
    loka_frame_put_entity(&writer.pieces,
                          &(loka_frame_entity_t){ 1, .parts = &hot, .part_count = 1 });
    send_from(1);
    const loka_reflection_t *cube = loka_replica_find(replica, "cube");
    cr_assert(loka_slice_equal(loka_reflection_part(cube, "fire"), hot.attributes));
    cr_assert(eq(sz, loka_reflection_part(cube, "shape").size, 1));
    cr_assert(eq(sz, loka_reflection_part(cube, "mass").size, 0));
    cr_assert(eq(dbl, x_of("cube"), 5));
    cr_assert(eq(u64, heard.last.parts, 2));
    cr_assert(not(heard.last.whole));
    cr_assert(not(heard.last.pose));
}

Test(replica, the_old_node_is_ignored_after_a_migration)
{
    put_thing(1, "cube", 7, 2);
    send_from(2);
    put_thing(1, "cube", 5, 1);
    put_pose(1, 3, false);
    send_from(1);
    put_removal(1, 5);
    send_from(1);
    cr_assert(eq(dbl, x_of("cube"), 2));
    cr_assert(eq(int, heard.changes, 1));
}

Test(replica, a_late_update_does_not_bring_a_ghost)
{
    put_removal(1, 7);
    send_from(2);
    loka_replica_age_tombstones(replica);
    put_thing(1, "cube", 5, 0);
    send_from(1);
    cr_assert(eq(sz, loka_replica_count(replica), 0));
}

Test(replica, a_member_that_left_may_come_back)
{
    for (uint32_t node = 1; node <= 2; node++) {
        put_removal(1, 5);
        send_from(1);
        cr_assert(eq(sz, loka_replica_count(replica), 0));
        put_thing(1, "cube", 4 + node, 0);
        send_from(node);
        cr_assert(eq(sz, loka_replica_count(replica), 1));
    }
}

Test(replica, the_greater_id_has_the_name_until_it_goes)
{
    put_thing(8, "cube", 1, 8);
    put_thing(3, "cube", 1, 3);
    put_thing(5, "cube", 1, 5);
    send_from(1);
    cr_assert(eq(dbl, x_of("cube"), 8));
    put_removal(5, 1);
    send_from(1);
    cr_assert(eq(dbl, x_of("cube"), 8));
    put_removal(8, 1);
    send_from(1);
    cr_assert(eq(dbl, x_of("cube"), 3));
}

Test(replica, a_reset_forgets_what_it_does_not_bring)
{
    put_thing(1, "old", 0, 0);
    send_from(0);
    put_thing(2, "new", 0, 0);
    loka_replica_apply(replica, finish((loka_frame_header_t){ .reset = true }));
    cr_assert(loka_replica_find(replica, "old") == NULL);
    cr_assert(loka_replica_find(replica, "new") != NULL);
}

Test(replica, columns_of_unequal_length_are_malformed)
{
    put_pose(1, 0, true);
    Loka__V1__Frame frame = *finish((loka_frame_header_t){ 0 });
    frame.moving->packed.len--;
    loka_buffer_t bytes = { 0 };
    loka_protobuf_append(&bytes, &frame.base);
    cr_assert(loka_frame_decode(&arena, loka_buffer_slice(&bytes)) == NULL);
    loka_buffer_free(&bytes);
}
