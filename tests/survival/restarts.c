/* The whole cluster stops, and the world comes back. */
#include "rig/cluster.h"
#include "rig/traffic.h"

TestSuite(restarts, .fini = cluster_end);

static const char hall[] = "environments: {hall: {imbue: {ticker: {}}}}\n"
                           "entities: {clock: {in: hall}, gone: {in: hall}}\n";

static void stop_politely(void)
{
    TEST_LOKA_OK("down");
}

static void kill_everything(void)
{
    LOKA_ARRAY(int) pids = { 0 };
    loka_value_t status = test_cluster_status();
    for (const char *const *key = TEST_WORDS("supervisor", "redis", "nodes", "naming", "bridges");
         *key; key++) {
        loka_value_t entry = loka_value_get(status, *key);
        loka_value_t members = entry.type == LOKA_LIST ? entry : loka_list(&entry, 1);
        LOKA_EACH (member, members)
            LOKA_PUSH(pids, (int)loka_value_get(*member, "pid").integer);
    }
    LOKA_EACH (pid, pids) {
        cr_assert(gt(int, *pid, 1));
        kill(*pid, SIGKILL);
    }
    LOKA_EACH (pid, pids)
        TEST_WAIT_UNTIL(!test_is_running(*pid));
    free(pids.items);
}

static void assert_world_outlives(void (*stop)(void))
{
    test_cluster_up(world_with(hall, TEST_WORDS("ticker")), 2);
    ask("clock", "attach", "[\"counter\", {\"value\": 5}]");
    ask("clock", "loka.set", "[\"ticker.rings\", 7]");
    ask("clock", "arm", "[3600]");
    ask("gone", "destroy", "[]");
    create("made", "\"in\": \"hall\", \"components\": {\"counter\": {\"value\": 9}}");
    create("visitor", "\"in\": \"hall\", \"transient\": true");
    TEST_WAIT_UNTIL(get("clock", "ticker.ticks").integer > 0);
    ask("clock", "loka.set", "[\"ticker.ticks\", 1000000]");
    ask("made", "arm", "[2]");

    stop();
    test_cluster_up(NULL, 3);

    cr_assert_str_eq(TEST_LOKA_OK("ls", "hall"), "clock\nmade");
    cr_assert(eq(i64, get("clock", "counter.value").integer, 5));
    cr_assert(eq(i64, get("made", "counter.value").integer, 9));
    cr_assert(eq(i64, get("clock", "ticker.rings").integer, 7));
    cr_assert(ask("clock", "is_armed", "[]").boolean);
    int64_t ticks = get("clock", "ticker.ticks").integer;
    cr_assert(ge(i64, ticks, 1000000));
    TEST_WAIT_UNTIL(get("clock", "ticker.ticks").integer > ticks);
    TEST_WAIT_UNTIL(get("made", "ticker.rings").integer == 1);
    cr_assert(eq(int, try_to("visitor", "loka.where", "[]"), LOKA_NO_ENTITY));
    create("visitor", "\"transient\": true");
}

Test(restarts, down_and_up_bring_back_all_that_is_stored_and_nothing_transient)
{
    assert_world_outlives(stop_politely);
}

Test(restarts, killing_every_process_loses_nothing_that_is_stored)
{
    assert_world_outlives(kill_everything);
}

static void assert_traffic_outlives(void (*stop)(void))
{
    test_cluster_up(world_with("{}", TEST_WORDS(TRAFFIC_COMPONENTS)), 2);
    traffic_start(2, 4, 4);
    stop();
    test_cluster_up(NULL, 2);
    traffic_await_answers();
    traffic_check();
}

Test(restarts, calls_under_way_at_down_run_at_most_once_and_in_order)
{
    assert_traffic_outlives(stop_politely);
}

Test(restarts, calls_under_way_when_every_process_is_killed_run_at_most_once_and_in_order)
{
    assert_traffic_outlives(kill_everything);
}

Test(restarts, a_live_attribute_is_stored_though_nobody_asks_for_it)
{
    test_cluster_up(world_with(hall, TEST_WORDS("ticker")), 1);
    ask("gone", "destroy", "[]");
    int64_t ticks = get("clock", "ticker.ticks").integer;
    /* Each tick is a turn, and there are fifty a second. */
    int64_t turns = cluster_total("turns");
    TEST_WAIT_UNTIL(cluster_total("turns") > turns + 150);
    kill_everything();
    test_cluster_up(NULL, 1);

    /* Less whatever it has ticked since the start. */
    int64_t latest = get("clock", "ticker.ticks").integer, commits = cluster_total("commits");
    TEST_WAIT_UNTIL(cluster_total("commits") > commits);
    cr_assert(gt(i64, latest - cluster_total("turns"), ticks + 50));
}

/* Its wall clock is off by what the file says, and its steady clock is left alone. */
static void launch_with_clock(service_t *node, const char *offset_file)
{
    cr_assert(strstr(LOKA_FAKETIME, "NOTFOUND") == NULL, "libfaketime is not installed");
    setenv("LD_PRELOAD", LOKA_FAKETIME, true);
    setenv("FAKETIME_TIMESTAMP_FILE", offset_file, true);
    setenv("FAKETIME_CACHE_DURATION", "1", true);
    setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1", true);
    setenv("FAKETIME_FORCE_MONOTONIC_FIX", "0", true);
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", true);
    service_launch(node);
    unsetenv("LD_PRELOAD");
}

Test(restarts, timers_go_on_when_the_clock_is_set_back_before_a_start_or_after_it)
{
    const int64_t day_s = 86400;
    cluster_start(1, 1);
    TEST_LOKA_OK("apply", world_with(hall, TEST_WORDS("ticker")));
    int64_t today = ask("clock", "now", "[]").integer;
    ask("clock", "arm", "[2]");
    service_reap(&cluster.nodes[0], SIGKILL);

    const char *offset = test_write(test_format("%s/offset", test_folder()), "-1d");
    launch_with_clock(&cluster.nodes[0], offset);
    cluster_await(1);
    cr_assert(lt(i64, insist("clock", "now", "[]").integer, today - day_s / 2));
    TEST_WAIT_UNTIL(get("clock", "ticker.rings").integer == 1);

    ask("clock", "arm", "[3]");
    test_write(offset, "-9d");
    TEST_WAIT_UNTIL(ask("clock", "now", "[]").integer < today - 8 * day_s);
    int64_t ticks = get("clock", "ticker.ticks").integer;
    TEST_WAIT_UNTIL(get("clock", "ticker.ticks").integer > ticks);
    TEST_WAIT_UNTIL(get("clock", "ticker.rings").integer == 2);
}
