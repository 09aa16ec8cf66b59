/* Whether a value is sound, and whether it has a declared type. */
#ifndef LOKA_VALUE_CHECK_H
#define LOKA_VALUE_CHECK_H

#include "base/arena.h"

#include <loka/value.h>

/* For values that users' code built: valid text, finite numbers, and not too deep. */
loka_status_t loka_value_check(loka_value_t value, loka_error_t *error);

/* Gives `*value` the type, when that loses nothing: 2 to 2.0 and back, [1, 2, 3] to a vec3. */
bool loka_value_convert(loka_arena_t *arena, loka_value_t *value, loka_type_t type);

/* For messages: "a whole number", "a list of 3 numbers". */
const char *loka_type_phrase(loka_type_t type);
/* For messages: the value's JSON, cut short when it is long. */
const char *loka_value_excerpt(loka_arena_t *arena, loka_value_t value);

typedef union {
    loka_value_t items[4];
    loka_entry_t entries[2];
} loka_spelling_t;

/* A vec3, quat or pose as the list or map that it travels as; any other value as it is. */
loka_value_t loka_value_spell(loka_value_t value, loka_spelling_t *storage);

/* The bytes that a deep copy takes. */
size_t loka_value_footprint(loka_value_t value);
/* A deep copy in `arena`. */
loka_value_t loka_value_clone(loka_arena_t *arena, loka_value_t value);

/* The map with that entry replaced or added. Void counts as an empty map. */
loka_value_t loka_value_with(loka_arena_t *arena, loka_value_t map, const char *key,
                             loka_value_t value);

#endif
