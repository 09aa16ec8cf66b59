/* What an entity has under way: timers, calls and jobs that await results, unsent calls, and
 * connections. */
#ifndef LOKA_ENTITY_BUSINESS_H
#define LOKA_ENTITY_BUSINESS_H

#include "base/map.h"
#include "base/memory.h"
#include "entity/realm.h"
#include "entity/wiring.h"

/* One method of one of an entity's parts, by interned names, so it survives a change of parts. */
typedef struct {
    const char *component, *method;
    bool is_lent;
} loka_callback_t;

typedef struct loka_timer {
    struct loka_timer *next;
    loka_entity_t *entity;
    loka_callback_t callback; /* With no method, it ends the results that cannot come any more. */
    double due_s, every_s;
    uint64_t order; /* Breaks ties, so that timers fire in the order started. */
    size_t index;
} loka_timer_t;

typedef struct loka_pending {
    struct loka_pending *next; /* While it is staged or spare. */
    uint64_t ticket;
    loka_callback_t callback;
    loka_value_t context;
    double deadline_s;
    bool is_orphan;  /* The call was made elsewhere, so no courier here will end it. */
    bool is_started; /* A worker here has the job. */
    const char *job;
    loka_value_t input;
} loka_pending_t;

typedef struct loka_business {
    loka_timer_t *timers;
    loka_map_t pending;
    loka_queue_t unsent;
    loka_wiring_t *wiring; /* NULL until it needs one. */
    loka_value_t saved;    /* The last map that its `snapshot` filters made. */
    bool is_unrestored;    /* A `restore` filter failed, and is tried again before each call. */
} loka_business_t;

/* The timers of all entities, as a binary heap. */
typedef struct {
    LOKA_ARRAY(loka_timer_t *) heap;
    uint64_t started;
    loka_pending_t *spare;
} loka_agenda_t;

loka_business_t *loka_business_of(loka_entity_t *entity);
void loka_business_free(loka_agenda_t *agenda, loka_pool_t *pool, loka_entity_t *entity);
void loka_agenda_free(loka_agenda_t *agenda);

loka_timer_t *loka_timer_find(const loka_entity_t *entity, loka_callback_t callback);
void loka_timer_set(loka_agenda_t *agenda, loka_entity_t *entity, loka_callback_t callback,
                    double due_s, double every_s);
void loka_timer_cancel(loka_agenda_t *agenda, loka_timer_t *timer);

/* Copies the context and the input. */
void loka_pending_add(loka_agenda_t *agenda, loka_entity_t *entity, const loka_pending_t *pending);
/* For one that has been taken out of its entity's map. */
void loka_pending_free(loka_agenda_t *agenda, loka_pending_t *pending);
/* Ends a part's timers and, unless only its code is being replaced, its wait for results. */
void loka_business_drop_part(loka_agenda_t *agenda, loka_entity_t *entity, loka_callback_t part,
                             bool keeps_calls);

#endif
