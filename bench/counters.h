/* Loka's counters, reached by name through libloka's public API and nothing else. */
#ifndef LOKA_BENCH_COUNTERS_H
#define LOKA_BENCH_COUNTERS_H

#include "cluster.h"

typedef struct {
    loka_client_t *client;
    size_t count;
    char (*names)[32]; /* For free(). */
} counters_t;

/* `node` is an id, or NULL for any. */
counters_t counters_create(loka_client_t *client, size_t count, bool transient, const char *node);
/* Adds `amount` to every `stride`th counter, and returns the sum of their answers. Adding 0 is
 * tried again after an error that a crash can cause; any other error fails the benchmark. */
int64_t counters_sweep(const counters_t *counters, size_t stride, int64_t amount);
/* Fails unless they all add up to `expected`. */
void counters_check(const counters_t *counters, int64_t expected);

#endif
