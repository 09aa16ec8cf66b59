/* A module from outside: {consumes: [[EVENT, TYPE]], produces: [[EVENT, TYPE]]}. A type is written
 * as its shape, or else its name. */
#ifndef LOKA_ENTITY_FACE_H
#define LOKA_ENTITY_FACE_H

#include "entity/class.h"

enum { LOKA_RENAMES_MAX = 256 };

/* One entry of a component's `produces` or `consumes`, with `by_attribute` worked out. */
typedef struct {
    loka_value_t names;
    size_t count;
    loka_event_type_t declared;
} loka_events_t;

loka_events_t loka_events_declared(const loka_component_t *component, const void *state,
                                   loka_event_type_t declared);
/* Its name is "" where the attribute holds no name. */
loka_event_type_t loka_events_at(const loka_events_t *events, size_t index);
/* False when `name` is not among them. */
bool loka_events_find(const loka_events_t *events, const char *name, loka_event_type_t *out);

static inline loka_event_type_t loka_consumer_type(const loka_consumer_t *consumer)
{
    return (loka_event_type_t){ consumer->name, consumer->type, consumer->shape,
                                consumer->by_attribute };
}

const char *loka_event_type_text(loka_event_type_t type);
/* Whether values of the first type may suit the second. Each is still checked on arrival. */
bool loka_event_types_agree(const char *produced, const char *consumed);
/* Converts `*value` to the type; false when it does not have it. */
bool loka_event_admit(loka_arena_t *arena, loka_event_type_t type, loka_value_t *value);

/* All zeros is empty. It borrows from the states that are added. */
typedef struct {
    loka_value_t consumes, produces;
} loka_face_t;

void loka_face_add(loka_arena_t *arena, loka_face_t *face, const loka_class_t *class,
                   const void *state, bool consumes);
/* Adds components as a world file gives them: {COMPONENT: {ATTRIBUTE: VALUE}}. */
void loka_face_add_described(loka_arena_t *arena, loka_face_t *face, const loka_library_t *library,
                             loka_value_t components);

typedef struct {
    const char *name;
    loka_face_t face;
    loka_value_t map; /* {OUT: IN}: the names under which its events reach the other end. */
} loka_end_t;

/* Fails on the first event, in either direction, that one end produces and the other cannot take.
 */
loka_status_t loka_ends_check(const loka_end_t *a, const loka_end_t *b, loka_error_t *error);
loka_status_t loka_map_of_events_check(loka_value_t map, loka_error_t *error);

static inline const char *loka_event_renamed(loka_value_t map, const char *event)
{
    return map.count ? loka_value_text(loka_value_get(map, event), event) : event;
}

#endif
