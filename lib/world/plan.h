/* What an apply has to do, and how it keeps its place.
 *
 * The `applied` shelf holds each entity's description as last applied, with these marks:
 *
 *   aside       It left the file, and its state is on the `aside` shelf.
 *   guest       It was never in the file, and was set aside with its environment.
 *   unfinished  An apply began on it, and has not said how that ended.
 *   reached     Other descriptions that it may have been given since. They stay while it is aside.
 *
 * Every entity is marked unfinished before anything is done to it, and every action can be
 * repeated, so an apply that is cut off leaves enough behind for the next. */
#ifndef LOKA_WORLD_PLAN_H
#define LOKA_WORLD_PLAN_H

#include "world/apply.h"

typedef struct {
    const char *name;
    const loka_world_entity_t *wanted; /* NULL when it is not in the file. */
    loka_value_t before;               /* What the `applied` shelf had. */
    loka_value_t after;                /* What it will have, given all that has been done so far. */
    loka_value_t record;               /* From the `aside` shelf. */
    bool is_present;                   /* It exists, or did until someone destroyed it. */
    bool is_settled;                   /* It is done, or has failed. */
} loka_step_t;

typedef LOKA_ARRAY(loka_step_t *) loka_steps_t;

typedef struct {
    const loka_world_t *world;
    const loka_remote_t *remote;
    loka_tally_t *tally;
    loka_steps_t arriving; /* By rank, with guests last. */
    loka_steps_t leaving;
    loka_errands_t errands;
} loka_plan_t;

/* Reads the cluster and changes nothing. */
loka_status_t loka_plan_make(loka_plan_t *plan);
void loka_plan_free(loka_plan_t *plan);

/* The catalogue's changes: `first` go before the entities', and `last` after. Changes nothing. */
loka_status_t loka_plan_catalogue(const loka_plan_t *plan, loka_definitions_t *first,
                                  loka_definitions_t *last);

/* Waits a little for the processes of the arrivals to serve their modules. Not all of them will. */
void loka_plan_await_processes(const loka_plan_t *plan);

loka_step_t *loka_step_new(const loka_plan_t *plan, const char *name, loka_value_t before);
/* The entry that marks it unfinished. */
loka_definition_t loka_step_intent(const loka_plan_t *plan, const loka_step_t *step);
bool loka_is_marked(loka_value_t description, const char *mark);
loka_value_t loka_without_mark(loka_arena_t *arena, loka_value_t description, const char *mark);

/* Adds a note, of which only the first few are kept. `entity` gives its line, and may be NULL. */
LOKA_PRINTF(4)
void loka_tally_note(loka_tally_t *tally, const char *file, const loka_world_entity_t *entity,
                     const char *format, ...);

#endif
