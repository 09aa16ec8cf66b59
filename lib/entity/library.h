/* The components that a process knows, by name. One thread. */
#ifndef LOKA_ENTITY_LIBRARY_H
#define LOKA_ENTITY_LIBRARY_H

#include "base/arena.h"

#include <loka/component.h>

typedef struct loka_library loka_library_t;

/* `stock` ends with NULL. */
loka_library_t *loka_library_new(const loka_component_t *const *stock);
void loka_library_destroy(loka_library_t **library);

/* Checks the description, borrows it, and lets it replace a component of the same name. */
loka_status_t loka_library_add(loka_library_t *library, const loka_component_t *component,
                               loka_error_t *error);
/* NULL, with a suggestion in `error`, when there is none. */
const loka_component_t *loka_library_find(const loka_library_t *library, const char *name,
                                          loka_error_t *error);

/* Whether the component has the attribute, and the value suits it. */
loka_status_t loka_component_check_attribute(const loka_component_t *component,
                                             const char *attribute, loka_value_t value,
                                             loka_error_t *error);
/* Whether it has a method or filter of that name, which `only` may list. */
loka_status_t loka_component_check_method(const loka_component_t *component, const char *method,
                                          loka_error_t *error);

/* {name, summary, precedence, attributes: {NAME: {type, shared, live, initial}}, methods, filters,
 * events, consumes} */
loka_value_t loka_component_describe(loka_arena_t *arena, const loka_component_t *component);
/* Fails, with the way forward, when stored values of the description `before` would not fit. */
loka_status_t loka_component_check_upgrade(loka_value_t before, const loka_component_t *after,
                                           loka_error_t *error);

#endif
