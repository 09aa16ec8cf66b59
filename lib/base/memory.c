#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("loka: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *loka_heap_zeroed(size_t size)
{
    return checked(calloc(1, size ? size : 1));
}

void *loka_heap_resize(void *memory, size_t size)
{
    return checked(realloc(memory, size ? size : 1));
}

void *loka_heap_copy(const void *bytes, size_t size)
{
    void *copy = loka_heap_resize(NULL, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *loka_heap_text(const char *text)
{
    return checked(strdup(text));
}

char *loka_heap_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(size < 0 ? NULL : text);
}

void loka_array_grow(void *items, size_t *capacity, size_t item_size)
{
    void *memory;
    memcpy(&memory, items, sizeof memory);
    *capacity = *capacity ? *capacity * 2 : 8;
    memory = loka_heap_resize(memory, *capacity * item_size);
    memcpy(items, &memory, sizeof memory);
}
