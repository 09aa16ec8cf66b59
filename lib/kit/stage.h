/* The kit from the inside: one realm, with the parts of a node and of naming that turns can feel.
 */
#ifndef LOKA_KIT_STAGE_H
#define LOKA_KIT_STAGE_H

#include "base/map.h"
#include "base/memory.h"
#include "entity/realm.h"
#include "world/world.h"

#include <loka/kit.h>

/* Who gets an outcome: the test, an entity, or nobody. */
typedef struct {
    loka_kit_outcome_t *outcome;
    uint64_t entity_id, ticket;
} loka_kit_asker_t;

typedef struct {
    loka_kit_asker_t asker;
    loka_ticket_t ticket;
    double deadline_s;
} loka_kit_wait_t;

struct loka_kit {
    loka_realm_t *realm;
    loka_pool_t pool;
    loka_arena_t arena; /* All that the test has been given. */
    double now_s, lag_s, job_s;
    const char *caller;
    loka_role_t role;

    loka_names_t by_name;
    loka_map_t by_id;
    uint64_t last_id, last_placement;
    loka_ticket_t last_deferred; /* By the last turn. */

    /* What turns have left to do. Each message is due at its `time_s`. */
    loka_queue_t effects, jobs, updates;
    LOKA_ARRAY(loka_entity_t *) lenders, destroyed;
    LOKA_ARRAY(loka_kit_wait_t) waits;
    LOKA_ARRAY(loka_value_t) events;
    LOKA_ARRAY(loka_world_t *) loaded; /* Each holds the code from one loka_kit_load. */
};

static inline uint64_t *loka_kit_id(loka_entity_t *entity)
{
    return (uint64_t *)(void *)entity->own;
}

/* ---- kit.c ---- */
const loka_kit_outcome_t *loka_kit_ask(loka_kit_t *kit, const char *name, const char *method,
                                       loka_value_t arguments);
const loka_kit_outcome_t *loka_kit_make(loka_kit_t *kit, loka_value_t description);

/* ---- traffic.c ---- */
void loka_kit_on_turn(void *context, loka_entity_t *entity, loka_outcome_t *outcome);
void loka_kit_deliver(loka_kit_t *kit, const loka_request_t *request, loka_kit_asker_t asker);
/* Does all that is due by now; returns when the next thing is, perhaps never. */
double loka_kit_settle(loka_kit_t *kit);
/* Into the kit's arena. */
loka_value_t loka_kit_unpack(loka_kit_t *kit, loka_slice_t bytes);

/* ---- mirrors.c: neighbours come from real frames and a real replica, as on a node. ---- */
void loka_kit_mirror(loka_environment_t *environment);
void loka_kit_publish(loka_kit_t *kit, loka_entity_t *entity, const loka_outcome_t *outcome);
void loka_kit_apply_update(loka_kit_t *kit, const loka_message_t *update);
void loka_kit_free_mirrors(loka_kit_t *kit);

#endif
