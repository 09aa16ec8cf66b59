#include "base/map.h"

#include "base/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t loka_hash(loka_slice_t bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}

/* The slot that holds the key, or the empty one where it would go. */
static size_t probe(const loka_map_t *map, uint64_t key, const char *name)
{
    size_t at = loka_map_home(map, key);
    while (map->slots[at].item &&
           (map->slots[at].key != key || (name && strcmp(map->names[at], name) != 0)))
        at = (at + 1) & (map->capacity - 1);
    return at;
}

static void fill(loka_map_t *map, size_t at, loka_map_slot_t slot, const char *name)
{
    map->slots[at] = slot;
    if (map->names)
        map->names[at] = name;
}

static void grow(loka_map_t *map, bool named)
{
    loka_map_t old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 8;
    map->slots = loka_heap_zeroed(map->capacity * sizeof *map->slots);
    map->names = named ? loka_heap_zeroed(map->capacity * sizeof *map->names) : NULL;
    for (size_t i = 0; i < old.capacity; i++) {
        const char *name = named ? old.names[i] : NULL;
        if (old.slots[i].item)
            fill(map, probe(map, old.slots[i].key, name), old.slots[i], name);
    }
    loka_map_free(&old);
}

static void *put(loka_map_t *map, uint64_t key, const char *name, void *item)
{
    if (map->count * 4 >= map->capacity * 3)
        grow(map, name != NULL);
    size_t at = probe(map, key, name);
    void *old = map->slots[at].item;
    map->count += !old;
    fill(map, at, (loka_map_slot_t){ key, item }, name);
    return old;
}

static void *take(loka_map_t *map, uint64_t key, const char *name)
{
    if (!map->count)
        return NULL;
    size_t hole = probe(map, key, name);
    void *item = map->slots[hole].item;
    if (!item)
        return NULL;

    /* Shifting the followers back keeps every probe unbroken, with no tombstones. */
    size_t mask = map->capacity - 1;
    for (size_t at = (hole + 1) & mask; map->slots[at].item; at = (at + 1) & mask) {
        if (((at - loka_map_home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            fill(map, hole, map->slots[at], name ? map->names[at] : NULL);
            hole = at;
        }
    }
    map->slots[hole].item = NULL;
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
    free(map->names);
    *map = (loka_map_t){ 0 };
}

void *loka_map_next(const loka_map_t *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        void *item = map->slots[(*cursor)++].item;
        if (item)
            return item;
    }
    return NULL;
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
    return names->map.count ? names->map.slots[probe(&names->map, hash, name)].item : NULL;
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
