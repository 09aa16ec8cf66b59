#include "kit/stage.h"
#include "mirror/replica.h"

void loka_kit_mirror(loka_environment_t *environment)
{
    if (environment->own)
        return;
    environment->own = loka_replica_new();
    environment->senses = loka_replica_senses(environment->own);
    environment->is_watched = true;
}

void loka_kit_free_mirrors(loka_kit_t *kit)
{
    loka_environment_t **environments = loka_realm_environments(kit->realm);
    for (loka_environment_t **environment = environments; *environment; environment++) {
        loka_replica_t *replica = (*environment)->own;
        loka_replica_destroy(&replica);
    }
    free(environments);
}

static void put_whole(loka_kit_t *kit, loka_entity_t *entity, loka_buffer_t *out)
{
    loka_frame_part_t parts[LOKA_FRAME_PARTS_MAX];
    loka_buffer_t packed[LOKA_FRAME_PARTS_MAX] = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < LOKA_FRAME_PARTS_MAX; i++) {
        if (!(loka_entity_visible_parts(entity) >> i & 1))
            continue;
        parts[count].component = loka_entity_pack_part(entity, i, &packed[count]);
        parts[count].attributes = loka_buffer_slice(&packed[count]);
        count++;
    }
    loka_extent_t extent;
    bool has_body = loka_entity_extent(entity, &extent);
    loka_frame_body_t body = { extent.pose, extent.parent, extent.scale, extent.size };
    loka_frame_put_entity(out, &(loka_frame_entity_t){ *loka_kit_id(entity), ++kit->last_placement,
                                                       entity->name, parts, count,
                                                       has_body ? &body : NULL });
    while (count)
        loka_buffer_free(&packed[--count]);
}

static void send_update(loka_kit_t *kit, const loka_environment_t *environment,
                        loka_entity_t *entity, bool is_removal)
{
    /* Entities that are in no environment have no neighbours. */
    if (!*environment->name)
        return;
    loka_frame_writer_t writer = { 0 };
    if (is_removal)
        loka_frame_put_removal(&writer.pieces, *loka_kit_id(entity), ++kit->last_placement);
    else
        put_whole(kit, entity, &writer.pieces);
    loka_buffer_t frame = { 0 };
    loka_frame_finish(&writer, &(loka_frame_header_t){ environment->name, .node = 1 }, &frame);
    loka_message_t *update = loka_message_new(
        &kit->pool, LOKA_MESSAGE_UPDATE,
        &(loka_request_t){ environment->name, .arguments = loka_buffer_slice(&frame) });
    update->time_s = kit->now_s + kit->lag_s;
    loka_queue_push(&kit->updates, update);
    loka_buffer_free(&frame);
    loka_frame_writer_free(&writer);
}

void loka_kit_publish(loka_kit_t *kit, loka_entity_t *entity, const loka_outcome_t *outcome)
{
    const loka_changes_t *changes = &outcome->changes;
    loka_kit_mirror(entity->environment);
    if (outcome->left)
        send_update(kit, outcome->left, entity, true);
    if (outcome->is_destroyed || changes->structure || changes->pose || changes->body ||
        changes->shared_parts)
        send_update(kit, entity->environment, entity, outcome->is_destroyed);
}

void loka_kit_apply_update(loka_kit_t *kit, const loka_message_t *update)
{
    loka_arena_t arena = { 0 };
    loka_replica_apply(loka_realm_environment(kit->realm, update->request.target)->own,
                       loka_frame_decode(&arena, update->request.arguments));
    loka_arena_free(&arena);
}
