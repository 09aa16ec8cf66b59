/* How soon stored entities serve again after SIGKILL: of their node, and of the whole cluster. */
#include "counters.h"
#include "work.h"

enum { SAMPLED = 1000, GROWTH = 10 };

/* The lease, and one second for 10,000 entities. */
static const double promised_failover_s = 4;

static bench_sample_t measure_failover(long entities)
{
    cluster_t cluster = cluster_start(2);
    counters_t counters =
        counters_create(cluster.client, (size_t)entities, false, cluster.node_ids[0]);
    counters_sweep(&counters, 1, 1);

    double killed_s = bench_now_s();
    bench_kill(cluster.nodes[0]);
    counters_check(&counters, entities);
    bench_sample_t sample = { bench_now_s() - killed_s };

    free(counters.names);
    loka_client_destroy(&cluster.client);
    return sample;
}

void bench_failover(void)
{
    bench_contender_t row = { "10,000 entities", measure_failover, COUNTERS };
    bench_compete(&row, 1);
    bench_report((bench_report_t){ "failover", "seconds", &row, 1, promised_failover_s / row.median,
                                   "the promise, 4 s" });
}

static bench_sample_t measure_restart(long entities)
{
    cluster_t cluster = cluster_start(2);
    counters_t counters = counters_create(cluster.client, (size_t)entities, false, NULL);
    counters_sweep(&counters, 1, 1);
    bench_kill_all();
    loka_client_destroy(&cluster.client);

    double started_s = bench_now_s();
    counters.client = cluster_start(2).client;
    counters_sweep(&counters, counters.count / SAMPLED, 0);
    bench_sample_t sample = { bench_now_s() - started_s };

    counters_check(&counters, entities);
    free(counters.names);
    loka_client_destroy(&counters.client);
    return sample;
}

void bench_restart(void)
{
    long few = bench_settings.entities, many = GROWTH * few;
    bench_contender_t rows[] = { { bench_format("%ld entities", few), measure_restart, few },
                                 { bench_format("%ld entities", many), measure_restart, many } };
    bench_compete(rows, LOKA_COUNT(rows));
    bench_report((bench_report_t){ "restart", "seconds", rows, LOKA_COUNT(rows),
                                   GROWTH * rows[0].median / rows[1].median,
                                   "the target, linear growth" });
}
