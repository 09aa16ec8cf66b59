/* Names the component that faults or hangs, and then ends the process.
 *
 *     loka_watchdog_start(&(loka_watchdog_options_t){ .on_blame = suspend, .context = node });
 *     loka_watchdog_watch(&node->activity);
 *
 * Signals belong to the whole process, so there is one watchdog. A fault outside components' code
 * takes its ordinary course. */
#ifndef LOKA_HOST_WATCHDOG_H
#define LOKA_HOST_WATCHDOG_H

#include "entity/surroundings.h"

enum { LOKA_EXIT_BLAMED = 70 };

typedef struct {
    /* Runs on the watchdog's own thread, while the thread at fault is stopped or still spinning
     * and may hold any lock. `cause` reads on from the component's name: "aborted (SIGABRT)". */
    void (*on_blame)(void *context, const char *component, const char *method, const char *entity,
                     const char *cause);
    void *context;
    /* These two are counted in the watchdog's ticks, so a paused process does not use them up. */
    double turn_limit_s;   /* 2 by default. */
    double job_limit_s;    /* With no change in the job's `fraction`; 60 by default. */
    double report_limit_s; /* For `on_blame`; 3 by default. */
} loka_watchdog_options_t;

void loka_watchdog_start(const loka_watchdog_options_t *options);
/* Harmless when it has not been started. */
void loka_watchdog_stop(void);

/* Each of these is about the calling thread, and works whether or not the watchdog runs. */

/* Borrows `activity` until loka_watchdog_unwatch, which must come before the thread ends. */
void loka_watchdog_watch(loka_activity_t *activity);
void loka_watchdog_unwatch(void);
/* The thread runs this job from now on; NULL when it has ended. */
void loka_watchdog_follow_job(const loka_job_t *job);

#endif
