/* Every call that the simulated clients make, and the promises checked against what comes back. */
#ifndef LOKA_TESTS_SIM_HISTORY_H
#define LOKA_TESTS_SIM_HISTORY_H

#include "sim.h"

/* Lasting entities are stored and never destroyed. The rest come and go, the last as transient. */
enum { LASTING = 6, ENTITIES = LASTING + 3, CALLS_MAX = 8192 };

typedef enum { PUT, PEEK, RELAY, RELAYED, CREATE, OTHER } call_kind_t;

typedef struct {
    call_kind_t kind;
    int client, entity;
    bool has_ended, has_run, was_announced;
    loka_status_t status;
    size_t least; /* How many calls the entity had been seen to run when this one was made. */
    size_t place; /* Among those that its entity ran. */
} call_t;

struct history {
    sim_t *sim;
    call_t calls[CALLS_MAX];
    size_t count, open, answered, unknown;
    LOKA_ARRAY(uint16_t) seen[CALLS_MAX]; /* By the call that created the entity. */
    uint16_t births[LASTING];
};

history_t *history_new(sim_t *sim);
void history_destroy(history_t *history);

/* Returns the call's number. A RELAY takes the next too, for the call that it causes. */
uint16_t history_begin(history_t *history, call_kind_t kind, int client, int entity,
                       int relayed_to);
void history_end(history_t *history, uint16_t number, loka_status_t status, loka_value_t result);
void history_take_event(history_t *history, int64_t number);
/* After each Redis function. */
void history_check_store(history_t *history, const char *function, loka_slice_t request);
/* Once every lasting entity has been asked for all that it ran. */
void history_check_end(history_t *history);

#endif
