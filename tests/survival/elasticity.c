/* Nodes and naming instances come and go. */
#include "rig/cluster.h"
#include "rig/traffic.h"

TestSuite(elasticity, .fini = cluster_end);

enum { COUNTERS = 1000 };

Test(elasticity, a_new_node_takes_its_share_and_nothing_else_moves)
{
    static const char *homes[COUNTERS];
    cluster_start(1, 3);
    create_counters(client(), COUNTERS);
    for (int i = 0; i < COUNTERS; i++)
        homes[i] = where(test_format("c%d", i));

    service_launch(&cluster.nodes[3]);
    cluster_await(4);
    const char *newcomer = service_id(&cluster.nodes[3]);
    int moved = 0;
    for (int i = 0; i < COUNTERS; i++) {
        const char *home = where(test_format("c%d", i));
        moved += !strcmp(home, newcomer);
        cr_assert(strcmp(home, homes[i]) == 0 || strcmp(home, newcomer) == 0);
    }
    cr_assert(moved > COUNTERS / 5 && moved < COUNTERS / 3, "%d moved", moved);
    assert_counters_untouched(COUNTERS);
}

Test(elasticity, drain_and_sigterm_empty_a_node_unseen_by_callers)
{
    cluster_start(1, 3);
    TEST_LOKA_OK("apply", world_with("{}", TEST_WORDS(TRAFFIC_COMPONENTS)));
    create("visitor", "\"transient\": true, \"components\": {\"counter\": {\"value\": 5}}");
    migrate("visitor", service_id(&cluster.nodes[0]));
    traffic_start(4, 4, TEST_PATIENCE_S);
    for (int round = 0; round < 6; round++) {
        service_t *node = &cluster.nodes[round % 3];
        if (round % 2)
            TEST_LOKA_OK("drain", service_id(node));
        cr_assert(eq(int, service_reap(node, round % 2 ? 0 : SIGTERM).status, 0));
        traffic_await_answers();
        service_launch(node);
        cluster_await(3);
    }
    traffic_check_unbroken();
    cr_assert(eq(i64, get("visitor", "counter.value").integer, 5));
}

Test(elasticity, nodes_that_come_or_go_all_at_once_are_unseen_by_callers)
{
    cluster_start(1, 1);
    TEST_LOKA_OK("apply", world_with("{}", TEST_WORDS(TRAFFIC_COMPONENTS)));
    traffic_start(4, 8, TEST_PATIENCE_S);
    /* Each round's survivor is one that has just come. */
    for (int round = 0; round < NODES_MAX; round++) {
        for (int i = 1; i < NODES_MAX; i++)
            service_launch(&cluster.nodes[(round + i) % NODES_MAX]);
        cluster_await(NODES_MAX);
        for (int i = 2; i <= NODES_MAX; i++)
            service_signal(&cluster.nodes[(round + i) % NODES_MAX], SIGTERM);
        for (int i = 2; i <= NODES_MAX; i++)
            cr_assert(eq(int, service_reap(&cluster.nodes[(round + i) % NODES_MAX], 0).status, 0));
    }
    traffic_check_unbroken();
}

Test(elasticity, names_resolve_while_naming_instances_come_and_go)
{
    cluster_start(3, 2);
    create_counters(client(), COUNTERS);
    for (int round = 0; round < 6; round++) {
        service_t *naming = &cluster.naming[round % 3];
        service_signal(naming, round < 3 ? SIGTERM : SIGKILL);
        client_close();
        assert_counters_untouched(COUNTERS);
        cr_assert(eq(int, service_reap(naming, 0).status, round < 3 ? 0 : 128 + SIGKILL));
        service_launch(naming);
        service_id(naming);
    }
}

Test(elasticity, a_naming_instance_that_no_cluster_file_lists_takes_over)
{
    cluster_start(1, 1);
    create_counters(client(), COUNTERS);
    service_launch(&cluster.naming[1]);
    service_id(&cluster.naming[1]);
    cr_assert(eq(int, service_reap(&cluster.naming[0], SIGTERM).status, 0));
    assert_counters_untouched(COUNTERS);
}

Test(elasticity, warm_calls_go_on_with_all_of_naming_down)
{
    cluster_start(2, 2);
    TEST_LOKA_OK("apply", world_with("{}", TEST_WORDS(TRAFFIC_COMPONENTS)));
    create("cold", "\"components\": {\"counter\": {}}");
    traffic_start(2, 2, TEST_PATIENCE_S);
    for (int i = 0; i < 2; i++)
        service_reap(&cluster.naming[i], SIGKILL);

    loka_client_set_timeout(client(), 4);
    cr_assert(eq(int, try_to("cold", "add", "[1]"), LOKA_UNAVAILABLE));
    loka_client_set_timeout(client(), TEST_PATIENCE_S);
    traffic_await_answers();

    service_launch(&cluster.naming[1]);
    cr_assert(eq(i64, ask("cold", "add", "[2]").integer, 2));
    traffic_check_unbroken();
}

static double load_of(const service_t *node)
{
    return loka_value_number(loka_value_get(service_status(node), "load"), 0);
}

Test(elasticity, the_balancer_moves_load_off_a_hot_node_and_then_holds_still)
{
    enum { TOILERS = 9, TURNS_A_SECOND = 10 * TOILERS };
    cluster_start(1, 2);
    TEST_LOKA_OK("apply", world_with("{}", TEST_WORDS("burden")));
    const char *hot = service_id(&cluster.nodes[0]);
    for (int i = 0; i < TOILERS; i++)
        create(test_format("b%d", i),
               test_format("\"node\": \"%s\", \"components\": {\"burden\": {}}", hot));
    int64_t migrations = cluster_total("migrations");
    for (int i = 0; i < TOILERS; i++)
        ask(test_format("b%d", i), "start", "[]");

    TEST_WAIT_UNTIL(load_of(&cluster.nodes[1]) > 0.25 && load_of(&cluster.nodes[0]) < 0.7);
    int64_t moved = cluster_total("migrations") - migrations, turns = cluster_total("turns");
    cr_assert(moved >= 3 && moved <= 5, "%ld moved", moved);
    /* Longer than the balancer rests and then watches. */
    TEST_WAIT_UNTIL(cluster_total("turns") > turns + 14 * TURNS_A_SECOND);
    cr_assert(eq(i64, cluster_total("migrations") - migrations, moved));
}
