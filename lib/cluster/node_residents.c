/* Entities coming to a node and leaving it. */
#include "cluster/node_state.h"

#include <endian.h>

static const uint64_t id_mask = (UINT64_C(1) << 48) - 1;
/* So that an entity that passes through does not make the node mirror its environment each time. */
static const double keep_mirror_s = 30;

typedef struct {
    loka_environment_t *environment;
    double used_at_s;
} sensed_t;

void node_follow_senses(loka_node_t *node, loka_environment_t *environment)
{
    if (!environment->sensing || environment->senses ||
        loka_names_get(&node->sensed, environment->name))
        return;
    sensed_t sensed = { environment, node->now.steady_s };
    loka_names_put(&node->sensed, environment->name, loka_heap_copy(&sensed, sizeof sensed));
    loka_follower_open(node->follower, environment->name);
    /* The follower has had its run for this pass. */
    node->parked_may_move = true;
}

void node_on_mirror_ready(void *context, const char *name)
{
    loka_node_t *node = context;
    sensed_t *sensed = loka_names_get(&node->sensed, name);
    if (sensed)
        sensed->environment->senses = loka_follower_senses(node->follower, name);
    node->parked_may_move = true;
}

void node_drop_unused_senses(loka_node_t *node)
{
    sensed_t **all = loka_map_list(&node->sensed.map);
    for (sensed_t **sensed = all; *sensed; sensed++) {
        loka_environment_t *environment = (*sensed)->environment;
        if (environment->sensing)
            (*sensed)->used_at_s = node->now.steady_s;
        if (node->now.steady_s < (*sensed)->used_at_s + keep_mirror_s)
            continue;
        environment->senses = NULL;
        loka_follower_close(node->follower, environment->name);
        free(loka_names_remove(&node->sensed, environment->name));
    }
    free(all);
}

void node_admit(loka_node_t *node, loka_entity_t *entity, uint64_t id, uint32_t index,
                uint64_t placement)
{
    resident_t *resident = resident_of(entity);
    server_t *server = &node->servers[index];
    bool has_changed = resident->is_stale, is_destroyed = resident->is_gone;
    *resident = (resident_t){ id, placement, .next = server->first, .server = (uint16_t)index };
    if (server->first)
        server->first->previous = resident;
    server->first = resident;
    server->count++;
    loka_map_put(&node->entities, id, entity);
    loka_names_put(&node->names, entity->name, entity);
    entity->is_paused = false;

    node_link_stream(node, entity->environment);
    if (entity->environment->is_watched)
        node_publish_changes(node, entity, &(loka_changes_t){ .structure = true });
    node_follow_senses(node, entity->environment);
    if (has_changed) {
        resident->has_entered = true;
        node_mark_dirty(node, resident);
    }
    node_send_unsent(node, entity);
    if (is_destroyed)
        node_destroy_entity(node, entity);
}

/* Six bytes of id, and two that check them, since the record's own checksum does not. */
static uint64_t seal(uint64_t id)
{
    uint64_t bytes = htole64(id & id_mask);
    return bytes | htole64(loka_hash((loka_slice_t){ &bytes, sizeof bytes }) & ~id_mask);
}

loka_slice_t node_stored_form(loka_node_t *node, loka_entity_t *entity)
{
    loka_buffer_t *record = &node->ledger.record;
    uint64_t sealed = seal(resident_of(entity)->id);
    record->size = 0;
    loka_buffer_append(record, &sealed, sizeof sealed);
    loka_entity_snapshot(node->realm, entity, record);
    return loka_buffer_slice(record);
}

void node_load(loka_node_t *node, uint32_t server, uint64_t placement, loka_slice_t stored)
{
    uint64_t sealed = 0;
    size_t skipped = stored.size < sizeof sealed ? stored.size : sizeof sealed;
    memcpy(&sealed, stored.data, skipped);
    uint64_t id = le64toh(sealed) & id_mask;
    /* A record written at creation has no id yet: it is the first placement. */
    id = id ? id : placement;
    if (node_find(node, id) && resident_of(node_find(node, id))->placement == placement)
        return;

    loka_error_t error;
    loka_entity_t *entity = loka_entity_restore(
        node->realm, (loka_slice_t){ (const char *)stored.data + skipped, stored.size - skipped },
        &error);
    if (entity && (sealed != seal(le64toh(sealed)) || node_find(node, id))) {
        loka_entity_free(node->realm, entity);
        entity = NULL;
        loka_error_set(&error, LOKA_FAILED, "the record's id is wrong");
    }
    if (!entity) {
        LOKA_PUSH(node->ledger.errands.damaged,
                  (damage_t){ server, placement, loka_heap_text(error.message) });
        node_want_commit(node);
        return;
    }
    node_admit(node, entity, id, server, placement);
    loka_entity_resume(node->realm, entity);
}

void node_evict(loka_node_t *node, loka_entity_t *entity)
{
    resident_t *resident = resident_of(entity);
    server_t *server = &node->servers[resident->server];
    *(resident->previous ? &resident->previous->next : &server->first) = resident->next;
    if (resident->next)
        resident->next->previous = resident->previous;
    server->count--;
    loka_map_remove(&node->entities, resident->id);
    if (loka_names_get(&node->names, entity->name) == entity)
        loka_names_remove(&node->names, entity->name);
    resident->is_gone = true;
    entity->is_paused = true;
}

void node_destroy_entity(loka_node_t *node, loka_entity_t *entity)
{
    resident_t *resident = resident_of(entity);
    resident->needs = node->ledger.last_destruction = node_want_commit(node);
    node_publish_removal(node, entity, entity->environment);
    node_evict(node, entity);
    node_send_unsent(node, entity);
    LOKA_PUSH(node->ledger.destroyed, entity);
}
