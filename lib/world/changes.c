#include "world/changes.h"

#include "base/memory.h"
#include "value/check.h"

static bool has_key(loka_value_t map, const char *key)
{
    for (size_t i = 0; map.type == LOKA_MAP && i < map.count; i++)
        if (!strcmp(map.entries[i].key, key))
            return true;
    return false;
}

static loka_value_t attributes_of(loka_value_t description, const char *component)
{
    return loka_value_get(loka_value_get(description, "components"), component);
}

static loka_value_t keys_of(loka_arena_t *arena, loka_value_t map)
{
    loka_value_t *keys = LOKA_ARENA_NEW(arena, loka_value_t, map.count);
    for (size_t i = 0; i < map.count; i++)
        keys[i] = loka_text(map.entries[i].key);
    return loka_list(keys, map.count);
}

/* Adds the keys of `before` that `after` lacks to the map `lost`. */
static loka_value_t with_lost_keys(loka_arena_t *arena, loka_value_t lost, loka_value_t before,
                                   loka_value_t after)
{
    for (size_t i = 0; i < before.count; i++)
        if (!has_key(after, before.entries[i].key))
            lost = loka_value_with(arena, lost, before.entries[i].key, loka_void());
    return lost;
}

/* Void when the component needs neither attaching nor setting. */
static loka_value_t to_set(loka_arena_t *arena, const char *component, loka_value_t befores,
                           loka_value_t wanted)
{
    loka_value_t set = loka_void();
    LOKA_EACH (before, befores) {
        loka_value_t had = attributes_of(*before, component);
        if (had.type == LOKA_VOID)
            return wanted;
        for (size_t i = 0; i < wanted.count; i++) {
            const loka_entry_t *entry = &wanted.entries[i];
            if (!has_key(had, entry->key) ||
                !loka_value_equal(loka_value_get(had, entry->key), entry->value))
                set = loka_value_with(arena, set, entry->key, entry->value);
        }
    }
    return set;
}

static void change_component(loka_arena_t *arena, const loka_entry_t *wanted, loka_value_t befores,
                             loka_value_t *sets, loka_value_t *unsets)
{
    loka_value_t set = to_set(arena, wanted->key, befores, wanted->value), lost = loka_void();
    LOKA_EACH (before, befores)
        lost = with_lost_keys(arena, lost, attributes_of(*before, wanted->key), wanted->value);
    if (set.type != LOKA_VOID)
        *sets = loka_value_with(arena, *sets, wanted->key, set);
    if (lost.count)
        *unsets = loka_value_with(arena, *unsets, wanted->key, keys_of(arena, lost));
}

/* Maps are equal in any order, but the order of lent components decides dispatch. */
static bool is_same(loka_arena_t *arena, loka_value_t a, loka_value_t b)
{
    return loka_value_equal(a, b) &&
           (a.type != LOKA_MAP || loka_value_equal(keys_of(arena, a), keys_of(arena, b)));
}

loka_value_t loka_changes_between(loka_arena_t *arena, loka_value_t befores, loka_value_t after)
{
    static const char *const wholes[] = { "in", "kind", "enforce", "imbue" };
    loka_value_t changes = loka_map(NULL, 0), components = loka_value_get(after, "components");
    loka_value_t detached = loka_void(), sets = loka_void(), unsets = loka_void();
    LOKA_EACH (before, befores) {
        detached =
            with_lost_keys(arena, detached, loka_value_get(*before, "components"), components);
        for (size_t i = 0; i < LOKA_COUNT(wholes); i++) {
            loka_value_t wanted = loka_value_get(after, wholes[i]);
            if (!is_same(arena, loka_value_get(*before, wholes[i]), wanted))
                changes = loka_value_with(arena, changes, wholes[i],
                                          wanted.type == LOKA_VOID ? loka_text("") : wanted);
        }
    }
    for (size_t i = 0; i < components.count; i++)
        change_component(arena, &components.entries[i], befores, &sets, &unsets);

    if (detached.count)
        changes = loka_value_with(arena, changes, "detach", keys_of(arena, detached));
    if (sets.count)
        changes = loka_value_with(arena, changes, "components", sets);
    if (unsets.count)
        changes = loka_value_with(arena, changes, "unset", unsets);
    return changes;
}
