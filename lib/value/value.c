/* Reading and comparing values. */
#include "value/check.h"
#include "value/pack.h"

#include <math.h>

loka_value_t loka_value_at(loka_value_t value, size_t index)
{
    return value.type == LOKA_LIST && index < value.count ? value.items[index] : loka_void();
}

static const loka_entry_t *find(loka_value_t map, const char *key)
{
    for (size_t i = 0; map.type == LOKA_MAP && i < map.count; i++)
        if (!strcmp(map.entries[i].key, key))
            return &map.entries[i];
    return NULL;
}

loka_value_t loka_value_get(loka_value_t value, const char *key)
{
    const loka_entry_t *entry = find(value, key);
    return entry ? entry->value : loka_void();
}

loka_value_t loka_value_with(loka_arena_t *arena, loka_value_t map, const char *key,
                             loka_value_t value)
{
    size_t count = map.type == LOKA_MAP ? map.count : 0;
    const loka_entry_t *old = find(map, key);
    loka_entry_t *entries = LOKA_ARENA_NEW(arena, loka_entry_t, count + 1);
    if (count)
        memcpy(entries, map.entries, count * sizeof *entries);
    entries[old ? (size_t)(old - map.entries) : count] = (loka_entry_t){ key, value };
    return loka_map(entries, count + !old);
}

const char *loka_value_text(loka_value_t value, const char *otherwise)
{
    return value.type == LOKA_TEXT ? value.text : otherwise;
}

int64_t loka_value_int(loka_value_t value, int64_t otherwise)
{
    return value.type == LOKA_INT ? value.integer : otherwise;
}

double loka_value_number(loka_value_t value, double otherwise)
{
    if (value.type == LOKA_INT)
        return (double)value.integer;
    return value.type == LOKA_FLOAT ? value.number : otherwise;
}

bool loka_value_is_true(loka_value_t value)
{
    return value.type == LOKA_BOOL && value.boolean;
}

static bool read_numbers(loka_value_t value, size_t count, void *out)
{
    loka_spelling_t spelling;
    double numbers[4];
    value = loka_value_spell(value, &spelling);
    if (value.type != LOKA_LIST || value.count != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = loka_value_number(value.items[i], NAN);
        if (isnan(numbers[i]))
            return false;
    }
    memcpy(out, numbers, count * sizeof *numbers);
    return true;
}

bool loka_value_vec3(loka_value_t value, loka_vec3_t *out)
{
    return read_numbers(value, 3, out);
}

bool loka_value_quat(loka_value_t value, loka_quat_t *out)
{
    return read_numbers(value, 4, out);
}

bool loka_value_pose(loka_value_t value, loka_pose_t *out)
{
    loka_spelling_t spelling;
    loka_pose_t pose;
    value = loka_value_spell(value, &spelling);
    if (value.count != 2 || !loka_value_vec3(loka_value_get(value, "position"), &pose.position) ||
        !loka_value_quat(loka_value_get(value, "rotation"), &pose.rotation))
        return false;
    *out = pose;
    return true;
}

static bool maps_equal(loka_value_t a, loka_value_t b)
{
    for (size_t i = 0; i < a.count; i++) {
        const char *key = a.entries[i].key;
        const loka_entry_t *other = !strcmp(b.entries[i].key, key) ? &b.entries[i] : find(b, key);
        if (!other || !loka_value_equal(a.entries[i].value, other->value))
            return false;
    }
    return true;
}

bool loka_value_equal(loka_value_t a, loka_value_t b)
{
    loka_spelling_t a_spelling, b_spelling;
    a = loka_value_spell(a, &a_spelling);
    b = loka_value_spell(b, &b_spelling);
    if (a.type != b.type || a.type == LOKA_FLOAT)
        return loka_value_number(a, NAN) == loka_value_number(b, NAN);
    switch (a.type) {
    case LOKA_BOOL:
        return a.boolean == b.boolean;
    case LOKA_INT:
        return a.integer == b.integer;
    case LOKA_LIST:
        for (size_t i = 0; a.count == b.count && i < a.count; i++)
            if (!loka_value_equal(a.items[i], b.items[i]))
                return false;
        return a.count == b.count;
    case LOKA_MAP:
        return a.count == b.count && maps_equal(a, b);
    default:
        return loka_slice_equal(loka_value_slice(a), loka_value_slice(b));
    }
}
