/* Writes event.proto's Event. */
#ifndef LOKA_BRIDGE_EVENT_H
#define LOKA_BRIDGE_EVENT_H

#include "base/arena.h"
#include "base/buffer.h"

#include <loka/watch.h>

/* Appends it to `out`. The value is as it was unpacked, so a pose is still a map. */
void event_encode(const loka_watched_t *event, loka_arena_t *arena, loka_buffer_t *out);

#endif
