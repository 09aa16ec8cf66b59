/* Lua entities that call each other on one node: scripts/caller.lua and scripts/counter.lua. */
#include "counters.h"
#include "work.h"

#include <stdio.h>

extern const char bench_caller_lua[], bench_counter_lua[];

static void define(loka_client_t *client, const char *name, const char *source)
{
    loka_value_t entry =
        LOKA_MAP_OF({ "hash", loka_text(name) }, { "code", loka_bytes(source, strlen(source)) });
    loka_value_t row = LOKA_LIST_OF(loka_text("component"), loka_text(name), entry);
    loka_value_t result = cluster_ask(client, "/naming", "define", LOKA_LIST_OF(LOKA_LIST_OF(row)));
    loka_value_free(&result);
}

static void add_up(void *total, loka_value_t result, const loka_error_t *error)
{
    if (error)
        bench_fail("a call ended as %s: %s", loka_status_name(error->status), error->message);
    if (total)
        *(int64_t *)total += loka_value_int(result, 0);
}

static counters_t create(loka_client_t *client, const char *stem, const char *component,
                         size_t count)
{
    counters_t made = { client, count, loka_heap_zeroed(count * sizeof *made.names) };
    for (size_t i = 0; i < count; i++) {
        snprintf(made.names[i], sizeof *made.names, "%s-%zu", stem, i);
        loka_client_create(
            client,
            LOKA_MAP_OF({ "name", loka_text(made.names[i]) }, { "transient", loka_bool(true) },
                        { "components", LOKA_MAP_OF({ component, loka_map(NULL, 0) }) }),
            add_up, NULL);
    }
    loka_client_finish(client);
    return made;
}

static int64_t tell_all(const counters_t *callers, const char *method)
{
    int64_t total = 0;
    for (size_t i = 0; i < callers->count; i++)
        loka_client_call(callers->client, callers->names[i], method,
                         LOKA_LIST_OF(loka_int((int64_t)i)), add_up, &total);
    loka_client_finish(callers->client);
    return total;
}

/* Returns the calls that were answered. */
static int64_t keep_busy(const counters_t *callers, double seconds)
{
    tell_all(callers, "start");
    bench_pause(seconds);
    return tell_all(callers, "stop");
}

bench_sample_t measure_lua(long unused)
{
    (void)unused;
    cluster_t cluster = cluster_start(1);
    define(cluster.client, "lua-counter", bench_counter_lua);
    define(cluster.client, "lua-caller", bench_caller_lua);
    counters_t counters = create(cluster.client, "counter", "lua-counter", COUNTERS);
    counters_t callers = create(cluster.client, "caller", "lua-caller", IN_FLIGHT);
    int64_t warm_up = keep_busy(&callers, WARM_UP_MS * 1e-3);

    bench_stopwatch_t stopwatch = bench_stopwatch();
    int64_t calls = keep_busy(&callers, (double)bench_settings.seconds);
    bench_sample_t sample = bench_rate(stopwatch, (uint64_t)calls);

    counters_check(&counters, warm_up + calls);
    free(counters.names);
    free(callers.names);
    loka_client_destroy(&cluster.client);
    return sample;
}
