/* What must be done to an entity when its description has changed. No I/O. */
#ifndef LOKA_WORLD_CHANGES_H
#define LOKA_WORLD_CHANGES_H

#include "base/arena.h"

#include <loka/value.h>

/* The argument of `loka.update` that leads to `after` from any of the descriptions in the list
 * `befores`, and touches nothing on which they all agree with it. Empty when there is nothing to
 * do. */
loka_value_t loka_changes_between(loka_arena_t *arena, loka_value_t befores, loka_value_t after);

#endif
