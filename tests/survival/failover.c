/* Leases and epochs: who is declared dead, and what is left of them. */
#include "rig/cluster.h"
#include "rig/traffic.h"

TestSuite(failover, .fini = cluster_end);

enum { COUNTERS = 500 };

/* Each key that mentions the node: in its name, as a field, or by its slot. */
static const char *traces_of(const char *id, const char *slot)
{
    static const char script[] =
        "local traces = {}\n"
        "for _, key in ipairs(redis.call('KEYS', '*')) do\n"
        "  local type = redis.call('TYPE', key).ok\n"
        "  local is_of_entities = key:find('^loka:server:') or key:find('^loka:transient:')\n"
        "  if not is_of_entities and (key:find(':' .. ARGV[1] .. '$')\n"
        "     or type == 'hash' and redis.call('HEXISTS', key, ARGV[1]) == 1\n"
        "     or type == 'string' and redis.call('GET', key):find(ARGV[2], 1, true)) then\n"
        "    traces[#traces + 1] = key\n"
        "  end\n"
        "end\n"
        "return traces";
    return REDIS("EVAL", script, "0", strchr(id, '-') + 1, slot);
}

Test(failover, every_name_resolves_after_a_death_and_nothing_of_the_node_stays_in_redis)
{
    cluster_start(1, 2);
    service_t *victim = &cluster.nodes[0];
    const char *id = service_id(victim);
    create_counters(client(), COUNTERS);
    create("visitor", test_format("\"transient\": true, \"node\": \"%s\"", id));
    assert_counters_untouched(COUNTERS);
    TEST_CONTAINS(traces_of(id, victim->slot), "loka:leases");

    service_reap(victim, SIGKILL);
    service_launch(&cluster.nodes[2]);
    cluster_await(2);

    assert_counters_untouched(COUNTERS);
    cr_assert_str_eq(traces_of(id, victim->slot), "");
    cr_assert_str_eq(REDIS("KEYS", "loka:transient:*"), "");
    cr_assert_str_eq(REDIS("HLEN", "loka:names"), test_format("%d", COUNTERS));
    create("visitor", "\"transient\": true");
}

static void assert_outage_kills_nobody(int signal)
{
    cluster_start(2, 2);
    TEST_LOKA_OK("apply", world_with("{}", TEST_WORDS(TRAFFIC_COMPONENTS)));
    create("clicks", "\"components\": {\"counter\": {}}");
    create("visitor", "\"transient\": true, \"components\": {\"counter\": {}}");
    const char *ids[] = { service_id(&cluster.nodes[0]), service_id(&cluster.nodes[1]) };
    traffic_start(2, 2, TEST_PATIENCE_S);
    ask("clicks", "add", "[1]");
    ask("visitor", "add", "[1]");

    service_signal(&cluster.redis, signal);
    /* Two leases, which is also longer than a reply from Redis is waited for. */
    loka_client_set_timeout(client(), 6);
    cr_assert(eq(int, try_to("clicks", "add", "[0]"), LOKA_UNKNOWN));
    loka_client_set_timeout(client(), TEST_PATIENCE_S);
    cr_assert(eq(i64, ask("visitor", "add", "[1]").integer, 2));
    if (signal == SIGSTOP) {
        service_signal(&cluster.redis, SIGCONT);
    } else {
        service_reap(&cluster.redis, 0);
        service_launch(&cluster.redis);
    }

    traffic_check_unbroken();
    for (int i = 0; i < 2; i++)
        cr_assert_str_eq(service_id(&cluster.nodes[i]), ids[i]);
}

Test(failover, a_redis_that_is_paused_for_longer_than_a_lease_kills_nobody)
{
    assert_outage_kills_nobody(SIGSTOP);
}

Test(failover, a_redis_that_is_dead_for_longer_than_a_lease_kills_nobody)
{
    assert_outage_kills_nobody(SIGKILL);
}

Test(failover, a_node_that_was_paused_past_its_lease_neither_commits_nor_answers_but_exits)
{
    cluster_start(1, 2);
    create("clicks", "\"components\": {\"counter\": {\"value\": 5}}");
    service_t *paused = node_of("clicks");
    /* This caller does not poll meanwhile, so it still believes in the paused node. */
    loka_client_t *behind = loka_client_new(&(loka_client_options_t){ 0 }, NULL);
    loka_value_t nothing = LOKA_LIST_OF(loka_int(0));
    cr_assert(eq(int, loka_client_ask(behind, "clicks", "add", nothing, NULL, NULL), LOKA_OK));

    service_signal(paused, SIGSTOP);
    outcomes_t outcomes = { 0 };
    loka_client_call(behind, "clicks", "add", nothing, count_outcome, &outcomes);
    loka_client_call(behind, "clicks", "add", LOKA_LIST_OF(loka_int(100)), count_outcome,
                     &outcomes);
    loka_client_poll(behind, 0);
    TEST_WAIT_UNTIL(service_status(paused).type == LOKA_VOID);
    cr_assert(eq(i64, ask("clicks", "add", "[1]").integer, 6));

    test_result_t end = service_reap(paused, SIGCONT);
    cr_assert(eq(int, end.status, 1));
    TEST_CONTAINS(end.err, "has been declared dead");
    loka_client_finish(behind);
    loka_client_destroy(&behind);
    cr_assert(outcomes.answered == 0 && outcomes.first_error.status == LOKA_UNKNOWN);

    service_reap(node_of("clicks"), SIGKILL);
    service_launch(paused);
    cr_assert(eq(i64, get("clicks", "counter.value").integer, 6));
}
