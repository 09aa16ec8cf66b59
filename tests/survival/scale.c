/* Many entities at once. */
#include "rig/cluster.h"

#include <stdio.h>

TestSuite(scale, .fini = cluster_end);

#ifdef __SANITIZE_ADDRESS__
enum { COUNTERS = 10000 };
#else
enum { COUNTERS = 100000 };
#endif

enum { IN_FLIGHT = 2000 };

static struct {
    int64_t sent[COUNTERS], answered[COUNTERS];
    size_t next, misplaced;
    outcomes_t outcomes;
} load;

/* A counter starts at its own number, so each answer shows that all before it ran exactly once. */
static void on_added(void *context, loka_value_t result, const loka_error_t *error)
{
    int64_t *answered = context;
    count_outcome(&load.outcomes, result, error);
    load.misplaced += !error && result.integer != (answered - load.answered) + ++*answered;
}

static void keep_up_load(void)
{
    while (loka_client_in_flight(client()) < IN_FLIGHT) {
        /* In threes, so that order is at stake. */
        size_t index = load.next++ / 3 % COUNTERS;
        char name[16];
        snprintf(name, sizeof name, "c%zu", index);
        load.sent[index]++;
        loka_client_call(client(), name, "add", LOKA_LIST_OF(loka_int(1)), on_added,
                         &load.answered[index]);
    }
    loka_client_poll(client(), 0.1);
}

static void scale_under_load(int nodes)
{
    size_t answered = load.outcomes.answered;
    test_process_t scale =
        test_start(TEST_WORDS(test_program("loka"), "scale", test_format("%d", nodes)), NULL);
    while (test_is_running(scale.pid))
        for (double look_at_s = test_now_s() + 0.05; test_now_s() < look_at_s;)
            keep_up_load();
    test_result_t result = test_finish(scale);
    cr_assert(result.status == 0, "%s", result.err);
    cr_assert(gt(sz, load.outcomes.answered, answered));
    cr_assert(eq(u32, loka_value_get(test_cluster_status(), "nodes").count, nodes));
}

static void call_every_counter(void)
{
    for (size_t end = load.next + 3 * (size_t)COUNTERS; load.next < end;)
        keep_up_load();
}

Test(scale, from_one_node_to_four_and_back_under_load_callers_see_no_error)
{
    test_cluster_up(world_with("{}", NULL), 1);
    create_counters(client(), COUNTERS);
    call_every_counter();
    scale_under_load(4);
    call_every_counter();
    scale_under_load(1);
    call_every_counter();

    finish_without_error(client(), &load.outcomes);
    cr_assert(eq(sz, load.misplaced, 0));
    cr_assert(memcmp(load.sent, load.answered, sizeof load.sent) == 0);
    TEST_WAIT_UNTIL(cluster_total("entities") == COUNTERS);
}

Test(scale, a_builder_that_creates_everything_at_once_is_slowed_but_not_disconnected)
{
    test_cluster_up(world_with("{}", NULL), 2);
    loka_value_t grant = test_json(TEST_LOKA_OK("token", "builder", "--json"));
    loka_client_t *builder = loka_client_new(
        &(loka_client_options_t){ .token = loka_value_get(grant, "token").text,
                                  .bridge = loka_value_get(grant, "bridge").text,
                                  .bridge_key = loka_value_get(grant, "bridge_key").text,
                                  .timeout_s = TEST_PATIENCE_S },
        NULL);
    cr_assert(builder != NULL);
    create_counters(builder, COUNTERS);
    loka_client_destroy(&builder);
    assert_counters_untouched(COUNTERS);
}
