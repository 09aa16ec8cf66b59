#include "base/map.h"

#include "base/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t loka_hash(loka_slice_t bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}

typedef struct {
    loka_map_slot_t slot;
    const char *name;
} named_slot_t;

static inline size_t stride(const loka_map_t *map)
{
    return map->is_named ? sizeof(named_slot_t) : sizeof(loka_map_slot_t);
}

static inline loka_map_slot_t *slot_at(const loka_map_t *map, size_t at)
{
    return (loka_map_slot_t *)((char *)map->slots + at * stride(map));
}

static inline const char *name_at(const loka_map_t *map, size_t at)
{
    return map->is_named ? ((named_slot_t *)slot_at(map, at))->name : NULL;
}

/* The slot that holds the key, or the empty one where it would go. */
static inline size_t probe(const loka_map_t *map, uint64_t key, const char *name)
{
    size_t at = loka_map_home(map, key);
    while (slot_at(map, at)->item &&
           (slot_at(map, at)->key != key ||
            (name && strcmp(((named_slot_t *)slot_at(map, at))->name, name) != 0)))
        at = (at + 1) & (map->capacity - 1);
    return at;
}

static void fill(loka_map_t *map, size_t at, loka_map_slot_t slot, const char *name)
{
    *slot_at(map, at) = slot;
    if (map->is_named)
        ((named_slot_t *)slot_at(map, at))->name = name;
}

static void grow(loka_map_t *map, bool is_named)
{
    loka_map_t old = *map;
    map->is_named = is_named;
    map->capacity = old.capacity ? old.capacity * 2 : 8;
    map->slots = loka_heap_zeroed(map->capacity * stride(map));
    for (size_t i = 0; i < old.capacity; i++) {
        const loka_map_slot_t *slot = slot_at(&old, i);
        if (slot->item)
            fill(map, probe(map, slot->key, name_at(&old, i)), *slot, name_at(&old, i));
    }
    loka_map_free(&old);
}

static void *put(loka_map_t *map, uint64_t key, const char *name, void *item)
{
    if (map->count * 4 >= map->capacity * 3)
        grow(map, name != NULL);
    size_t at = probe(map, key, name);
    void *old = slot_at(map, at)->item;
    map->count += !old;
    fill(map, at, (loka_map_slot_t){ key, item }, name);
    return old;
}

static void *take(loka_map_t *map, uint64_t key, const char *name)
{
    if (!map->count)
        return NULL;
    size_t hole = probe(map, key, name);
    void *item = slot_at(map, hole)->item;
    if (!item)
        return NULL;

    /* Shifting the followers back keeps every probe unbroken, with no tombstones. */
    size_t mask = map->capacity - 1;
    for (size_t at = (hole + 1) & mask; slot_at(map, at)->item; at = (at + 1) & mask) {
        if (((at - loka_map_home(map, slot_at(map, at)->key)) & mask) >= ((at - hole) & mask)) {
            fill(map, hole, *slot_at(map, at), name_at(map, at));
            hole = at;
        }
    }
    slot_at(map, hole)->item = NULL;
    map->count--;
    return item;
}

void *loka_map_put(loka_map_t *map, uint64_t key, void *item)
{
    return put(map, key, NULL, item);
}

void *loka_map_remove(loka_map_t *map, uint64_t key)
{
    return take(map, key, NULL);
}

void loka_map_free(loka_map_t *map)
{
    free(map->slots);
    *map = (loka_map_t){ 0 };
}

void *loka_map_next(const loka_map_t *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        void *item = slot_at(map, (*cursor)++)->item;
        if (item)
            return item;
    }
    return NULL;
}

const char *loka_names_name_at(const loka_names_t *names, size_t cursor)
{
    return name_at(&names->map, cursor - 1);
}

void *loka_map_list(const loka_map_t *map)
{
    void **items = loka_heap_zeroed((map->count + 1) * sizeof *items);
    size_t cursor = 0;
    for (size_t i = 0; i < map->count; i++)
        items[i] = loka_map_next(map, &cursor);
    return items;
}

void *loka_names_put(loka_names_t *names, const char *name, void *item)
{
    return put(&names->map, loka_hash(loka_slice_of(name)), name, item);
}

void *loka_names_get_hashed(const loka_names_t *names, const char *name, uint64_t hash)
{
    return names->map.count ? slot_at(&names->map, probe(&names->map, hash, name))->item : NULL;
}

void *loka_names_get(const loka_names_t *names, const char *name)
{
    return loka_names_get_hashed(names, name, loka_hash(loka_slice_of(name)));
}

void *loka_names_remove(loka_names_t *names, const char *name)
{
    return take(&names->map, loka_hash(loka_slice_of(name)), name);
}

void loka_names_free(loka_names_t *names)
{
    loka_map_free(&names->map);
}
