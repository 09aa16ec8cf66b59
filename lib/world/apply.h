/* Bringing a cluster in line with a world. */
#ifndef LOKA_WORLD_APPLY_H
#define LOKA_WORLD_APPLY_H

#include "world/remote.h"
#include "world/world.h"

typedef struct {
    size_t components, created, changed, revived, set_aside, destroyed, connected, disconnected;
    size_t failed;
    loka_buffer_t notes; /* Lines on what failed or was left out. The caller frees it. */
} loka_tally_t;

/* Changes what has changed since the last apply. When it fails or is cut off, applying this or any
 * other version of the world again finishes the job. */
loka_status_t loka_world_apply(const loka_world_t *world, const loka_remote_t *remote,
                               loka_tally_t *tally);

/* Returns one environment to `world`, or to the world as last applied when that is NULL. Transient
 * members, such as avatars, stay as they are. */
loka_status_t loka_world_reset(const loka_world_t *world, const char *environment,
                               const loka_remote_t *remote, loka_tally_t *tally);

#endif
