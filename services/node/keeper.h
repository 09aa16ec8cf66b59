/* Keeps the node's lease while its loop is busy with a long run of turns, such as those after new
 * code reaches very many entities. A turn that hangs is the watchdog's business. */
#ifndef LOKA_NODE_KEEPER_H
#define LOKA_NODE_KEEPER_H

#include "entity/surroundings.h"

#include <uv.h>

typedef struct {
    const char *redis_url;
    const loka_activity_t *activity;
    _Atomic uint32_t epoch;
    _Atomic uint64_t rounds; /* The loop raises this a few times a second while it is free. */

    uv_thread_t thread;
    uv_mutex_t lock;
    uv_cond_t stop;
    bool is_stopping;
} keeper_t;

/* Set the first two fields beforehand. */
void keeper_start(keeper_t *keeper);
void keeper_stop(keeper_t *keeper);

#endif
