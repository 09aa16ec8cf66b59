/* A component as the library holds it, and the state that it keeps on an entity. */
#ifndef LOKA_ENTITY_CLASS_H
#define LOKA_ENTITY_CLASS_H

#include "entity/library.h"

typedef struct {
    const loka_component_t *component;
    /* Interned, so they compare by address and outlive the component's code. */
    const char *name, *method_names[LOKA_METHODS_MAX];
    size_t attribute_count, method_count, filter_count, event_count, consumer_count, job_count;

    /* A state is the component's struct, then one counter for each event that it produces. */
    size_t counters_at, state_size;
    void *initial;

    uint32_t version;                /* Of loaded code; otherwise 0. */
    bool restores_itself, has_debts; /* With debts, a last word after the counters holds them. */
    bool saves_itself;               /* Has a `snapshot` filter. */
    bool names_events;               /* Through an attribute. */
    bool is_suspended;
    /* Stands in for code that the node lacks, and keeps the stored attributes as they were. */
    bool is_missing;
} loka_class_t;

const char *loka_library_intern(loka_library_t *library, const char *name);
/* NULL when there is none. A stand-in counts as none. */
loka_class_t *loka_library_class(const loka_library_t *library, const char *name);
loka_class_t *loka_library_class_or_stand_in(loka_library_t *library, const char *name);
bool loka_library_is_replaced(const loka_library_t *library, const loka_class_t *class);
/* Frees the classes that were replaced, once nothing uses them. */
void loka_library_drop_replaced(loka_library_t *library);
/* In order of name, for free(); ends with NULL. */
const loka_class_t **loka_library_classes(const loka_library_t *library);

loka_class_t *loka_class_new(loka_library_t *library, const loka_component_t *component);
void loka_class_destroy(loka_class_t *class);
/* -1 when there is none. */
int loka_class_method(const loka_class_t *class, const char *name);
/* NULL, with a suggestion in `error`, when there is none. */
const loka_attribute_t *loka_component_attribute(const loka_component_t *component,
                                                 const char *name, loka_error_t *error);
loka_value_t loka_method_describe(loka_arena_t *arena, const loka_method_t *method);

#endif
