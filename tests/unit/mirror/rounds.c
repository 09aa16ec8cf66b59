#include "frames.h"

#include "mirror/mirror.h"

enum { A = 1, B = 2 };

static loka_mirror_t *mirror;
static heard_t heard;
static int asks[3], silences[3];
static double now_s;

static void ask(void *context, uint32_t node)
{
    (void)context;
    asks[node]++;
}

static void on_silence(void *context, uint32_t node)
{
    (void)context;
    silences[node]++;
}

static void run(void)
{
    loka_mirror_run(mirror, now_s += 0.125);
}

static void set_table(size_t nodes, bool is_whole, uint64_t greatest_placement)
{
    loka_mirror_set_roster(
        mirror, &(loka_roster_t){ (uint32_t[]){ A, B }, nodes, is_whole, greatest_placement });
    run();
}

/* These two send what has been put. */
static void publish(uint32_t node, uint64_t sequence, uint64_t horizon)
{
    loka_mirror_take_frame(mirror, finish((loka_frame_header_t){
                                       .node = node, .sequence = sequence, .horizon = horizon }));
    run();
}

static void answer(uint32_t node, uint64_t sequence, uint64_t departure)
{
    cr_assert(asks[node] == 1, "node %u has %d calls open", node, asks[node]);
    asks[node]--;
    loka_frame_header_t header = { .node = node, .sequence = sequence, .departure = departure };
    loka_mirror_take_snapshot(mirror, node, finish(header));
    run();
}

static const loka_reflection_t *find(const char *name)
{
    return loka_replica_find(loka_mirror_replica(mirror), name);
}

static void set_up(void)
{
    mirror = loka_mirror_new(&(loka_mirror_options_t){ NULL, ask, on_silence });
    listen_to(loka_mirror_replica(mirror), &heard);
    set_table(2, true, 1);
}

static void hear_both(void)
{
    publish(A, 0, 1);
    publish(B, 0, 1);
}

/* "cube" on A and "ball" on B. */
static void become_ready(void)
{
    hear_both();
    put_thing(1, "cube", 1, 0);
    answer(A, 0, 0);
    put_thing(2, "ball", 1, 0);
    answer(B, 0, 0);
    cr_assert(loka_mirror_is_settled(mirror));
    heard = (heard_t){ 0 };
}

static void tear_down(void)
{
    loka_mirror_destroy(&mirror);
    free_frames();
}

TestSuite(rounds, .init = set_up, .fini = tear_down);

Test(rounds, nobody_is_asked_until_every_subscription_has_arrived)
{
    publish(A, 0, 1);
    cr_assert(eq(int, asks[A] + asks[B], 0));
    publish(B, 0, 1);
    cr_assert(asks[A] == 1 && asks[B] == 1);
}

Test(rounds, ready_waits_for_the_last_node)
{
    hear_both();
    answer(A, 0, 0);
    cr_assert(not(loka_mirror_is_ready(mirror)));
    answer(B, 0, 0);
    cr_assert(loka_mirror_is_ready(mirror));
}

Test(rounds, ready_waits_for_a_whole_table)
{
    set_table(2, false, 1);
    hear_both();
    answer(A, 0, 0);
    answer(B, 0, 0);
    cr_assert(not(loka_mirror_is_ready(mirror)));
}

Test(rounds, ready_waits_for_nodes_to_load_what_the_table_gave_them)
{
    set_table(2, true, 4);
    hear_both();
    answer(A, 0, 0);
    answer(B, 0, 0);
    publish(A, 0, 4);
    cr_assert(not(loka_mirror_is_ready(mirror)));
    publish(B, 0, 4);
    cr_assert(loka_mirror_is_ready(mirror));
}

Test(rounds, frames_wait_for_the_snapshot_and_lose_no_event)
{
    hear_both();
    put_thing(1, "cube", 1, 1);
    put_event();
    publish(A, 1, 1);
    put_thing(1, "cube", 1, 3);
    put_event();
    publish(A, 2, 1);
    cr_assert(find("cube") == NULL);
    cr_assert(not(heard.events));

    put_thing(1, "cube", 1, 1);
    answer(A, 1, 0);
    cr_assert(eq(dbl, find("cube")->body.pose.position.x, 3));
    cr_assert(eq(int, heard.events, 2));
}

Test(rounds, a_frame_that_its_snapshot_overtook_does_not_turn_time_back)
{
    hear_both();
    put_thing(1, "cube", 1, 9);
    answer(A, 2, 0);
    put_removal(1, 1);
    publish(A, 1, 1);
    put_thing(1, "cube", 1, 8);
    publish(A, 2, 1);
    cr_assert(eq(dbl, find("cube")->body.pose.position.x, 9));
    cr_assert(heard.changes == 1 && !heard.removals);
}

Test(rounds, a_gap_is_repaired_while_the_old_state_is_served)
{
    become_ready();
    put_thing(3, "cone", 1, 0);
    publish(A, 2, 1); /* Frame 1 removed the cube. */
    cr_assert(loka_mirror_is_ready(mirror) && !loka_mirror_is_settled(mirror) && find("cube"));
    put_thing(3, "cone", 1, 0);
    answer(A, 2, 0);
    put_thing(2, "ball", 1, 0);
    answer(B, 0, 0);
    cr_assert(find("cube") == NULL);
    cr_assert(find("cone") != NULL);
    cr_assert(find("ball") != NULL);
}

Test(rounds, a_repeated_number_shows_that_the_last_frame_was_lost)
{
    become_ready();
    publish(A, 0, 1);
    cr_assert(loka_mirror_is_settled(mirror));
    publish(A, 1, 1);
    cr_assert(asks[A] == 1 && asks[B] == 1);
}

Test(rounds, a_node_that_counts_from_the_start_again_is_asked_again)
{
    become_ready();
    put_event();
    publish(A, 1, 1);
    publish(A, 0, 1);
    put_thing(1, "cube", 1, 4);
    answer(A, 0, 0);
    cr_assert(eq(dbl, find("cube")->body.pose.position.x, 4));
}

Test(rounds, a_round_that_finds_nothing_new_shows_nothing)
{
    become_ready();
    set_table(2, true, 1);
    put_thing(2, "ball", 3, 0);
    put_thing(1, "cube", 1, 0);
    answer(A, 0, 0);
    answer(B, 0, 0);
    cr_assert(loka_mirror_is_settled(mirror));
    cr_assert(eq(int, heard.changes + heard.removals, 0));
}

Test(rounds, an_unbroken_stream_goes_on_during_a_round)
{
    become_ready();
    set_table(2, true, 1);
    put_thing(1, "cube", 1, 6);
    put_thing(3, "cone", 1, 0);
    publish(A, 1, 1);
    cr_assert(eq(int, heard.changes, 2));
    put_thing(1, "cube", 1, 0);
    answer(A, 0, 0);
    put_thing(2, "ball", 1, 0);
    answer(B, 0, 0);
    cr_assert(loka_mirror_is_settled(mirror) && find("cone"));
    cr_assert(eq(dbl, find("cube")->body.pose.position.x, 6));
}

Test(rounds, a_member_between_nodes_is_not_swept)
{
    become_ready();
    set_table(2, true, 1);
    put_thing(2, "ball", 1, 0);
    answer(B, 0, 0);
    answer(A, 0, 7); /* The cube has left for B, after B's snapshot. */
    publish(A, 0, 7);
    cr_assert(not(loka_mirror_is_settled(mirror)));
    put_thing(1, "cube", 7, 0);
    publish(B, 1, 7);
    cr_assert(loka_mirror_is_settled(mirror));
    cr_assert(find("cube") && !heard.removals);
}

Test(rounds, one_that_moves_and_dies_between_two_snapshots_leaves_no_ghost)
{
    hear_both();
    put_thing(1, "cube", 7, 0);
    publish(B, 1, 1);
    put_removal(1, 7);
    publish(B, 2, 1);
    answer(B, 2, 0);
    put_thing(1, "cube", 1, 0);
    answer(A, 0, 0);
    cr_assert(loka_mirror_is_ready(mirror) && !find("cube"));
}

Test(rounds, a_slow_stream_cannot_vouch_for_one_whose_removal_was_lost)
{
    become_ready();
    publish(B, 2, 7); /* In frames 1 and 2 the cone arrived from A and was destroyed. */
    put_thing(2, "ball", 1, 0);
    answer(B, 2, 0);
    put_thing(1, "cube", 1, 0);
    answer(A, 1, 7);
    put_thing(3, "cone", 1, 0);
    publish(A, 1, 7);
    cr_assert(loka_mirror_is_settled(mirror) && !find("cone") && find("cube"));
}

Test(rounds, what_a_dead_node_took_with_it_is_swept)
{
    become_ready();
    set_table(1, true, 1);
    put_thing(1, "cube", 1, 0);
    answer(A, 0, 0);
    cr_assert(find("cube") && !find("ball"));
}

Test(rounds, a_silent_node_is_followed_again_and_then_asked)
{
    become_ready();
    for (int i = 0; i < 8 * LOKA_MIRROR_SILENCE_S; i++)
        publish(A, 0, 1);
    cr_assert(silences[A] == 0 && silences[B] == 1);
    publish(B, 0, 1);
    cr_assert(asks[A] == 1 && asks[B] == 1);
}

Test(rounds, a_failed_snapshot_asks_everyone_again)
{
    hear_both();
    answer(A, 0, 0);
    asks[B]--;
    loka_mirror_take_snapshot(mirror, B, NULL);
    run();
    answer(B, 0, 0);
    cr_assert(not(loka_mirror_is_ready(mirror)));
    answer(A, 0, 0);
    cr_assert(loka_mirror_is_ready(mirror));
}

Test(rounds, a_full_backlog_is_dropped_for_a_newer_snapshot)
{
    enum { SIZE = LOKA_MIRROR_BACKLOG_MAX / 2 };
    hear_both();
    loka_frame_event_t large = { "bell",
                                 "Rang",
                                 { memset(loka_arena_allocate(&arena, SIZE), 0, SIZE), SIZE } };
    for (uint64_t sequence = 1; sequence <= 3; sequence++) {
        loka_frame_put_event(&writer.pieces, &large);
        publish(A, sequence, 1);
    }
    answer(A, 0, 0);
    cr_assert(eq(int, heard.events, 0));
    answer(A, 3, 0);
    cr_assert(eq(int, heard.events, 1));
}
