/* An environment's `space`, as its members see it. For components with `senses`. */
#ifndef LOKA_COMPONENTS_ROOM_H
#define LOKA_COMPONENTS_ROOM_H

#include <loka/component.h>

typedef struct {
    loka_vec3_t min, max;
} room_t;

/* The shared attributes of the space that the entity is in; void when there is none. */
loka_value_t room_space(loka_turn_t *turn);
/* From a map with `min` and `max`. False when it is unbounded. */
bool room_read(loka_value_t bounds, room_t *out);

#endif
