/* A naming instance: resolves names, serves the table and the catalogue, and watches leases. All
 * of its state is in Redis, so any number may run. No I/O and no clock; one thread. */
#ifndef LOKA_CLUSTER_NAMING_H
#define LOKA_CLUSTER_NAMING_H

#include "delivery/port.h"

#include <loka/value.h>

typedef struct loka_naming loka_naming_t;

typedef struct {
    const loka_network_t *network;
    const loka_store_t *store;
    loka_value_t details; /* Borrowed: {slot, host, calls, ...} */
    uint64_t seed;
    double lease_s; /* 3 by default. */
    void *context;
    void (*on_end)(void *context);
} loka_naming_options_t;

loka_naming_t *loka_naming_new(const loka_naming_options_t *options);
void loka_naming_destroy(loka_naming_t **naming);

const loka_machine_t *loka_naming_machine(const loka_naming_t *naming);
loka_on_stored_t loka_naming_take_stored;

/* Sends its callers to the other instances, and then ends. */
void loka_naming_leave(loka_naming_t *naming);

#endif
