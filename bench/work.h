/* The work that Loka and its peers all do: adding 1 to named counters, in rotation. */
#ifndef LOKA_BENCH_WORK_H
#define LOKA_BENCH_WORK_H

#include "harness.h"

enum { COUNTERS = 10000, IN_FLIGHT = 1000, WARM_UP_MS = 500 };

/* Each is one round, and fails unless the counters add up to the calls that were answered. */

enum { TRANSIENT, STORED };
bench_sample_t measure_loka(long storage);

bench_sample_t measure_nats(long buffer_bytes);

enum { ERLANG_RAW, ERLANG_GEN_SERVER };
bench_sample_t measure_erlang(long style);

/* In these two the callers and the counters share one node. */
bench_sample_t measure_lua(long unused);
bench_sample_t measure_erlang_locally(long style);

bench_sample_t measure_redis(long connections);

/* These have targets in place of peers. */

void bench_events(void);
void bench_migration(void);
void bench_failover(void);
void bench_restart(void);

#endif
