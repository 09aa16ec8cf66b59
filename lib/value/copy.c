/* Deep copies. Each is one block that the value points to, so one free() ends it. */
#include "base/memory.h"
#include "value/check.h"

static size_t rounded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

/* The bytes that a value points to directly. */
static size_t own_size(loka_value_t value)
{
    switch (value.type) {
    case LOKA_TEXT:
    case LOKA_BYTES:
        return value.count;
    case LOKA_VEC3:
        return sizeof(loka_vec3_t);
    case LOKA_QUAT:
        return sizeof(loka_quat_t);
    case LOKA_POSE:
        return sizeof(loka_pose_t);
    case LOKA_LIST:
        return value.count * sizeof(loka_value_t);
    case LOKA_MAP:
        return value.count * sizeof(loka_entry_t);
    default:
        return 0;
    }
}

static bool points(loka_value_t value)
{
    return value.type >= LOKA_TEXT;
}

size_t loka_value_footprint(loka_value_t value)
{
    if (!points(value))
        return 0;
    size_t size = rounded(own_size(value) + 1);
    for (size_t i = 0; value.type == LOKA_LIST && i < value.count; i++)
        size += loka_value_footprint(value.items[i]);
    for (size_t i = 0; value.type == LOKA_MAP && i < value.count; i++)
        size += loka_value_footprint(loka_text(value.entries[i].key)) +
                loka_value_footprint(value.entries[i].value);
    return size;
}

static loka_value_t copy_to(char **next, loka_value_t value)
{
    if (!points(value))
        return value;
    size_t size = own_size(value);
    void *copy = *next;
    if (size)
        memcpy(copy, value.bytes, size);
    (*next)[size] = 0;
    *next += rounded(size + 1);

    loka_value_t *items = copy;
    loka_entry_t *entries = copy;
    for (size_t i = 0; value.type == LOKA_LIST && i < value.count; i++)
        items[i] = copy_to(next, items[i]);
    for (size_t i = 0; value.type == LOKA_MAP && i < value.count; i++) {
        entries[i].key = copy_to(next, loka_text(entries[i].key)).text;
        entries[i].value = copy_to(next, entries[i].value);
    }
    value.bytes = copy;
    return value;
}

loka_value_t loka_value_copy(loka_value_t value)
{
    if (!points(value))
        return value;
    char *block = loka_heap_resize(NULL, loka_value_footprint(value));
    return copy_to(&block, value);
}

loka_value_t loka_value_clone(loka_arena_t *arena, loka_value_t value)
{
    if (!points(value))
        return value;
    char *block = loka_arena_allocate(arena, loka_value_footprint(value));
    return copy_to(&block, value);
}

void loka_value_free(loka_value_t *value)
{
    if (points(*value))
        free((void *)value->bytes);
    *value = loka_void();
}
