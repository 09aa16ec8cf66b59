/* What turns need from the process that runs them. A node and the test kit each provide these. */
#ifndef LOKA_ENTITY_SURROUNDINGS_H
#define LOKA_ENTITY_SURROUNDINGS_H

#include "base/arena.h"
#include "base/buffer.h"

#include <loka/component.h>

#include <stdatomic.h>

/* One environment's members. Results live in `arena`, or as long as the turn. */
typedef struct {
    void *context;
    loka_neighbours_t (*near)(void *context, loka_arena_t *arena, loka_vec3_t centre,
                              double radius);
    const loka_neighbour_t *(*find)(void *context, loka_arena_t *arena, const char *name);
    /* The packed map of shared attributes; no bytes when it lacks the component. */
    loka_slice_t (*part)(void *context, const loka_neighbour_t *neighbour, const char *component);
} loka_senses_t;

/* Whose code a thread is running, so that a fault or a hang can be blamed. Written by that thread
 * alone. `component` is NULL outside components' code. */
typedef struct {
    const char *_Atomic component, *_Atomic method, *_Atomic entity;
    _Atomic uint64_t progress; /* Rises with every turn. */
} loka_activity_t;

/* A job, from the node that queues it to the worker that runs it and back. */
struct loka_job {
    const loka_job_type_t *type;
    const char *component;
    char entity[LOKA_NAME_MAX + 1];
    uint64_t entity_id, ticket;
    loka_value_t input;
    _Atomic bool is_cancelled;
    _Atomic double fraction;
    loka_status_t status;
    loka_buffer_t output; /* Packed: the result, or the error's message. */
};

/* Runs it on this thread, and sets `status` and `output`. */
void loka_job_run(loka_job_t *job);

#endif
