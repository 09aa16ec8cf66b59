/* Events through rings of compiled rules, in which every hop crosses between two nodes. */
#include "cluster.h"
#include "work.h"

enum { RING = 10, RELAYS = IN_FLIGHT, HOPS_A_SECOND = 500, TARGET_COST = 2 };

static const double patience_s = 300;

typedef struct {
    cluster_t cluster;
    const char *names[RELAYS];
    int64_t heard; /* By each relay, once all is quiet. */
} rings_t;

static void require(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)context, (void)result;
    if (error)
        bench_fail("a call ended as %s: %s", loka_status_name(error->status), error->message);
}

static void build_rings(rings_t *rings, bool is_transient)
{
    const char *program = LOKA_BUILD_FOLDER "/bin/loka", *world = LOKA_PEERS_FOLDER "/../relay";
    bench_await(bench_start("apply", BENCH_WORDS(program, "apply", world, "--cluster",
                                                 bench_format("%s/cluster.json", bench_folder()))),
                "Applied");
    loka_client_t *client = rings->cluster.client;
    for (size_t i = 0; i < RELAYS; i++) {
        rings->names[i] = bench_format("relay-%zu", i);
        loka_client_create(client,
                           LOKA_MAP_OF({ "name", loka_text(rings->names[i]) },
                                       { "transient", loka_bool(is_transient) },
                                       { "node", loka_text(rings->cluster.node_ids[i % 2]) },
                                       { "components", LOKA_MAP_OF({ "relay", loka_void() }) }),
                           require, NULL);
    }
    loka_client_finish(client);
    for (size_t i = 0; i < RELAYS; i++)
        loka_client_call(client, rings->names[i], "loka.connect",
                         LOKA_LIST_OF(loka_text(rings->names[i - i % RING + (i + 1) % RING]),
                                      LOKA_MAP_OF({ "Out", loka_text("In") })),
                         require, NULL);
    loka_client_finish(client);
}

static void on_count(void *total, loka_value_t result, const loka_error_t *error)
{
    require(NULL, result, error);
    *(int64_t *)total += loka_value_int(result, 0);
}

/* Of the first `count` relays. */
static bool have_all_heard(const rings_t *rings, size_t count)
{
    int64_t total = 0, expected = rings->heard * (int64_t)count;
    for (size_t i = 0; i < count; i++)
        loka_client_call(rings->cluster.client, rings->names[i], "loka.get",
                         LOKA_LIST_OF(loka_text("relay.heard")), on_count, &total);
    loka_client_finish(rings->cluster.client);
    if (total > expected)
        bench_fail("an event arrived twice");
    return total == expected;
}

/* Starts one event at each relay, and returns how many have passed between relays. */
static uint64_t circulate(rings_t *rings, int64_t hops)
{
    rings->heard += hops + 1;
    for (size_t i = 0; i < RELAYS; i++)
        loka_client_call(rings->cluster.client, rings->names[i], "loka.emit",
                         LOKA_LIST_OF(loka_text("In"), loka_int(hops + 1)), require, NULL);
    double until_s = bench_now_s() + patience_s;
    for (; !have_all_heard(rings, 1) || !have_all_heard(rings, RELAYS); bench_pause(0.005))
        if (bench_now_s() > until_s)
            bench_fail("an event was lost");
    return (uint64_t)hops * RELAYS;
}

static bench_sample_t measure_events(long storage)
{
    rings_t rings = { cluster_start(2) };
    build_rings(&rings, storage == TRANSIENT);
    circulate(&rings, HOPS_A_SECOND * WARM_UP_MS / 1000);
    bench_stopwatch_t stopwatch = bench_stopwatch();
    bench_sample_t sample =
        bench_rate(stopwatch, circulate(&rings, HOPS_A_SECOND * bench_settings.seconds));
    loka_client_destroy(&rings.cluster.client);
    return sample;
}

void bench_events(void)
{
    bench_contender_t rows[] = {
        { "events, transient", measure_events, TRANSIENT },
        { "calls, transient", measure_loka, TRANSIENT },
        { "events, stored", measure_events, STORED },
        { "calls, stored", measure_loka, STORED },
    };
    bench_compete(rows, LOKA_COUNT(rows));
    bench_report((bench_report_t){ "events", "a second", rows, LOKA_COUNT(rows),
                                   TARGET_COST * rows[0].median / rows[1].median,
                                   "the target, an event at twice the cost of a call" });
}
