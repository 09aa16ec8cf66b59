/* The bridge's membership of the cluster: joins, renews its lease, and leaves. */
#ifndef LOKA_BRIDGE_PRESENCE_H
#define LOKA_BRIDGE_PRESENCE_H

#include "delivery/courier.h"

/* Set the first two, and leave the rest zero. It must outlive the courier. */
typedef struct {
    loka_courier_t *courier;
    loka_value_t details; /* Borrowed. */
    int64_t epoch;
    double announce_at_s;
    bool is_calling, is_leaving, has_left, is_failing;
} presence_t;

/* Returns when to run again. Once `is_leaving` is set, it works towards `has_left`. */
double presence_run(presence_t *presence, double now_s, size_t clients);

#endif
