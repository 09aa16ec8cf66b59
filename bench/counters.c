#include "counters.h"
#include "work.h"

#include <inttypes.h>
#include <stdio.h>

static const double patience_s = 300;

static void require(const loka_error_t *error)
{
    if (error)
        bench_fail("a call ended as %s: %s", loka_status_name(error->status), error->message);
}

static void on_created(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)context, (void)result;
    require(error);
}

static void await_room(loka_client_t *client, size_t window)
{
    while (loka_client_in_flight(client) >= window)
        loka_client_poll(client, 1);
}

counters_t counters_create(loka_client_t *client, size_t count, bool transient, const char *node)
{
    counters_t counters = { client, count, loka_heap_zeroed(count * sizeof *counters.names) };
    for (size_t i = 0; i < count; i++) {
        snprintf(counters.names[i], sizeof *counters.names, "counter-%zu", i);
        const loka_entry_t description[] = {
            { "name", loka_text(counters.names[i]) },
            { "transient", loka_bool(transient) },
            { "components", LOKA_MAP_OF({ "counter", loka_map(NULL, 0) }) },
            { "node", loka_text(node) },
        };
        await_room(client, IN_FLIGHT);
        loka_client_create(client, loka_map(description, LOKA_COUNT(description) - !node),
                           on_created, NULL);
    }
    loka_client_finish(client);
    return counters;
}

typedef struct {
    int64_t answer;
    bool answered, may_repeat;
} visit_t;

static void on_visited(void *context, loka_value_t result, const loka_error_t *error)
{
    visit_t *visit = context;
    if (error && visit->may_repeat &&
        (error->status == LOKA_UNKNOWN || error->status == LOKA_UNAVAILABLE))
        return;
    require(error);
    visit->answered = true;
    visit->answer = loka_value_int(result, 0);
}

int64_t counters_sweep(const counters_t *counters, size_t stride, int64_t amount)
{
    visit_t *visits = loka_heap_zeroed(counters->count * sizeof *visits);
    double until_s = bench_now_s() + patience_s;
    int64_t sum = 0;
    for (bool complete = false; !complete; loka_client_finish(counters->client)) {
        if (bench_now_s() > until_s)
            bench_fail("some counters never answered");
        complete = true;
        sum = 0;
        for (size_t i = 0; i < counters->count; i += stride) {
            sum += visits[i].answer;
            if (visits[i].answered)
                continue;
            complete = false;
            visits[i].may_repeat = !amount;
            await_room(counters->client, COUNTERS);
            loka_client_call(counters->client, counters->names[i], "add",
                             LOKA_LIST_OF(loka_int(amount)), on_visited, &visits[i]);
        }
    }
    free(visits);
    return sum;
}

void counters_check(const counters_t *counters, int64_t expected)
{
    int64_t total = counters_sweep(counters, 1, 0);
    if (total != expected)
        bench_fail("Loka's counters add up to %" PRId64 ", not %" PRId64, total, expected);
}

typedef struct {
    counters_t counters;
    size_t next;
    uint64_t answered;
    bool stopping;
} load_t;

static void on_added(void *context, loka_value_t result, const loka_error_t *error);

static void add_to_next(load_t *load)
{
    const char *name = load->counters.names[load->next];
    load->next = (load->next + 1) % COUNTERS;
    loka_client_call(load->counters.client, name, "add", LOKA_LIST_OF(loka_int(1)), on_added, load);
}

static void on_added(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)result;
    load_t *load = context;
    require(error);
    load->answered++;
    if (!load->stopping)
        add_to_next(load);
}

/* Returns the calls that were answered. */
static uint64_t keep_busy(load_t *load, double seconds)
{
    uint64_t before = load->answered;
    double until_s = bench_now_s() + seconds;
    load->stopping = false;
    for (int i = 0; i < IN_FLIGHT; i++)
        add_to_next(load);
    while (bench_now_s() < until_s)
        loka_client_poll(load->counters.client, 0.1);
    load->stopping = true;
    loka_client_finish(load->counters.client);
    return load->answered - before;
}

bench_sample_t measure_loka(long storage)
{
    cluster_t cluster = cluster_start(1);
    load_t load = { counters_create(cluster.client, COUNTERS, storage == TRANSIENT, NULL) };
    counters_check(&load.counters, 0);
    keep_busy(&load, WARM_UP_MS * 1e-3);

    bench_stopwatch_t stopwatch = bench_stopwatch();
    bench_sample_t sample = bench_rate(stopwatch, keep_busy(&load, (double)bench_settings.seconds));

    counters_check(&load.counters, (int64_t)load.answered);
    free(load.counters.names);
    loka_client_destroy(&cluster.client);
    return sample;
}
