/* Runs of bytes. */
#ifndef LOKA_BASE_BUFFER_H
#define LOKA_BASE_BUFFER_H

#include <loka/status.h>

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Borrowed. */
typedef struct {
    const void *data;
    size_t size;
} loka_slice_t;

/* Owned and growing; all zeros is empty. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
} loka_buffer_t;

void loka_buffer_grow(loka_buffer_t *buffer, size_t room);
void loka_buffer_free(loka_buffer_t *buffer);
/* Appends text, and leaves a NUL after it that `size` does not count. */
LOKA_PRINTF(2) void loka_buffer_print(loka_buffer_t *buffer, const char *format, ...);

/* Adds `size` bytes for the caller to fill. */
static inline uint8_t *loka_buffer_extend(loka_buffer_t *buffer, size_t size)
{
    if (buffer->capacity - buffer->size <= size)
        loka_buffer_grow(buffer, size + 1);
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void loka_buffer_append(loka_buffer_t *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(loka_buffer_extend(buffer, size), data, size);
}

static inline loka_slice_t loka_buffer_slice(const loka_buffer_t *buffer)
{
    return (loka_slice_t){ buffer->data, buffer->size };
}

static inline loka_slice_t loka_slice_of(const char *text)
{
    return (loka_slice_t){ text, strlen(text) };
}

static inline bool loka_slice_equal(loka_slice_t a, loka_slice_t b)
{
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

#endif
