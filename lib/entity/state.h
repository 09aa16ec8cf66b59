/* Attributes inside a component's struct. A state either owns its text and values, as an entity's
 * does, or borrows them, as a turn's working copy does. */
#ifndef LOKA_ENTITY_STATE_H
#define LOKA_ENTITY_STATE_H

#include "base/buffer.h"
#include "entity/class.h"

/* Borrows from the state. */
loka_value_t loka_attribute_read(const loka_attribute_t *attribute, const void *state);
/* Converts and checks `*value` for the attribute. */
loka_status_t loka_attribute_admit(loka_arena_t *arena, const char *component,
                                   const loka_attribute_t *attribute, loka_value_t *value,
                                   loka_error_t *error);
/* `value` must have been admitted; the state borrows it. */
void loka_attribute_write(const loka_attribute_t *attribute, void *state, loka_value_t value);
bool loka_attribute_equal(const loka_attribute_t *attribute, const void *a, const void *b);

static inline bool loka_attribute_points(const loka_attribute_t *attribute)
{
    return attribute->type == LOKA_TEXT || attribute->type == LOKA_ANY;
}

/* From borrowing to owning, and the end of owning. */
void loka_attribute_own(const loka_attribute_t *attribute, void *state);
void loka_attribute_free(const loka_attribute_t *attribute, void *state);
void loka_state_own(const loka_class_t *class, void *state);
void loka_state_free(const loka_class_t *class, void *state);

static inline uint64_t *loka_state_counters(const loka_class_t *class, const void *state)
{
    return (uint64_t *)((char *)state + class->counters_at);
}

/* What must still happen before a part is in working order. */
enum { LOKA_OWES_RESTORE = 1, LOKA_OWES_HOOK = 2 };

/* Only for a class that `has_debts`. */
static inline uint64_t *loka_state_debts(const loka_class_t *class, const void *state)
{
    return loka_state_counters(class, state) + class->event_count;
}

/* Passes over those that the component has no code for. */
static inline void loka_state_incur(const loka_class_t *class, void *state, uint64_t debts)
{
    if (class->has_debts)
        *loka_state_debts(class, state) |= class->restores_itself ? debts : debts & LOKA_OWES_HOOK;
}

/* Writes a map of attributes as users give it; `precedence` and `only` are passed over. */
loka_status_t loka_state_configure(loka_arena_t *arena, const loka_class_t *class, void *state,
                                   loka_value_t attributes, loka_error_t *error);

/* The stored form: a map of attributes, and of counters as `#EVENT`. Those equal to `base`, if
 * given, are left out. Reading passes over what the component no longer has. */
void loka_state_pack(loka_buffer_t *out, const loka_class_t *class, const void *state,
                     const void *base);
loka_status_t loka_state_unpack(loka_arena_t *arena, const loka_class_t *class, void *state,
                                loka_value_t stored, loka_error_t *error);

#endif
