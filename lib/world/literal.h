/* From YAML's nodes to values. */
#ifndef LOKA_WORLD_LITERAL_H
#define LOKA_WORLD_LITERAL_H

#include "world/document.h"

#include <loka/value.h>

/* A scalar with no quotes takes the `declared` type when it spells one; otherwise it is read by
 * YAML 1.2's core schema. The value borrows its text from the node. */
loka_status_t loka_yaml_value(loka_arena_t *arena, const loka_yaml_t *node, loka_type_t declared,
                              loka_value_t *out, loka_fault_t *fault);

#endif
