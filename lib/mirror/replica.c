#include "mirror/replica.h"

#include "base/map.h"
#include "mirror/layout.h"
#include "protobuf.h"
#include "subject/pose.h"

enum { POSE_NUMBERS = 7 };

/* Streams from different nodes race, so an update from before a migration can arrive after the
 * removal that followed it. */
typedef struct {
    uint64_t placement;
    uint32_t node;
} tombstone_t;

struct loka_replica {
    loka_map_t members;
    loka_names_t names;
    loka_map_t tombstones, old_tombstones;
    loka_observer_t observer;
    loka_layout_t *layout;
    uint64_t round;
};

loka_replica_t *loka_replica_new(void)
{
    loka_replica_t *replica = LOKA_NEW(loka_replica_t);
    replica->layout = loka_layout_new(replica);
    return replica;
}

static void free_parts(loka_reflection_t *member)
{
    LOKA_EACH (part, member->parts) {
        free((void *)part->component);
        free((void *)part->attributes.data);
    }
    free(member->parts.items);
    memset(&member->parts, 0, sizeof member->parts);
}

static void free_member(loka_reflection_t *member)
{
    free_parts(member);
    free((void *)member->body.parent);
    free(member);
}

void loka_replica_destroy(loka_replica_t **replica)
{
    loka_replica_t *self = *replica;
    if (!self)
        return;
    loka_layout_destroy(&self->layout);
    loka_reflection_t *member;
    LOKA_MAP_EACH (member, &self->members)
        free_member(member);
    loka_map_free(&self->members);
    loka_names_free(&self->names);
    loka_replica_age_tombstones(self);
    loka_replica_age_tombstones(self);
    free(self);
    *replica = NULL;
}

void loka_replica_observe(loka_replica_t *replica, const loka_observer_t *observer)
{
    replica->observer = observer ? *observer : (loka_observer_t){ 0 };
}

/* ---- Reading ---- */

size_t loka_replica_count(const loka_replica_t *replica)
{
    return replica->members.count;
}

loka_reflection_t *loka_replica_next(const loka_replica_t *replica, size_t *cursor)
{
    return loka_map_next(&replica->members, cursor);
}

loka_reflection_t *loka_replica_find(const loka_replica_t *replica, const char *name)
{
    return loka_names_get(&replica->names, name);
}

loka_reflection_t *loka_replica_get(const loka_replica_t *replica, uint64_t id)
{
    return loka_map_get(&replica->members, id);
}

static loka_frame_part_t *find_part(const loka_reflection_t *member, const char *component)
{
    LOKA_EACH (part, member->parts)
        if (strcmp(part->component, component) == 0)
            return part;
    return NULL;
}

loka_slice_t loka_reflection_part(const loka_reflection_t *member, const char *component)
{
    static const uint8_t empty_map[] = { 0x80 };
    const loka_frame_part_t *part = find_part(member, component);
    if (!part)
        return (loka_slice_t){ 0 };
    return part->attributes.size ? part->attributes : (loka_slice_t){ empty_map, sizeof empty_map };
}

const loka_senses_t *loka_replica_senses(loka_replica_t *replica)
{
    return loka_layout_senses(replica->layout);
}

/* ---- Coming and going ---- */

static loka_reflection_t *add_member(loka_replica_t *replica, uint64_t id, const char *name)
{
    size_t name_size = strlen(name) + 1;
    loka_reflection_t *member = loka_heap_zeroed(sizeof *member + name_size);
    member->id = id;
    member->body.parent = loka_heap_text("");
    memcpy(member->name, name, name_size);
    loka_map_put(&replica->members, id, member);

    loka_reflection_t *first = loka_replica_find(replica, name), **link = &first;
    while (*link && (*link)->id > id)
        link = &(*link)->namesake;
    member->namesake = *link;
    *link = member;
    loka_names_put(&replica->names, first->name, first);
    return member;
}

void loka_replica_remove(loka_replica_t *replica, loka_reflection_t *member)
{
    if (replica->observer.on_removal)
        replica->observer.on_removal(replica->observer.context, member);
    loka_layout_remove(replica->layout, member);
    loka_map_remove(&replica->members, member->id);

    loka_reflection_t *first = loka_names_remove(&replica->names, member->name), **link = &first;
    while (*link != member)
        link = &(*link)->namesake;
    *link = member->namesake;
    if (first)
        loka_names_put(&replica->names, first->name, first);
    free_member(member);
}

static const tombstone_t *find_tombstone(const loka_replica_t *replica, uint64_t id)
{
    const tombstone_t *tombstone = loka_map_get(&replica->tombstones, id);
    return tombstone ? tombstone : loka_map_get(&replica->old_tombstones, id);
}

void loka_replica_age_tombstones(loka_replica_t *replica)
{
    tombstone_t *tombstone;
    LOKA_MAP_EACH (tombstone, &replica->old_tombstones)
        free(tombstone);
    loka_map_free(&replica->old_tombstones);
    replica->old_tombstones = replica->tombstones;
    replica->tombstones = (loka_map_t){ 0 };
}

static void take_removal(loka_replica_t *replica, const Loka__V1__Frame *frame,
                         const Loka__V1__Removal *removal)
{
    loka_reflection_t *member = loka_replica_get(replica, removal->id);
    if (member) {
        bool came_back = member->node == frame->node ? member->sequence > frame->sequence
                                                     : member->placement > removal->placement;
        if (came_back)
            return;
        loka_replica_remove(replica, member);
    }

    const tombstone_t *known = find_tombstone(replica, removal->id);
    if (!frame->node || (known && known->placement > removal->placement))
        return;
    tombstone_t tombstone = { removal->placement, frame->node };
    free(loka_map_put(&replica->tombstones, removal->id,
                      loka_heap_copy(&tombstone, sizeof tombstone)));
}

static void remove_all(loka_replica_t *replica)
{
    loka_reflection_t **members = loka_map_list(&replica->members);
    for (size_t i = 0; members[i]; i++)
        loka_replica_remove(replica, members[i]);
    free(members);
}

/* ---- Changing ---- */

static void report(loka_replica_t *replica, loka_reflection_t *member, loka_change_t change)
{
    bool has_moved = change.whole || change.body || change.pose;
    if (has_moved)
        loka_layout_touch(replica->layout, member);
    if (replica->observer.on_change && (has_moved || change.parts))
        replica->observer.on_change(replica->observer.context, member, change);
}

/* Bit for bit, since a subject at rest equals its object exactly. True when that changed it. */
static bool overwrite(void *kept, const void *given, size_t size)
{
    bool differs = memcmp(kept, given, size) != 0;
    memcpy(kept, given, size);
    return differs;
}

static bool has_these_components(const loka_reflection_t *member, const Loka__V1__Entity *entity)
{
    bool same = member->parts.count == entity->n_parts;
    for (size_t i = 0; same && i < entity->n_parts; i++)
        same = strcmp(member->parts.items[i].component, entity->parts[i]->component) == 0;
    return same;
}

static void replace_components(loka_reflection_t *member, const Loka__V1__Entity *entity)
{
    free_parts(member);
    member->parts.count = member->parts.capacity = entity->n_parts;
    member->parts.items = loka_heap_zeroed(entity->n_parts * sizeof(loka_frame_part_t));
    for (size_t i = 0; i < entity->n_parts; i++)
        member->parts.items[i].component = loka_heap_text(entity->parts[i]->component);
}

static void take_parts(loka_reflection_t *member, const Loka__V1__Entity *entity,
                       loka_change_t *change)
{
    for (size_t i = 0; i < entity->n_parts; i++) {
        loka_slice_t given = { entity->parts[i]->attributes.data,
                               entity->parts[i]->attributes.len };
        loka_frame_part_t *part = entity->name[0] ? &member->parts.items[i]
                                                  : find_part(member, entity->parts[i]->component);
        if (!part || loka_slice_equal(part->attributes, given))
            continue;
        free((void *)part->attributes.data);
        part->attributes.data = given.size ? loka_heap_copy(given.data, given.size) : NULL;
        part->attributes.size = given.size;
        change->parts |= (uint64_t)1 << (part - member->parts.items);
    }
}

static void take_body(loka_reflection_t *member, const Loka__V1__Body *given, loka_change_t *change)
{
    loka_frame_body_t *body = &member->body;
    change->whole |= member->has_body != (given != NULL);
    member->has_body = given != NULL;
    if (!given)
        return;

    if (overwrite(&body->pose, given->pose, sizeof body->pose)) {
        change->pose = true;
        member->is_moving = false;
    }
    change->body |= overwrite(&body->scale, given->scale, sizeof body->scale);
    change->body |= overwrite(&body->size, given->size, sizeof body->size);
    if (strcmp(body->parent, given->parent) != 0) {
        free((void *)body->parent);
        body->parent = loka_heap_text(given->parent);
        change->body = true;
    }
}

static bool is_buried(const loka_replica_t *replica, const Loka__V1__Entity *entity, uint32_t node)
{
    const tombstone_t *tombstone = find_tombstone(replica, entity->id);
    return tombstone && (entity->placement < tombstone->placement ||
                         (entity->placement == tombstone->placement && node != tombstone->node));
}

static void take_whole(loka_replica_t *replica, const Loka__V1__Frame *frame,
                       const Loka__V1__Entity *entity)
{
    loka_reflection_t *member = loka_replica_get(replica, entity->id);
    if (member ? member->placement > entity->placement : is_buried(replica, entity, frame->node))
        return;

    loka_change_t change = { .whole = !member || !has_these_components(member, entity) };
    if (!member)
        member = add_member(replica, entity->id, entity->name);
    if (change.whole)
        replace_components(member, entity);
    member->placement = entity->placement;
    member->node = frame->node;
    member->sequence = frame->sequence;
    member->published_round = replica->round;
    take_parts(member, entity, &change);
    take_body(member, entity->body, &change);
    report(replica, member, change);
}

/* NULL unless that node last sent the whole entity. */
static loka_reflection_t *member_from(const loka_replica_t *replica, uint32_t node, uint64_t id)
{
    loka_reflection_t *member = loka_replica_get(replica, id);
    return member && member->node == node ? member : NULL;
}

static void take_partial(loka_replica_t *replica, uint32_t node, const Loka__V1__Entity *entity)
{
    loka_reflection_t *member = member_from(replica, node, entity->id);
    if (!member)
        return;
    loka_change_t change = { 0 };
    take_parts(member, entity, &change);
    if (entity->body)
        take_body(member, entity->body, &change);
    report(replica, member, change);
}

static void take_pose(loka_replica_t *replica, loka_reflection_t *member, const void *pose,
                      bool is_moving)
{
    if (!member || !member->has_body)
        return;
    bool changed = overwrite(&member->body.pose, pose, sizeof member->body.pose) ||
                   member->is_moving != is_moving;
    member->is_moving = is_moving;
    report(replica, member, (loka_change_t){ .pose = changed });
}

static void take_poses(loka_replica_t *replica, const Loka__V1__Frame *frame)
{
    uint64_t id = 0;
    for (size_t i = 0; frame->moving && i < frame->moving->n_ids; i++) {
        loka_pose_t pose;
        loka_pose_unpack(frame->moving->packed.data + i * LOKA_PACKED_POSE_SIZE, &pose);
        id += (uint64_t)frame->moving->ids[i];
        take_pose(replica, member_from(replica, frame->node, id), &pose, true);
    }
    id = 0;
    for (size_t i = 0; frame->resting && i < frame->resting->n_ids; i++) {
        id += (uint64_t)frame->resting->ids[i];
        take_pose(replica, member_from(replica, frame->node, id),
                  frame->resting->poses + i * POSE_NUMBERS, false);
    }
}

static void take_events(const loka_replica_t *replica, const Loka__V1__Frame *frame)
{
    for (size_t i = 0; replica->observer.on_event && i < frame->n_events; i++) {
        const Loka__V1__StreamEvent *given = frame->events[i];
        loka_frame_event_t event = { .source = given->source,
                                     .event = given->event,
                                     .value = { given->value.data, given->value.len },
                                     .time_s = given->time,
                                     .sequence = given->sequence };
        replica->observer.on_event(replica->observer.context, &event);
    }
}

void loka_replica_apply(loka_replica_t *replica, const Loka__V1__Frame *frame)
{
    if (frame->reset)
        remove_all(replica);
    for (size_t i = 0; i < frame->n_removed; i++)
        take_removal(replica, frame, frame->removed[i]);
    for (size_t i = 0; i < frame->n_entities; i++) {
        if (frame->entities[i]->name[0])
            take_whole(replica, frame, frame->entities[i]);
        else
            take_partial(replica, frame->node, frame->entities[i]);
    }
    take_poses(replica, frame);
    take_events(replica, frame);
}

void loka_replica_apply_overtaken(loka_replica_t *replica, const Loka__V1__Frame *frame)
{
    /* Another node's earlier snapshot may still list what moved here and was then removed. */
    for (size_t i = 0; i < frame->n_removed; i++)
        take_removal(replica, frame, frame->removed[i]);
    take_events(replica, frame);
}

void loka_replica_begin_round(loka_replica_t *replica, uint64_t round)
{
    replica->round = round;
}

/* ---- Decoding ---- */

static bool is_sound_entity(const Loka__V1__Entity *entity)
{
    const Loka__V1__Body *body = entity->body;
    return entity->n_parts <= LOKA_FRAME_PARTS_MAX &&
           (!body || (body->n_pose == POSE_NUMBERS && body->n_scale == 3 && body->n_size == 3));
}

const Loka__V1__Frame *loka_frame_decode(loka_arena_t *arena, loka_slice_t bytes)
{
    const Loka__V1__Frame *frame = loka_protobuf_decode(arena, &loka__v1__frame__descriptor, bytes);
    if (!frame)
        return NULL;
    if (frame->moving && frame->moving->packed.len != frame->moving->n_ids * LOKA_PACKED_POSE_SIZE)
        return NULL;
    if (frame->resting && frame->resting->n_poses != frame->resting->n_ids * POSE_NUMBERS)
        return NULL;
    for (size_t i = 0; i < frame->n_entities; i++)
        if (!is_sound_entity(frame->entities[i]))
            return NULL;
    return frame;
}
