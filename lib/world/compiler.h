/* Turns a world's C and rules into a shared object, with the system's `cc`. */
#ifndef LOKA_WORLD_COMPILER_H
#define LOKA_WORLD_COMPILER_H

#include "base/arena.h"
#include "base/buffer.h"

typedef struct {
    const char *const *paths; /* C files or one .rules file, then the headers they may include. */
    size_t count;
    const char *cache; /* A folder; may be NULL. */
} loka_sources_t;

/* `*hash` stands for the sources, the public headers and the flags. Results live in `arena`. What
 * the compiler says about code that it refuses is added to `complaints`. */
loka_status_t loka_compile(loka_arena_t *arena, const loka_sources_t *sources, const char **hash,
                           loka_slice_t *code, loka_buffer_t *complaints, loka_error_t *error);

bool loka_has_ending(const char *text, const char *ending);

#endif
