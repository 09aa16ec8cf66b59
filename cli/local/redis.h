/* The private Redis of a local cluster. `world` is a world's folder in the data folder. */
#ifndef LOKA_CLI_LOCAL_REDIS_H
#define LOKA_CLI_LOCAL_REDIS_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdio.h>

const char *redis_folder(loka_arena_t *arena, const char *world);
const char *redis_socket(loka_arena_t *arena, const char *sockets);
/* The command line that runs it; ends with NULL. */
const char *const *redis_command(loka_arena_t *arena, const char *world, const char *socket_path);

/* True once it has loaded its data. */
bool redis_answers(const char *socket_path);
/* Asks for a snapshot of this instant. The stream then holds its `*size` bytes; close it after. */
FILE *redis_open_snapshot(const char *socket_path, size_t *size, loka_error_t *error);

/* Restoring takes two steps, so that a crash leaves either the old data or the new. First write a
 * snapshot at the path that `draft` returns, and `offer` it; then, while Redis is not running,
 * `adopt` it. */
loka_status_t redis_draft_data(loka_arena_t *arena, const char *world, const char **snapshot_path,
                               loka_error_t *error);
void redis_discard_draft(loka_arena_t *arena, const char *world);
loka_status_t redis_offer_data(loka_arena_t *arena, const char *world, loka_error_t *error);
/* Harmless when none is on offer. `*kept` is where the old data went, or NULL. */
loka_status_t redis_adopt_data(loka_arena_t *arena, const char *world, const char **kept,
                               loka_error_t *error);

#endif
