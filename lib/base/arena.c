#include "base/arena.h"

#include "base/memory.h"

#include <stdalign.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK_SIZE = 64 << 10 };

struct loka_arena_block {
    struct loka_arena_block *older;
    size_t size;
    alignas(16) char bytes[];
};

void loka_arena_grow(loka_arena_t *arena, size_t size)
{
    size = size > BLOCK_SIZE ? size : BLOCK_SIZE;
    struct loka_arena_block *block = loka_heap_resize(NULL, sizeof *block + size);
    block->older = arena->blocks;
    block->size = size;
    *arena = (loka_arena_t){ block, block->bytes, size, arena->size + size };
}

char *loka_arena_copy(loka_arena_t *arena, const void *bytes, size_t size)
{
    char *copy = loka_arena_allocate(arena, size + 1);
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = 0;
    return copy;
}

char *loka_arena_vformat(loka_arena_t *arena, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, measured) + 1;
    va_end(measured);

    char *text = loka_arena_allocate(arena, size);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *loka_arena_format(loka_arena_t *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = loka_arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

void loka_arena_reset(loka_arena_t *arena)
{
    struct loka_arena_block *block = arena->blocks;
    while (block && (block->older || block->size != BLOCK_SIZE)) {
        struct loka_arena_block *older = block->older;
        free(block);
        block = older;
    }
    *arena =
        block ? (loka_arena_t){ block, block->bytes, BLOCK_SIZE, BLOCK_SIZE } : (loka_arena_t){ 0 };
}

void loka_arena_free(loka_arena_t *arena)
{
    loka_arena_reset(arena);
    free(arena->blocks);
    *arena = (loka_arena_t){ 0 };
}
