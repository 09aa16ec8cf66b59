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

Test(cables, calls_left_on_a_dead_nodes_cable_do_not_run_after_those_from_the_senders_new_home)
{
    service_t *lost = &cluster.nodes[0], *kept = &cluster.nodes[1];
    traffic_start(0, 1, 2);
    migrate("sender-0", service_id(lost));
    migrate("tally-0", service_id(kept));
    traffic_await_answers();

    /* First it can still store the calls that it makes, and then not. */
    network_cut(lost, kept->address);
    int64_t sent = get("sender-0", "sender.sent").integer;
    TEST_WAIT_UNTIL(get("sender-0", "sender.sent").integer > sent);
    network_cut(lost, network_everyone);
    TEST_WAIT_UNTIL(service_status(lost).type == LOKA_VOID);
    traffic_await_answers();

    /* It has not learned of its death, and gets through to the tally's node again. */
    network_cut(lost, cluster.redis.address);
    TEST_WAIT_UNTIL(strstr(test_read(kept->process.err_path), "its late calls are refused"));
    traffic_check();
}
