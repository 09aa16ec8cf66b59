/* The process that runs a local cluster, and how other commands reach it. */
#ifndef LOKA_CLI_LOCAL_SUPERVISOR_H
#define LOKA_CLI_LOCAL_SUPERVISOR_H

#include "local/services.h"

#include <loka/value.h>

typedef struct {
    layout_t layout;
    const char *source; /* The world file to apply and follow; NULL to start as stored. */
    bool detaches;      /* Nobody reads standard error once the world is ready. */
    void (*on_ready)(void *context, const char *link); /* Once. */
    void *context;
} supervisor_options_t;

/* The caller holds the data folder's lock. Returns when a signal has come, or the cluster could
 * not start, and all of it has stopped. */
loka_status_t supervisor_run(const supervisor_options_t *options, loka_error_t *error);

/* ---- From other processes ---- */

/* {pid, redis_pid, redis_socket, starts, replaced}; void when none runs. */
loka_value_t supervisor_state(loka_arena_t *arena);
loka_status_t supervisor_ask_to_scale(loka_arena_t *arena, long node_count, loka_error_t *error);
void supervisor_remind_to_scale(void);
/* Each returns when it is done. A restart adopts the data that is on offer. */
loka_status_t supervisor_ask_to_restart(loka_error_t *error);
loka_status_t supervisor_ask_to_stop(loka_error_t *error);

#endif
