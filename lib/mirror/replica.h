/* The shared state of one environment's members, as frames have told it. One thread. */
#ifndef LOKA_MIRROR_REPLICA_H
#define LOKA_MIRROR_REPLICA_H

#include "entity/surroundings.h"
#include "mirror/frame_writer.h"

#include <loka/v1/stream.pb-c.h>

typedef struct loka_replica loka_replica_t;

/* One member. It lives until its removal has been observed; only `tag` may be written. */
typedef struct loka_reflection {
    uint64_t id, placement;
    uint32_t node; /* Which last sent it whole. */
    bool has_body, is_moving;
    loka_frame_body_t body; /* `parent` is never NULL. */
    LOKA_ARRAY(loka_frame_part_t) parts;
    size_t tag; /* The observer's own; at first 0. */

    uint64_t sequence;                        /* Of the frame that last held it whole. */
    uint64_t published_round, reported_round; /* See loka_replica_begin_round. */
    struct loka_reflection *namesake;         /* The next lesser id with this name. */
    struct loka_spot *spot;                   /* See layout.h. */
    char name[];
} loka_reflection_t;

typedef struct {
    bool whole;     /* It is new, or gained or lost a component or its body. */
    bool body;      /* Its parent, scale or size. */
    bool pose;      /* Or it has come to rest. */
    uint64_t parts; /* One bit for each, by index. */
} loka_change_t;

/* Hears only of real changes. Any function may be NULL, and none may change the replica. */
typedef struct {
    void *context;
    void (*on_change)(void *context, loka_reflection_t *member, loka_change_t change);
    void (*on_removal)(void *context, loka_reflection_t *member);
    void (*on_event)(void *context, const loka_frame_event_t *event);
} loka_observer_t;

loka_replica_t *loka_replica_new(void);
void loka_replica_destroy(loka_replica_t **replica);

/* There is one observer; NULL for none. */
void loka_replica_observe(loka_replica_t *replica, const loka_observer_t *observer);

/* Decodes into `arena`. NULL when it is malformed. */
const Loka__V1__Frame *loka_frame_decode(loka_arena_t *arena, loka_slice_t bytes);
/* Takes a frame from loka_frame_decode: a node's, a snapshot or a bridge's. */
void loka_replica_apply(loka_replica_t *replica, const Loka__V1__Frame *frame);

/* ---- Reading ---- */

size_t loka_replica_count(const loka_replica_t *replica);
/* Walks all members, from a cursor of 0 until NULL. */
loka_reflection_t *loka_replica_next(const loka_replica_t *replica, size_t *cursor);
/* NULL when there is none. While a name has two ids, it finds the greater. */
loka_reflection_t *loka_replica_find(const loka_replica_t *replica, const char *name);
loka_reflection_t *loka_replica_get(const loka_replica_t *replica, uint64_t id);

/* The packed map of shared attributes; no bytes when it lacks the component. */
loka_slice_t loka_reflection_part(const loka_reflection_t *member, const char *component);

/* Lasts as long as the replica. The first `near` builds the spatial grid, whose results include
 * the asker, and leave out members with no body. */
const loka_senses_t *loka_replica_senses(loka_replica_t *replica);

/* ---- For mirror.c ---- */

/* For a frame whose state a snapshot has overtaken: takes only its removals and events. */
void loka_replica_apply_overtaken(loka_replica_t *replica, const Loka__V1__Frame *frame);
/* From now on, whole updates stamp `published_round` with this. */
void loka_replica_begin_round(loka_replica_t *replica, uint64_t round);
void loka_replica_remove(loka_replica_t *replica, loka_reflection_t *member);
/* A removal is remembered until the second call after it. */
void loka_replica_age_tombstones(loka_replica_t *replica);

#endif
