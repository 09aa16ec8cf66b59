/* The pause that one caller sees while someone else moves its entity between two nodes. */
#include "counters.h"
#include "work.h"

#include <math.h>

enum { ROUND_TRIPS = 1000, MIGRATIONS = 300, CALLS_AFTER_EACH = 5, TARGET_ROUND_TRIPS = 10 };

typedef struct {
    cluster_t cluster;
    counters_t counters;
    int64_t calls;
} scene_t;

static scene_t set_up(void)
{
    scene_t scene = { cluster_start(2) };
    scene.counters = counters_create(scene.cluster.client, 1, false, scene.cluster.node_ids[0]);
    return scene;
}

static void tear_down(scene_t *scene)
{
    counters_check(&scene->counters, scene->calls);
    free(scene->counters.names);
    loka_client_destroy(&scene->cluster.client);
}

static double time_call_ms(scene_t *scene)
{
    double started_s = bench_now_s();
    loka_value_t value = cluster_ask(scene->cluster.client, scene->counters.names[0], "add",
                                     LOKA_LIST_OF(loka_int(1)));
    double taken_s = bench_now_s() - started_s;
    if (loka_value_int(value, 0) != ++scene->calls)
        bench_fail("a call was lost or ran twice");
    return taken_s * 1000;
}

static bench_sample_t measure_round_trip(long percentile)
{
    scene_t scene = set_up();
    double times_ms[ROUND_TRIPS];
    for (int i = 0; i < ROUND_TRIPS; i++)
        times_ms[i] = time_call_ms(&scene);
    tear_down(&scene);
    return (bench_sample_t){ bench_quantile(times_ms, ROUND_TRIPS, (double)percentile / 100) };
}

static void on_migrated(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)context, (void)result;
    if (error)
        bench_fail("loka.migrate: %s", error->message);
}

/* The longest call from the request until a few calls after its answer. */
static double time_pause_ms(scene_t *scene, loka_client_t *mover, const char *node)
{
    const char *name = scene->counters.names[0];
    double longest_ms = 0;
    loka_client_call(mover, name, "loka.migrate", LOKA_LIST_OF(loka_text(node)), on_migrated, NULL);
    for (int after = 0; after < CALLS_AFTER_EACH; after += !loka_client_in_flight(mover)) {
        loka_client_poll(mover, 0);
        longest_ms = fmax(longest_ms, time_call_ms(scene));
    }
    loka_value_t where = cluster_ask(mover, name, "loka.where", loka_void());
    if (!loka_value_equal(where, loka_text(node)))
        bench_fail("the entity did not move");
    loka_value_free(&where);
    return longest_ms;
}

static bench_sample_t measure_pause(long percentile)
{
    scene_t scene = set_up();
    loka_client_t *mover = cluster_connect();
    double pauses_ms[MIGRATIONS];
    time_call_ms(&scene);
    for (int i = 0; i < MIGRATIONS; i++) {
        pauses_ms[i] = time_pause_ms(&scene, mover, scene.cluster.node_ids[(i + 1) % 2]);
        bench_pause(0);
    }
    loka_client_destroy(&mover);
    tear_down(&scene);
    return (bench_sample_t){ bench_quantile(pauses_ms, MIGRATIONS, (double)percentile / 100) };
}

void bench_migration(void)
{
    bench_contender_t rows[] = {
        { "pause, p99", measure_pause, 99 },
        { "pause, median", measure_pause, 50 },
        { "stored round trip, p99", measure_round_trip, 99 },
        { "stored round trip, median", measure_round_trip, 50 },
    };
    bench_compete(rows, LOKA_COUNT(rows));
    bench_report((bench_report_t){ "migration", "milliseconds", rows, LOKA_COUNT(rows),
                                   TARGET_ROUND_TRIPS * rows[3].median / rows[0].median,
                                   "the target, a p99 pause of 10 median round trips" });
}
