/* A link goes silent without closing, and then returns. */
#include "network.h"
#include "rig/traffic.h"

static void start(void)
{
    network_build(1, 2);
    cluster_start(1, 2);
    TEST_LOKA_OK("apply", world_with("{}", TEST_WORDS(TRAFFIC_COMPONENTS)));
}

TestSuite(cables, .init = start, .fini = cluster_end);

Test(cables, traffic_resumes_with_no_call_lost_when_a_pulled_cable_returns)
{
    service_t *near = &cluster.nodes[0], *far = &cluster.nodes[1];
    traffic_start(1, 1, TEST_PATIENCE_S);
    migrate("sender-1", service_id(near));
    migrate("tally-0", service_id(far));
    migrate("tally-1", service_id(far));
    traffic_await_answers();

    network_cut(far, test_format("{ %s, %s }", network_client, near->address));
    /* Long enough for the links to be given up and dialled again. */
    loka_client_set_timeout(client(), 5);
    cr_assert(eq(int, try_to("tally-0", "loka.where", "[]"), LOKA_UNKNOWN));
    network_mend(far);
    loka_client_set_timeout(client(), TEST_PATIENCE_S);

    traffic_check_unbroken();
    cr_assert(node_of("tally-0") == far);
}

Test(cables, a_node_that_is_cut_off_from_redis_answers_nobody_and_exits_when_it_is_back)
{
    create("clicks", "\"components\": {\"counter\": {\"value\": 5}}");
    service_t *node = node_of("clicks");
    network_cut(node, cluster.redis.address);
    cr_assert(eq(int, try_to("clicks", "add", "[1]"), LOKA_UNKNOWN));
    cr_assert(eq(i64, ask("clicks", "add", "[10]").integer, 15));

    network_mend(node);
    TEST_CONTAINS(service_reap(node, 0).err, "has been declared dead");
    cr_assert(eq(i64, get("clicks", "counter.value").integer, 15));
}
