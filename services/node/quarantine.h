/* Suspends, for the whole cluster, a component that faults or hangs this node. */
#ifndef LOKA_NODE_QUARANTINE_H
#define LOKA_NODE_QUARANTINE_H

#include "entity/surroundings.h"

/* Borrows both. Watches the calling thread, and the workers. */
void quarantine_start(const char *redis_url, loka_activity_t *activity, double turn_limit_s);
void quarantine_stop(void);

#endif
