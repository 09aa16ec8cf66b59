/* One bad component takes down one node, once. */
#include "host/watchdog.h"
#include "rig/cluster.h"

TestSuite(quarantine, .fini = cluster_end);

enum { COUNTERS = 100 };

static const char *start(void)
{
    const char *world = world_with("environments: {court: {enforce: {faulty: {only: [add]}}}}\n"
                                   "entities:\n"
                                   "  culprit: {components: {faulty: , counter: }}\n"
                                   "  subject: {in: court, components: {counter: }}\n",
                                   TEST_WORDS("faulty"));
    cluster_start(1, 2);
    TEST_LOKA_OK("apply", world);
    create_counters(client(), COUNTERS);
    return world;
}

/* The node is replaced at once, as a supervisor would. */
static void bring_down_node(const char *method, const char *arguments)
{
    service_t *node = node_of("culprit");
    pending_t call;
    begin(&call, "culprit", method, arguments);
    cr_assert(eq(int, service_reap(node, 0).status, LOKA_EXIT_BLAMED));
    service_launch(node);
    await(&call);
    cluster_await(2);
}

static void assert_contained(const char *fault, const char *cause)
{
    start();
    bring_down_node("plant", test_format("[\"%s\"]", fault));

    loka_value_t suspended = loka_value_get(test_cluster_status(), "suspended");
    cr_assert(eq(u32, suspended.count, 1));
    cr_assert_str_eq(loka_value_get(suspended.items[0], "component").text, "faulty");
    cr_assert_str_eq(loka_value_get(suspended.items[0], "method").text, fault);
    cr_assert_str_eq(loka_value_get(suspended.items[0], "entity").text, "culprit");
    TEST_CONTAINS(loka_value_get(suspended.items[0], "cause").text, cause);

    /* Each node in turn gets the entity, and has a second to run its overdue timer or its job. */
    for (int i = 0; i < 2; i++) {
        migrate("culprit", service_id(&cluster.nodes[i]));
        int64_t commits = cluster_total("commits");
        TEST_WAIT_UNTIL(cluster_total("commits") > commits + 8);
        cr_assert(eq(int, try_to("culprit", "ping", "[]"), LOKA_SUSPENDED));
    }
    assert_counters_untouched(COUNTERS);
    for (int i = 0; i < 2; i++)
        cr_assert(test_is_running(cluster.nodes[i].process.pid));
}

Test(quarantine, a_null_dereference_is_named_and_does_not_spread)
{
    assert_contained("crash", "SIGSEGV");
}

Test(quarantine, an_endless_loop_is_named_and_does_not_spread)
{
    assert_contained("hang", "hung");
}

Test(quarantine, a_crashing_job_is_named_and_does_not_spread)
{
    assert_contained("botch", "SIGSEGV");
}

Test(quarantine, a_suspended_enforced_method_fails_the_call_until_it_is_resumed)
{
    start();
    cr_assert(eq(int, try_to("subject", "add", "[1]"), LOKA_REFUSED));
    bring_down_node("crash", "[]");
    cr_assert(eq(i64, get("subject", "counter.value").integer, 0));
    cr_assert(eq(int, try_to("subject", "add", "[1]"), LOKA_SUSPENDED));
    TEST_LOKA_OK("resume", "faulty");
    cr_assert(eq(int, try_to("subject", "add", "[1]"), LOKA_REFUSED));
    cr_assert(eq(i64, get("subject", "counter.value").integer, 0));
}

Test(quarantine, new_code_lifts_a_suspension_and_the_same_code_does_not)
{
    const char *world = start(), *path = test_format("%s/components/faulty.c", world);
    bring_down_node("crash", "[]");
    where("culprit");
    TEST_LOKA_OK("apply", world);
    cr_assert(eq(int, try_to("culprit", "ping", "[]"), LOKA_SUSPENDED));

    test_write(path, test_format("#define MENDED\n%s", test_read(path)));
    TEST_LOKA_OK("apply", world);
    cr_assert(eq(i64, ask("culprit", "crash", "[]").integer, 1));
    cr_assert(eq(u32, loka_value_get(test_cluster_status(), "suspended").count, 0));
}

Test(quarantine, sound_turns_that_together_outlast_a_lease_kill_no_node)
{
    const char *world =
        world_with("entities: {ox: {components: {burden: }}}\n", TEST_WORDS("burden"));
    cluster_start(1, 2);
    TEST_LOKA_OK("apply", world);
    const char *home = where("ox");

    /* Its own calls to itself all run in one round of the loop, and take 5 s. */
    ask("ox", "overwork", "[500]");
    ask("ox", "toil", "[]");
    cr_assert_str_eq(where("ox"), home);
}
