#include "value/check.h"

#include "base/status.h"
#include "base/text.h"
#include "value/pack.h"

#include <math.h>
#include <stdlib.h>

static loka_status_t check(loka_value_t value, int depth, loka_error_t *error)
{
    loka_spelling_t spelling;
    value = loka_value_spell(value, &spelling);
    if (value.type == LOKA_FLOAT && !isfinite(value.number))
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "a number must be finite");
    if (value.type == LOKA_TEXT && !loka_text_is_valid(loka_value_slice(value)))
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "text must be valid UTF-8 with no NUL");
    if (value.type != LOKA_LIST && value.type != LOKA_MAP)
        return LOKA_OK;
    if (depth == LOKA_DEPTH_MAX)
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "lists and maps can be nested %d deep at most", LOKA_DEPTH_MAX);
    for (size_t i = 0; i < value.count; i++) {
        if (value.type == LOKA_MAP)
            LOKA_TRY(check(loka_text(value.entries[i].key), depth, error));
        LOKA_TRY(check(value.type == LOKA_MAP ? value.entries[i].value : value.items[i], depth + 1,
                       error));
    }
    return LOKA_OK;
}

loka_status_t loka_value_check(loka_value_t value, loka_error_t *error)
{
    return value.type <= LOKA_INT ? LOKA_OK : check(value, 0, error);
}

loka_value_t loka_value_spell(loka_value_t value, loka_spelling_t *storage)
{
    if (value.type == LOKA_POSE) {
        storage->entries[0] = (loka_entry_t){ "position", loka_vec3(&value.pose->position) };
        storage->entries[1] = (loka_entry_t){ "rotation", loka_quat(&value.pose->rotation) };
        return loka_map(storage->entries, 2);
    }
    if (value.type != LOKA_VEC3 && value.type != LOKA_QUAT)
        return value;
    size_t count = value.type == LOKA_VEC3 ? 3 : 4;
    for (size_t i = 0; i < count; i++)
        storage->items[i] = loka_float(((const double *)value.bytes)[i]);
    return loka_list(storage->items, count);
}

bool loka_value_convert(loka_arena_t *arena, loka_value_t *value, loka_type_t type)
{
    if (value->type == type || type == LOKA_ANY)
        return true;
    loka_value_t converted;
    if (type == LOKA_FLOAT && value->type == LOKA_INT) {
        converted = loka_float((double)value->integer);
    } else if (type == LOKA_INT && value->type == LOKA_FLOAT) {
        if (value->number != trunc(value->number) || fabs(value->number) > 0x1p53)
            return false;
        converted = loka_int((int64_t)value->number);
    } else if (type == LOKA_VEC3 || type == LOKA_QUAT || type == LOKA_POSE) {
        void *storage = LOKA_ARENA_NEW(arena, loka_pose_t, 1);
        if (!(type == LOKA_VEC3   ? loka_value_vec3(*value, storage)
              : type == LOKA_QUAT ? loka_value_quat(*value, storage)
                                  : loka_value_pose(*value, storage)))
            return false;
        converted = (loka_value_t){ type, .bytes = storage };
    } else {
        converted = loka_value_spell(*value, LOKA_ARENA_NEW(arena, loka_spelling_t, 1));
    }
    if (converted.type == type)
        *value = converted;
    return converted.type == type;
}

static const struct {
    const char *name, *phrase;
} types[] = {
    [LOKA_VOID] = { "void", "nothing" },
    [LOKA_BOOL] = { "bool", "true or false" },
    [LOKA_INT] = { "int", "a whole number" },
    [LOKA_FLOAT] = { "float", "a number" },
    [LOKA_TEXT] = { "text", "text" },
    [LOKA_BYTES] = { "bytes", "bytes" },
    [LOKA_VEC3] = { "vec3", "a list of 3 numbers" },
    [LOKA_QUAT] = { "quat", "a list of 4 numbers" },
    [LOKA_POSE] = { "pose", "a map with a position and a rotation" },
    [LOKA_LIST] = { "list", "a list" },
    [LOKA_MAP] = { "map", "a map" },
    [LOKA_ANY] = { "any", "anything" },
};

const char *loka_type_name(loka_type_t type)
{
    return types[type].name;
}

const char *loka_type_phrase(loka_type_t type)
{
    return types[type].phrase;
}

const char *loka_value_excerpt(loka_arena_t *arena, loka_value_t value)
{
    char *json = loka_value_to_json(value);
    const char *excerpt = loka_arena_format(arena, "%.60s%s", json, strlen(json) > 60 ? "..." : "");
    free(json);
    return excerpt;
}
