/* What has changed in a replica since it was last cleared. Changes to one entity conflate. */
#ifndef LOKA_BRIDGE_DELTA_H
#define LOKA_BRIDGE_DELTA_H

#include "mirror/replica.h"

typedef struct delta delta_t;

/* Becomes the replica's observer. */
delta_t *delta_new(loka_replica_t *replica);
void delta_destroy(delta_t **delta);

bool delta_is_empty(const delta_t *delta);
void delta_clear(delta_t *delta);

/* Each appends one frame to `out`: of the changes and events, or of every member. */
void delta_write(delta_t *delta, const loka_frame_header_t *header, loka_buffer_t *out);
void delta_write_whole(delta_t *delta, const loka_frame_header_t *header, loka_buffer_t *out);
/* The events alone, as pieces of a frame. */
loka_slice_t delta_events(const delta_t *delta);

#endif
