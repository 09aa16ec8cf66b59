#include "frames.h"

loka_frame_writer_t writer;
loka_arena_t arena;

void put_thing(uint64_t id, const char *name, uint64_t placement, double x)
{
    const loka_frame_part_t parts[] = { { "shape", { "\x80", 1 } }, { "fire", { "\x80", 1 } } };
    loka_frame_body_t body = { { { x, 0, 0 }, { .w = 1 } }, NULL, { 1, 1, 1 }, { 1, 1, 1 } };
    loka_frame_put_entity(&writer.pieces, &(loka_frame_entity_t){ id, placement, name, parts,
                                                                  LOKA_COUNT(parts), &body });
}

void put_body(uint64_t id, const char *name, loka_frame_body_t body)
{
    loka_frame_put_entity(&writer.pieces, &(loka_frame_entity_t){ id, 1, name, .body = &body });
}

void put_removal(uint64_t id, uint64_t placement)
{
    loka_frame_put_removal(&writer.pieces, id, placement);
}

void put_event(void)
{
    loka_frame_put_event(&writer.pieces, &(loka_frame_event_t){ "bell", "Rang" });
}

const Loka__V1__Frame *finish(loka_frame_header_t header)
{
    loka_buffer_t bytes = { 0 };
    loka_frame_finish(&writer, &header, &bytes);
    const Loka__V1__Frame *frame = loka_frame_decode(&arena, loka_buffer_slice(&bytes));
    loka_buffer_free(&bytes);
    cr_assert(frame != NULL);
    return frame;
}

static void on_change(void *context, loka_reflection_t *member, loka_change_t change)
{
    (void)member;
    heard_t *heard = context;
    heard->changes++;
    heard->last = change;
}

static void on_removal(void *context, loka_reflection_t *member)
{
    (void)member;
    ((heard_t *)context)->removals++;
}

static void on_event(void *context, const loka_frame_event_t *event)
{
    (void)event;
    ((heard_t *)context)->events++;
}

void listen_to(loka_replica_t *replica, heard_t *heard)
{
    *heard = (heard_t){ 0 };
    loka_replica_observe(replica, &(loka_observer_t){ heard, on_change, on_removal, on_event });
}

void free_frames(void)
{
    loka_frame_writer_free(&writer);
    loka_arena_free(&arena);
}
