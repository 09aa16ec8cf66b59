/* Writes stream.proto's Frame. Everything given here is copied at once. */
#ifndef LOKA_MIRROR_FRAME_WRITER_H
#define LOKA_MIRROR_FRAME_WRITER_H

#include "base/buffer.h"
#include "base/memory.h"

#include <loka/geometry.h>

enum { LOKA_FRAME_PARTS_MAX = 64 }; /* On one entity. */

typedef struct {
    const char *component;
    loka_slice_t attributes; /* A packed map. */
} loka_frame_part_t;

typedef struct {
    loka_pose_t pose;   /* Within the parent. */
    const char *parent; /* NULL or "" for none. */
    loka_vec3_t scale, size;
} loka_frame_body_t;

typedef struct {
    uint64_t id, placement;
    const char *name; /* Given for the whole entity; NULL when this holds only what changed. */
    const loka_frame_part_t *parts;
    size_t part_count;
    const loka_frame_body_t *body; /* NULL for none, or for no change. */
} loka_frame_entity_t;

typedef struct {
    const char *source, *event;
    loka_slice_t value; /* Packed. */
    double time_s;
    uint64_t sequence;
} loka_frame_event_t;

typedef struct {
    const char *environment;
    double time_s;
    uint32_t node;
    uint64_t sequence, horizon, departure;
    bool reset, ready;
} loka_frame_header_t;

/* Each appends a piece of a frame to `out`: a writer's `pieces`, or any buffer whose bytes are
 * appended there later. */
void loka_frame_put_entity(loka_buffer_t *out, const loka_frame_entity_t *entity);
void loka_frame_put_removal(loka_buffer_t *out, uint64_t id, uint64_t placement);
void loka_frame_put_event(loka_buffer_t *out, const loka_frame_event_t *event);

/* All zeros is empty. Readers take removals, then entities, moving poses, resting poses and events,
 * each kind in the order added. So finish the frame before adding anything that must follow a later
 * kind for the same entity, such as its removal after its update. */
typedef struct {
    loka_buffer_t pieces;
    struct loka_pose_column {
        LOKA_ARRAY(int64_t) steps; /* From each id to the next. */
        uint64_t last_id;
        loka_buffer_t poses;
    } moving, resting;
} loka_frame_writer_t;

/* A moving pose is packed, unless it is too far out for that; a resting one is exact. */
void loka_frame_add_pose(loka_frame_writer_t *writer, uint64_t id, const loka_pose_t *pose,
                         bool is_moving);

bool loka_frame_is_empty(const loka_frame_writer_t *writer);
/* Appends the frame to `out`, and empties the writer. */
void loka_frame_finish(loka_frame_writer_t *writer, const loka_frame_header_t *header,
                       loka_buffer_t *out);
void loka_frame_writer_free(loka_frame_writer_t *writer);

#endif
