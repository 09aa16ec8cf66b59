/* Threads that run long jobs beside a loop. Everything here is called on the loop's thread. */
#ifndef LOKA_HOST_WORKERS_H
#define LOKA_HOST_WORKERS_H

#include "entity/surroundings.h"

#include <uv.h>

typedef struct loka_workers loka_workers_t;

typedef struct {
    uv_loop_t *loop;
    size_t threads; /* At most; 2 by default. Each starts when a job first needs it. */
    /* Gets every job back, once. One that was cancelled before it began has LOKA_FAILED and no
     * output. */
    void (*on_done)(void *context, loka_job_t *job);
    void *context;
} loka_workers_options_t;

loka_workers_t *loka_workers_new(const loka_workers_options_t *options);
/* Borrows the job until `on_done`. Jobs begin in order; the caller limits how many wait. */
void loka_workers_submit(loka_workers_t *workers, loka_job_t *job);
/* Cancels every job, waits for those that run, and hands them all to `on_done`, which must not
 * submit more. Not from within `on_done`. The memory goes when the loop next runs. */
void loka_workers_destroy(loka_workers_t **workers);

#endif
