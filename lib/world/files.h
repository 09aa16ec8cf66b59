/* Whole files and folders. Each error names the path and the system's reason. */
#ifndef LOKA_WORLD_FILES_H
#define LOKA_WORLD_FILES_H

#include "base/arena.h"
#include "base/buffer.h"

/* "cannot ACTION PATH: REASON", from errno. LOKA_NOT_FOUND when there is no such file. */
loka_status_t loka_file_fail(loka_error_t *error, const char *action, const char *path);

/* A regular file of at most `size_max` bytes, with a NUL after it. */
loka_status_t loka_file_read(loka_arena_t *arena, const char *path, size_t size_max,
                             loka_slice_t *out, loka_error_t *error);
/* All or nothing, on disk when it returns, and readable by its owner alone. */
loka_status_t loka_file_write(const char *path, loka_slice_t content, loka_error_t *error);
/* Flushes the folder that holds `path`, so that a new name there survives a power cut. */
void loka_file_sync_name(const char *path);

/* With the folders above it, each open to its owner alone. It may exist already. */
loka_status_t loka_folder_make(const char *path, loka_error_t *error);
/* With all that is in it. */
void loka_folder_remove(const char *path);
/* The sorted names that do not start with a dot, then NULL; none when there is no such folder. */
const char **loka_folder_list(loka_arena_t *arena, const char *path);
bool loka_is_folder(const char *path);
const char *loka_folder_of(loka_arena_t *arena, const char *path);

#endif
