/* Frames for tests, made with the real writer and decoder. */
#ifndef LOKA_TESTS_MIRROR_FRAMES_H
#define LOKA_TESTS_MIRROR_FRAMES_H

#include "mirror/replica.h"

#include <criterion/criterion.h>
#include <criterion/new/assert.h>

/* What an observer has heard. */
typedef struct {
    int changes, removals, events;
    loka_change_t last;
} heard_t;

extern loka_frame_writer_t writer;
extern loka_arena_t arena;

/* These add to `writer`. */
void put_thing(uint64_t id, const char *name, uint64_t placement, double x);
void put_body(uint64_t id, const char *name, loka_frame_body_t body);
void put_removal(uint64_t id, uint64_t placement);
void put_event(void);

/* All that has been added, as a frame that lives in `arena`. */
const Loka__V1__Frame *finish(loka_frame_header_t header);
void listen_to(loka_replica_t *replica, heard_t *heard);
void free_frames(void);

#endif
