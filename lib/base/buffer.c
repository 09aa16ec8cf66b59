#include "base/buffer.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

void loka_buffer_grow(loka_buffer_t *buffer, size_t room)
{
    size_t needed = buffer->size + room;
    size_t doubled = buffer->capacity ? buffer->capacity * 2 : 64;
    buffer->capacity = needed > doubled ? needed : doubled;
    buffer->data = loka_heap_resize(buffer->data, buffer->capacity);
}

void loka_buffer_free(loka_buffer_t *buffer)
{
    free(buffer->data);
    *buffer = (loka_buffer_t){ 0 };
}

void loka_buffer_print(loka_buffer_t *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    va_start(arguments, format);
    vsnprintf((char *)loka_buffer_extend(buffer, size), size + 1, format, arguments);
    va_end(arguments);
}
