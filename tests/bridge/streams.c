#include "world.h"

#include <signal.h>

TestSuite(streams, .init = world_start, .fini = world_stop);

static bool sees_at(peer_t *peer, const char *name, double x)
{
    const loka_reflection_t *seen = peer_find(peer, name);
    return seen && seen->body.pose.position.x == x;
}

static bool sees_the_same(peer_t *peer, peer_t *other, const char *name, const char *component)
{
    const loka_reflection_t *ours = peer_find(peer, name), *theirs = peer_find(other, name);
    return ours && theirs &&
           loka_slice_equal(loka_reflection_part(ours, component),
                            loka_reflection_part(theirs, component));
}

static peer_t *watcher_of(const char *environment)
{
    peer_t *peer = world_join("visitor");
    peer_watch(peer, environment);
    return peer;
}

Test(streams, a_watcher_sees_things_come_move_and_go)
{
    peer_t *peer = watcher_of("hall");
    cr_assert(eq(sz, loka_replica_count(peer->replica), 3));
    world_ask("hall", "create", "[{\"name\": \"cone\", \"components\": {\"transform\": {}}}]");
    TEST_WAIT_UNTIL(peer_find(peer, "cone"));
    world_ask("cone", "move", "[[0.1234567, 0, 0]]");
    TEST_WAIT_UNTIL(sees_at(peer, "cone", 0.1234567));
    world_ask("cone", "enter", "[\"yard\"]");
    TEST_WAIT_UNTIL(!peer_find(peer, "cone"));
    world_ask("clicks", "add", "[1]");
    TEST_WAIT_UNTIL(peer_read(peer)->events.count == 1);
    cr_assert(eq(int, peer->resets, 1));
}

Test(streams, a_late_joiner_is_ready_with_all_that_was_there)
{
    enum { THINGS = 200 };
    for (int i = 0; i < THINGS; i++)
        loka_client_create(world_admin,
                           LOKA_MAP_OF({ "name", loka_text(test_format("thing-%d", i)) },
                                       { "in", loka_text("hall") }),
                           NULL, NULL);
    loka_client_finish(world_admin);
    world_ask("cube", "move", "[[4.7654321, 0, 0]]");

    peer_t *peer = watcher_of("hall");
    cr_assert(eq(sz, loka_replica_count(peer->replica), THINGS + 3));
    cr_assert(sees_at(peer, "cube", 4.7654321));
}

Test(streams, a_slow_reader_skips_state_but_no_event_and_delays_nobody)
{
    enum { ROUNDS = 30, SIZE = 100 << 10 };
    peer_t *slow = watcher_of("hall"), *quick = watcher_of("hall");
    for (size_t round = 1; round <= ROUNDS; round++) {
        world_ask("hall", "loka.set", test_format("[\"space.title\", \"%*zu\"]", SIZE, round));
        world_ask("clicks", "add", "[1]");
        TEST_WAIT_UNTIL(peer_read(quick)->events.count == round);
    }
    TEST_WAIT_UNTIL(peer_read(slow)->events.count == ROUNDS);
    for (size_t i = 0; i < ROUNDS; i++)
        cr_assert(eq(u64, slow->events.items[i], i + 1));
    TEST_WAIT_UNTIL(sees_the_same(slow, quick, "hall", "space"));
    cr_assert(gt(int, slow->resets, 1));
    cr_assert(eq(int, quick->resets, 1));
}

static int64_t count_clients(void)
{
    return loka_value_int(loka_value_get(world_bridge(), "clients"), 0);
}

static int64_t count_clients_after_ringing(const char *bell)
{
    for (int i = 0; i < 2000; i++)
        loka_client_call(world_admin, bell, "add", LOKA_LIST_OF(loka_int(1)), NULL, NULL);
    loka_client_finish(world_admin);
    return count_clients();
}

Test(streams, a_reader_that_misses_too_many_events_is_cut)
{
    const char *bell = test_format("%0*d", LOKA_NAME_MAX, 0); /* For large events. */
    world_ask("hall", "create",
              test_format("[{\"name\": \"%s\", \"components\": {\"counter\": {}}}]", bell));
    peer_t *stuck = watcher_of("hall");
    TEST_WAIT_UNTIL(count_clients() == 1);
    TEST_WAIT_UNTIL(count_clients_after_ringing(bell) == 0);
    TEST_WAIT_UNTIL(peer_read(stuck)->is_closed);
    TEST_CONTAINS(stuck->close_reason, "events were waiting");
}

Test(streams, a_flood_of_calls_is_slowed_and_keeps_its_order)
{
    enum { CALLS = 40000, BATCH = 4000 }; /* More than twice a builder's window. */
    peer_t *peer = world_join("builder");
    for (int i = 1; i <= CALLS; i++) {
        peer_add(peer, "clicks", "add", LOKA_LIST_OF(loka_int(1)));
        if (i % BATCH == 0)
            peer_flush(peer);
    }
    TEST_WAIT_UNTIL(peer_read(peer)->replies.count == 1 + CALLS);
    for (size_t i = 1; i <= CALLS; i++) {
        const reply_t *reply = &peer->replies.items[i];
        if (reply->status != LOKA_OK || reply->value.integer != (int64_t)reply->id - 1)
            cr_fatal("call %zu ended with %s", (size_t)reply->id, loka_value_to_json(reply->value));
    }
}

Test(streams, arguments_past_the_limit_are_refused_and_the_client_goes_on)
{
    peer_t *peer = world_join("builder");
    void *bytes = loka_heap_zeroed(LOKA_VALUE_MAX);
    reply_t reply =
        peer_call(peer, "clicks", "add", LOKA_LIST_OF(loka_bytes(bytes, LOKA_VALUE_MAX)));
    free(bytes);
    cr_assert(eq(int, reply.status, LOKA_TOO_LARGE));
    cr_assert(eq(i64, peer_ask(peer, "clicks", "add", test_json("[2]")).integer, 2));
}

Test(streams, an_avatar_lasts_as_long_as_its_client)
{
    peer_t *onlooker = watcher_of("hall"), *guest = peer_open(world_port);
    const char *name = world_arrive(guest, world_token("{\"role\": \"visitor\"}"));
    TEST_WAIT_UNTIL(sees_at(onlooker, name, 1));
    peer_ask(guest, name, "move", test_json("[[2, 2, 3]]"));
    TEST_WAIT_UNTIL(sees_at(onlooker, name, 2));
    cr_assert(eq(int, peer_call(onlooker, name, "move", test_json("[[0, 0, 0]]")).status,
                 LOKA_FORBIDDEN));

    /* So that only the bridge can have ended it. */
    world_ask(name, "loka.set", "[\"avatar.lapse_s\", 1000]");
    world_ask(name, "keep", "[]");
    peer_hang_up(guest);
    TEST_WAIT_UNTIL(!peer_find(onlooker, name));
}

static const char *other_node_than(const char *id)
{
    loka_value_t members = loka_value_get(world_ask("/naming", "status", "[]"), "members");
    LOKA_EACH (member, members)
        if (loka_value_equal(loka_value_get(*member, "kind"), loka_text("node")) &&
            !loka_value_equal(loka_value_get(*member, "id"), loka_text(id)))
            return loka_value_get(*member, "id").text;
    return id;
}

Test(streams, a_crowd_that_comes_moves_migrates_and_goes_ends_with_one_view)
{
    enum { GUESTS = 40, LEAVERS = 10 };
    const char *token = world_token("{\"role\": \"visitor\"}"), *names[GUESTS];
    peer_t *guests[GUESTS];
    for (int step = 0; step < GUESTS; step++) {
        guests[step] = peer_open(world_port);
        names[step] = world_arrive(guests[step], token);
        peer_add(guests[step], "/bridge", "watch", test_json("[\"hall\"]"));
        for (int i = 0; i <= step; i++) {
            loka_vec3_t position = { i + step / 7.0, 2, 3 };
            peer_add(guests[i], names[i], "move", LOKA_LIST_OF(loka_vec3(&position)));
            peer_flush(peer_read(guests[i]));
        }
        const char *node = other_node_than(world_ask(names[step / 2], "loka.where", "[]").text);
        world_ask(names[step / 2], "loka.migrate", test_format("[\"%s\"]", node));
    }
    for (int i = 0; i < LEAVERS; i++)
        peer_hang_up(guests[i]);

    for (int viewer = LEAVERS; viewer < GUESTS; viewer++) {
        for (int i = LEAVERS; i < GUESTS; i++)
            TEST_WAIT_UNTIL(sees_at(guests[viewer], names[i], i + (GUESTS - 1) / 7.0));
        TEST_WAIT_UNTIL(loka_replica_count(peer_read(guests[viewer])->replica) ==
                        3 + GUESTS - LEAVERS);
    }
}

static int pid_of(const char *id)
{
    loka_value_t members = loka_value_get(world_ask("/naming", "status", "[]"), "members");
    LOKA_EACH (member, members)
        if (loka_value_equal(loka_value_get(*member, "id"), loka_text(id)))
            return (int)loka_value_get(*member, "pid").integer;
    cr_fatal("%s is not a member", id);
    abort();
}

static uint64_t id_seen(peer_t *peer, const char *name)
{
    const loka_reflection_t *seen = peer_find(peer, name);
    return seen ? seen->id : 0;
}

Test(streams, an_avatar_is_made_again_when_its_node_dies)
{
    peer_t *guest = peer_open(world_port);
    const char *name = world_arrive(guest, world_token("{\"role\": \"visitor\"}"));
    peer_watch(guest, "hall");
    uint64_t first = id_seen(guest, name);
    cr_assert(ne(u64, first, 0));

    kill(pid_of(world_ask(name, "loka.where", "[]").text), SIGKILL);
    TEST_WAIT_UNTIL(id_seen(guest, name) > first);
    TEST_WAIT_UNTIL(loka_replica_count(peer_read(guest)->replica) == 4);
    cr_assert(eq(int, guest->resets, 1));
}

Test(streams, a_bridge_that_stops_takes_its_avatars_and_leaves)
{
    peer_t *guest = peer_open(world_port);
    const char *name = world_arrive(guest, world_token("{\"role\": \"visitor\"}"));
    world_ask(name, "loka.set", "[\"avatar.lapse_s\", 1000]");
    world_ask(name, "keep", "[]");
    TEST_WAIT_UNTIL(count_clients() == 1);

    loka_value_t id = loka_value_get(world_bridge(), "id");
    int pid = pid_of(id.text);
    kill(pid, SIGTERM);
    TEST_WAIT_UNTIL(peer_read(guest)->is_closed && !test_is_running(pid));
    TEST_CONTAINS(guest->close_reason, "stopping");
    cr_assert(not(loka_value_equal(loka_value_get(world_bridge(), "id"), id)));
    cr_assert(eq(int, loka_client_ask(world_admin, name, "keep", loka_void(), NULL, NULL),
                 LOKA_NO_ENTITY));
}
