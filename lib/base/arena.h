/* Memory that is freed all at once. All zeros is an empty arena. */
#ifndef LOKA_BASE_ARENA_H
#define LOKA_BASE_ARENA_H

#include <loka/status.h>

#include <stdarg.h>
#include <stddef.h>

typedef struct {
    struct loka_arena_block *blocks;
    char *next;
    size_t room;
    size_t size; /* Of all its blocks. */
} loka_arena_t;

void loka_arena_grow(loka_arena_t *arena, size_t size);

/* Not zeroed. Aligned for any type. */
static inline void *loka_arena_allocate(loka_arena_t *arena, size_t size)
{
    size = (size + 15) & ~(size_t)15;
    if (size >= arena->room)
        loka_arena_grow(arena, size);
    arena->room -= size;
    arena->next += size;
    return arena->next - size;
}

#define LOKA_ARENA_NEW(arena, type, count)                                                         \
    ((type *)loka_arena_allocate(arena, sizeof(type) * (count)))

/* A copy with a NUL after it. */
char *loka_arena_copy(loka_arena_t *arena, const void *bytes, size_t size);
LOKA_PRINTF(2) char *loka_arena_format(loka_arena_t *arena, const char *format, ...);
char *loka_arena_vformat(loka_arena_t *arena, const char *format, va_list arguments);

/* Frees all that was allocated, and keeps one ordinary block for the next use. */
void loka_arena_reset(loka_arena_t *arena);
void loka_arena_free(loka_arena_t *arena);

#endif
