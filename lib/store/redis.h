/* The store of delivery/port.h, on hiredis and a libuv loop. One thread.
 *
 * It connects and reconnects by itself, and loads Loka's functions each time. A request waits for a
 * connection, but gets a fault when there is none for a moment or the reply is long overdue. */
#ifndef LOKA_STORE_REDIS_H
#define LOKA_STORE_REDIS_H

#include "delivery/port.h"

#include <uv.h>

typedef struct loka_redis loka_redis_t;

typedef struct {
    uv_loop_t *loop;
    const char *url; /* unix:///PATH, or redis://[:PASSWORD@]HOST[:PORT] */
    loka_on_stored_t *on_stored;
    /* This Redis cannot be used: a wrong password, or a setting that would lose data. */
    void (*on_refused)(void *context, const char *reason);
    void *context;
} loka_redis_options_t;

loka_redis_t *loka_redis_new(const loka_redis_options_t *options, loka_error_t *error);
void loka_redis_destroy(loka_redis_t **redis);

/* Its `call` runs FCALL loka_FUNCTION 0 ARGUMENTS, each of which returns one string. */
const loka_store_t *loka_redis_store(const loka_redis_t *redis);

/* The same on a blocking connection, for threads and tools with no loop. */
typedef struct loka_redis_blocking loka_redis_blocking_t;

loka_redis_blocking_t *loka_redis_blocking_new(const char *url, double timeout_s,
                                               loka_error_t *error);
void loka_redis_blocking_destroy(loka_redis_blocking_t **redis);
loka_status_t loka_redis_blocking_load_functions(loka_redis_blocking_t *redis, loka_error_t *error);
/* Replaces the content of `reply`. */
loka_status_t loka_redis_blocking_call(loka_redis_blocking_t *redis, const char *function,
                                       const loka_slice_t *arguments, size_t count,
                                       loka_buffer_t *reply, loka_error_t *error);

#endif
