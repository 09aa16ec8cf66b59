/* A running world, as a world file. */
#ifndef LOKA_WORLD_SAVE_H
#define LOKA_WORLD_SAVE_H

#include "base/buffer.h"
#include "world/remote.h"

/* The file's content as a value: kinds, stored entities, and the connections between those.
 * Attributes that are as their component or kind starts them are left out. */
loka_status_t loka_world_survey(const loka_remote_t *remote, loka_value_t *out);

/* As YAML that reads back as the same value. Fails on bytes, which a world file cannot hold. */
loka_status_t loka_world_write(loka_value_t world, loka_buffer_t *out, loka_error_t *error);

#endif
