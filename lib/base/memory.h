/* The heap. Sizes are checked against limits where they enter, so running out aborts. */
#ifndef LOKA_BASE_MEMORY_H
#define LOKA_BASE_MEMORY_H

#include <loka/status.h>

#include <stddef.h>
#include <stdlib.h>

#define LOKA_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define LOKA_NEW(type) ((type *)loka_heap_zeroed(sizeof(type)))

__attribute__((returns_nonnull)) void *loka_heap_zeroed(size_t size);
__attribute__((returns_nonnull)) void *loka_heap_resize(void *memory, size_t size);
__attribute__((returns_nonnull)) void *loka_heap_copy(const void *bytes, size_t size);
__attribute__((returns_nonnull)) char *loka_heap_text(const char *text);
__attribute__((returns_nonnull)) LOKA_PRINTF(1) char *loka_heap_format(const char *format, ...);

/* A growing array; all zeros is empty. Items move when it grows. */
#define LOKA_ARRAY(type)                                                                           \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* `item` must not refer to the array's count. */
#define LOKA_PUSH(array, ...)                                                                      \
    ((array).count == (array).capacity                                                             \
         ? loka_array_grow(&(array).items, &(array).capacity, sizeof(__typeof__(*(array).items)))  \
         : (void)0,                                                                                \
     (void)((array).items[(array).count++] = (__VA_ARGS__)))

/* Points `item` at each in turn. Also walks a list value. The array must not grow meanwhile. */
#define LOKA_EACH(item, array)                                                                     \
    for (__typeof__(*(array).items) *(item) = (array).items;                                       \
         (array).count && (item) < (array).items + (array).count; (item)++)

void loka_array_grow(void *items, size_t *capacity, size_t item_size);

#endif
