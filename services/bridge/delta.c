#include "delta.h"

/* A member's tag is one more than its index among these, or 0. */
typedef struct {
    loka_reflection_t *member; /* NULL once it has been removed. */
    loka_change_t change;
} changed_t;

struct delta {
    loka_replica_t *replica;
    LOKA_ARRAY(changed_t) changed;
    LOKA_ARRAY(uint64_t) removed;
    loka_buffer_t events;
    loka_frame_writer_t writer;
};

static void on_change(void *context, loka_reflection_t *member, loka_change_t change)
{
    delta_t *delta = context;
    if (!member->tag) {
        LOKA_PUSH(delta->changed, (changed_t){ member });
        member->tag = delta->changed.count;
    }
    loka_change_t *sum = &delta->changed.items[member->tag - 1].change;
    sum->whole |= change.whole;
    sum->body |= change.body;
    sum->pose |= change.pose;
    sum->parts |= change.parts;
}

static void on_removal(void *context, loka_reflection_t *member)
{
    delta_t *delta = context;
    if (member->tag)
        delta->changed.items[member->tag - 1].member = NULL;
    LOKA_PUSH(delta->removed, member->id);
}

static void on_event(void *context, const loka_frame_event_t *event)
{
    delta_t *delta = context;
    loka_frame_put_event(&delta->events, event);
}

delta_t *delta_new(loka_replica_t *replica)
{
    delta_t *delta = LOKA_NEW(delta_t);
    delta->replica = replica;
    loka_replica_observe(replica, &(loka_observer_t){ delta, on_change, on_removal, on_event });
    return delta;
}

void delta_destroy(delta_t **delta)
{
    delta_t *self = *delta;
    if (!self)
        return;
    delta_clear(self);
    loka_replica_observe(self->replica, NULL);
    free(self->changed.items);
    free(self->removed.items);
    loka_buffer_free(&self->events);
    loka_frame_writer_free(&self->writer);
    free(self);
    *delta = NULL;
}

bool delta_is_empty(const delta_t *delta)
{
    return !delta->changed.count && !delta->removed.count && !delta->events.size;
}

void delta_clear(delta_t *delta)
{
    LOKA_EACH (changed, delta->changed)
        if (changed->member)
            changed->member->tag = 0;
    delta->changed.count = delta->removed.count = delta->events.size = 0;
}

loka_slice_t delta_events(const delta_t *delta)
{
    return loka_buffer_slice(&delta->events);
}

/* Clients get one merged stream, so they have no use for placements. */
static void write_whole_member(loka_frame_writer_t *writer, const loka_reflection_t *member)
{
    loka_frame_entity_t entity = { .id = member->id,
                                   .name = member->name,
                                   .parts = member->parts.items,
                                   .part_count = member->parts.count,
                                   .body = member->has_body ? &member->body : NULL };
    loka_frame_put_entity(&writer->pieces, &entity);
}

static void write_change(loka_frame_writer_t *writer, const loka_reflection_t *member,
                         loka_change_t change)
{
    if (change.whole) {
        write_whole_member(writer, member);
        return;
    }
    if (change.parts || change.body) {
        loka_frame_part_t parts[LOKA_FRAME_PARTS_MAX];
        loka_frame_entity_t entity = { .id = member->id, .parts = parts };
        for (size_t i = 0; i < member->parts.count; i++)
            if (change.parts >> i & 1)
                parts[entity.part_count++] = member->parts.items[i];
        entity.body = change.body ? &member->body : NULL;
        loka_frame_put_entity(&writer->pieces, &entity);
    }
    if (change.pose)
        loka_frame_add_pose(writer, member->id, &member->body.pose, member->is_moving);
}

void delta_write(delta_t *delta, const loka_frame_header_t *header, loka_buffer_t *out)
{
    /* One that left and came back is sent whole, which replaces it. */
    LOKA_EACH (id, delta->removed)
        if (!loka_replica_get(delta->replica, *id))
            loka_frame_put_removal(&delta->writer.pieces, *id, 0);
    LOKA_EACH (changed, delta->changed)
        if (changed->member)
            write_change(&delta->writer, changed->member, changed->change);
    loka_frame_finish(&delta->writer, header, out);
    loka_buffer_append(out, delta->events.data, delta->events.size);
}

void delta_write_whole(delta_t *delta, const loka_frame_header_t *header, loka_buffer_t *out)
{
    const loka_reflection_t *member;
    for (size_t cursor = 0; (member = loka_replica_next(delta->replica, &cursor));)
        write_whole_member(&delta->writer, member);
    loka_frame_finish(&delta->writer, header, out);
}
