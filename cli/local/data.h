/* The data folder, $LOKA_DATA or ./.loka:
 *
 *     lock, turn           locks: of the running supervisor, and of whoever applies a world
 *     cluster.json         how to reach the running cluster
 *     state.json, nodes    what its supervisor tells other commands, and what `scale` asks of it
 *     sockets/
 *     cache/               compiled components
 *     last                 a link to the world that was started last
 *     worlds/NAME-HASH/    source, keys.json, token, redis/, logs/
 *
 * Results live in the arena. */
#ifndef LOKA_CLI_LOCAL_DATA_H
#define LOKA_CLI_LOCAL_DATA_H

#include "base/arena.h"

#include <stdbool.h>

/* The absolute path of something in it. */
const char *data_path(loka_arena_t *arena, const char *name);
/* Makes it, or closes it to other users. */
loka_status_t data_prepare(loka_arena_t *arena, loka_error_t *error);
/* A path to sockets/ that is short enough for a socket's address while this process lives. */
const char *data_sockets(loka_arena_t *arena);

/* Holds the lock until this process ends. It is the kernel's, so it cannot go stale. */
loka_status_t data_lock(loka_arena_t *arena, loka_error_t *error);
/* The process that holds it; 0 for none. Not for the holder, who would lose it. */
int data_holder(void);
loka_status_t data_require_cluster(loka_arena_t *arena, loka_error_t *error);
bool data_has_cluster_file(const char *path);
/* Waits until nobody else is applying a world. Close the result, unless it is -1, to end the turn.
 */
int data_take_turn(loka_arena_t *arena);

/* The folder for the world whose file is at the absolute path `source`; made if it is new. */
loka_status_t data_world(loka_arena_t *arena, const char *source, const char **folder,
                         loka_error_t *error);
/* That path again, or "". */
const char *data_world_source(loka_arena_t *arena, const char *folder);
loka_status_t data_last_world(loka_arena_t *arena, const char **folder, loka_error_t *error);
loka_status_t data_set_last_world(loka_arena_t *arena, const char *folder, loka_error_t *error);
/* The absolute path of the world file that `path` stands for. */
loka_status_t data_locate_source(loka_arena_t *arena, const char *path, const char **source,
                                 loka_error_t *error);

#endif
