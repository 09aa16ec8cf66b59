/* One entity moves, while it is called, calls others, or loses a node. */
#include "rig/cluster.h"
#include "rig/traffic.h"

TestSuite(migration, .fini = cluster_end);

static void start(int nodes, const char *const *components)
{
    cluster_start(1, nodes);
    TEST_LOKA_OK("apply", world_with("{}", components));
}

Test(migration, numbered_calls_each_run_once_and_in_order_while_both_ends_move)
{
    start(3, TEST_WORDS(TRAFFIC_COMPONENTS));
    traffic_start(1, 1, TEST_PATIENCE_S);
    const char *const *names = TEST_WORDS("tally-0", "tally-1", "sender-1");
    for (int round = 0; round < 60; round++) {
        pending_t moves[3];
        for (int i = 0; i < 3; i++) {
            /* Each at its own pace, so that sender and tally meet and part. */
            const char *to = service_id(&cluster.nodes[round / (i + 1) % 3]);
            begin(&moves[i], names[i], "loka.migrate", test_format("[\"%s\"]", to));
        }
        for (int i = 0; i < 3; i++) {
            await(&moves[i]);
            cr_assert(eq(int, moves[i].status, LOKA_OK));
            cr_assert(node_of(names[i]) == &cluster.nodes[round / (i + 1) % 3]);
        }
    }
    traffic_check_unbroken();
}

static void tour(const char *name)
{
    for (int i = 0; i < 3; i++)
        migrate(name, service_id(&cluster.nodes[i]));
}

Test(migration, a_waiting_caller_an_open_call_and_a_job_all_end_once_after_moves)
{
    start(3, TEST_WORDS("clerk"));
    create("clerk", "\"components\": {\"clerk\": {}}");
    create("expert", "\"components\": {\"clerk\": {}}");
    const char *go_ahead = test_format("%s/go", test_folder());
    pending_t held;
    begin(&held, "clerk", "hold", "[]");
    ask("clerk", "consult", "[\"expert\"]");
    ask("clerk", "work", test_format("[\"%s\"]", go_ahead));
    TEST_WAIT_UNTIL(get("expert", "clerk.ticket").integer);

    tour("clerk");
    tour("expert");
    migrate("clerk", service_id(&cluster.nodes[1]));
    cr_assert(not(held.is_over));

    ask("clerk", "release", "[42]");
    await(&held);
    cr_assert(held.status == LOKA_OK && held.result == 42);
    ask("expert", "release", "[7]");
    test_write(go_ahead, "");
    TEST_WAIT_UNTIL(get("clerk", "clerk.heard").integer && get("clerk", "clerk.jobs_done").integer);
    tour("clerk");
    cr_assert(eq(i64, get("clerk", "clerk.heard").integer, 7));
    cr_assert(eq(i64, get("clerk", "clerk.jobs_done").integer, 1));
}

Test(migration, small_and_large_calls_keep_their_order_over_a_link_that_is_still_connecting)
{
    enum { CALLS = 400 };
    static const char padding[1 << 20];
    start(1, TEST_WORDS("tally"));
    create("tally", "\"components\": {\"tally\": {}}");
    client_close();

    service_signal(&cluster.nodes[0], SIGSTOP);
    outcomes_t outcomes = { 0 };
    for (int i = 0; i < CALLS; i++) {
        size_t size = i % 20 ? (size_t)i % 3 * 100 : sizeof padding;
        loka_client_call(client(), "tally", "note",
                         LOKA_LIST_OF(loka_int(i), loka_bytes(padding, size)), count_outcome,
                         &outcomes);
        loka_client_poll(client(), 0);
        if (i == CALLS / 2) {
            ask("/naming", "status", "[]");
            service_signal(&cluster.nodes[0], SIGCONT);
        }
    }
    finish_without_error(client(), &outcomes);
    cr_assert(loka_value_equal(get("tally", "tally.runs"),
                               LOKA_LIST_OF(loka_int(0), loka_int(CALLS - 1))));
}

typedef enum { BEFORE_THE_CALL, BEFORE_THE_COMMIT, BEFORE_THE_ARRIVAL, STEPS } step_t;

static void interrupt_move(step_t step, bool strikes_source, int signal)
{
    service_t *source = node_of("tally-0"), *target = &cluster.nodes[source == cluster.nodes];
    service_t *victim = strikes_source ? source : target;
    const char *arguments = test_format("[\"%s\"]", service_id(target));
    /* Whichever is paused holds the move at that step. */
    const service_t *brake = step == BEFORE_THE_CALL     ? source
                             : step == BEFORE_THE_COMMIT ? &cluster.redis
                                                         : target;
    service_signal(brake, SIGSTOP);
    pending_t move;
    begin(&move, "tally-0", "loka.migrate", arguments);
    if (step == BEFORE_THE_ARRIVAL)
        await(&move);
    service_signal(victim, signal);
    if (brake != victim)
        service_signal(brake, SIGCONT);

    TEST_WAIT_UNTIL(service_status(victim).type == LOKA_VOID);
    traffic_await_answers();
    if (signal == SIGSTOP)
        cr_assert(eq(int, service_reap(victim, SIGCONT).status, 1));
    else
        service_reap(victim, 0);
    await(&move);
    service_launch(victim);
    cluster_await(2);
}

static void interrupt_moves(bool strikes_source, int signal)
{
    start(2, TEST_WORDS(TRAFFIC_COMPONENTS));
    traffic_start(1, 0, 10);
    for (step_t step = 0; step < STEPS; step++) {
        interrupt_move(step, strikes_source, signal);
        traffic_await_answers();
        TEST_WAIT_UNTIL(cluster_total("entities") == 1);
    }
    traffic_check();
}

Test(migration, one_copy_lives_when_the_source_is_killed_at_any_step)
{
    interrupt_moves(true, SIGKILL);
}

Test(migration, one_copy_lives_when_the_source_is_paused_at_any_step)
{
    interrupt_moves(true, SIGSTOP);
}

Test(migration, one_copy_lives_when_the_target_is_killed_at_any_step)
{
    interrupt_moves(false, SIGKILL);
}

Test(migration, one_copy_lives_when_the_target_is_paused_at_any_step)
{
    interrupt_moves(false, SIGSTOP);
}
