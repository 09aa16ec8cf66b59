/* A node: hosts the entities of its virtual servers, stores what they do, and hands them on.
 * No I/O and no clock; one thread. */
#ifndef LOKA_CLUSTER_NODE_H
#define LOKA_CLUSTER_NODE_H

#include "delivery/courier.h"
#include "delivery/port.h"
#include "entity/surroundings.h"

typedef struct loka_node loka_node_t;

typedef struct {
    const loka_network_t *network;
    const loka_store_t *store;
    const char *const *naming; /* Endpoints; ends with NULL. */
    loka_value_t details;      /* Borrowed: {slot, host, calls, stream, ...} */
    const loka_component_t *const *stock;
    loka_activity_t *activity;
    uint64_t seed;
    size_t journal_bytes; /* At this size the journal is folded; 16 MB by default. */

    void *context;
    /* A component from the catalogue. NULL, with `error` filled, when it cannot be loaded. */
    const loka_component_t *(*load)(void *context, const char *name, loka_slice_t code,
                                    loka_error_t *error);
    void (*unload)(void *context, const loka_component_t *component);
    /* Runs the job elsewhere, and later gives it to loka_node_take_job. */
    void (*start_job)(void *context, loka_job_t *job);
    /* It has left cleanly, or else has been declared dead. It does nothing more. */
    void (*on_end)(void *context, bool is_clean);
} loka_node_options_t;

loka_node_t *loka_node_new(const loka_node_options_t *options);
/* Every job must have come back. */
void loka_node_destroy(loka_node_t **node);

const loka_machine_t *loka_node_machine(const loka_node_t *node);
loka_on_stored_t loka_node_take_stored;
void loka_node_take_job(loka_node_t *node, loka_job_t *job);
/* The fraction of a core that it has lately used. */
void loka_node_set_load(loka_node_t *node, double load);

/* Hands its entities to the other nodes, or stores them all when there is none, and then ends. */
void loka_node_leave(loka_node_t *node);

/* For the program's own occasional calls, after the machine's `set_time`. */
loka_courier_t *loka_node_courier(const loka_node_t *node);

/* 0 until it has joined. */
uint32_t loka_node_epoch(const loka_node_t *node);

#endif
