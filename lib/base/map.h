/* Hash maps to non-NULL pointers, by number and by name. All zeros is empty.
 *
 * These use open addressing, at 16 or 24 bytes a slot, where uthash would add 56 bytes and a
 * chain of cache misses to every entity. Their order depends only on what was put in. */
#ifndef LOKA_BASE_MAP_H
#define LOKA_BASE_MAP_H

#include "base/buffer.h"

#include <stddef.h>

typedef struct {
    uint64_t key;
    void *item;
} loka_map_slot_t;

typedef struct {
    loka_map_slot_t *slots;
    size_t count, capacity;
    bool is_named; /* Then each slot has its name after it, in the same cache line. */
} loka_map_t;

typedef struct {
    loka_map_t map;
} loka_names_t;

static inline size_t loka_map_home(const loka_map_t *map, uint64_t key)
{
    return (size_t)((key * 0x9E3779B97F4A7C15U) >> 32) & (map->capacity - 1);
}

/* A hint that the key is about to be looked up. */
static inline void loka_map_prefetch(const loka_map_t *map, uint64_t key)
{
    if (map->count)
        __builtin_prefetch(&map->slots[loka_map_home(map, key)]);
}

static inline void *loka_map_get(const loka_map_t *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    size_t at = loka_map_home(map, key);
    while (map->slots[at].item && map->slots[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return map->slots[at].item;
}

/* Each returns the item that was there, if any. */
void *loka_map_put(loka_map_t *map, uint64_t key, void *item);
void *loka_map_remove(loka_map_t *map, uint64_t key);
/* Frees the map, not its items. */
void loka_map_free(loka_map_t *map);

/* The same in every process: it also picks a name's virtual server. */
uint64_t loka_hash(loka_slice_t bytes);

/* The map borrows `name`, which is best kept inside the item. */
void *loka_names_put(loka_names_t *names, const char *name, void *item);
void *loka_names_get(const loka_names_t *names, const char *name);
void *loka_names_get_hashed(const loka_names_t *names, const char *name, uint64_t hash);
void *loka_names_remove(loka_names_t *names, const char *name);
void loka_names_free(loka_names_t *names);

/* The next item from `*cursor` on, or NULL. */
void *loka_map_next(const loka_map_t *map, size_t *cursor);
/* The name of the item that loka_map_next gave when it left this cursor. */
const char *loka_names_name_at(const loka_names_t *names, size_t cursor);
/* Every item, in an array for free() that ends with NULL: for loops that change the map. */
void *loka_map_list(const loka_map_t *map);

/* Sets the declared pointer `item` to each in turn. The map must not change meanwhile. */
#define LOKA_MAP_EACH(item, from)                                                                  \
    for (size_t item##_cursor = 0; ((item) = loka_map_next(from, &item##_cursor));)
#define LOKA_NAMES_EACH(item, from) LOKA_MAP_EACH (item, &(from)->map)

#endif
