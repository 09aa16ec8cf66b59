/* What the parts of lib/world that read a world file share. */
#ifndef LOKA_WORLD_READER_H
#define LOKA_WORLD_READER_H

#include "world/document.h"
#include "world/world.h"

typedef struct {
    loka_world_t *world;
    loka_buffer_t *faults;
    size_t fault_count;
    loka_fault_t fault; /* The one that a failing function has just found. */
    loka_names_t kinds, environments;
    loka_buffer_t packed;
    size_t packed_total;
} loka_reader_t;

/* Fills the world from the file's tree. False when there were faults. */
bool loka_read_sections(loka_reader_t *reader, const loka_yaml_t *root);
/* Checks every `parent`, and sorts the entities by rank. */
void loka_read_parents(loka_reader_t *reader);

/* Reports `reader->fault` unless `status` is LOKA_OK. False once there are too many to go on. */
bool loka_reader_note(loka_reader_t *reader, loka_status_t status);

/* A map, or nothing at all, which has no items. `what` names it in the fault. */
loka_status_t loka_read_map(loka_reader_t *reader, const loka_yaml_t *node, const char *what);
/* The item of `names` that the node names. `what` is "kind" or "environment". */
loka_status_t loka_read_reference(loka_reader_t *reader, const loka_yaml_t *node,
                                  const loka_names_t *names, const char *what, void **out);
/* "; did you mean 'X'?" or "". */
const char *loka_reader_hint(loka_reader_t *reader, const loka_names_t *names, const char *wanted);

/* Adds an entity's `process`, which is a map, to the world. */
loka_status_t loka_read_process(loka_reader_t *reader, const char *name, const loka_yaml_t *node);

/* {COMPONENT: {ATTRIBUTE: VALUE}}, laid over `*components`. Lent ones may have `only`. */
loka_status_t loka_read_components(loka_reader_t *reader, const loka_yaml_t *node, bool are_lent,
                                   loka_value_t *components);

#endif
