/* Arguments, results, attributes and events are all values.
 *
 *     loka_value_t cube = LOKA_MAP_OF({ "name", loka_text("cube") },
 *                                     { "size", LOKA_LIST_OF(loka_int(1), loka_int(2)) });
 *
 * A value borrows what it points to, and every function that keeps one copies it. Text is UTF-8
 * with no NUL inside, and numbers are finite. */
#ifndef LOKA_VALUE_H
#define LOKA_VALUE_H

#include <loka/geometry.h>
#include <loka/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    LOKA_NAME_MAX = 255,      /* Bytes in a name. */
    LOKA_VALUE_MAX = 4 << 20, /* Bytes in a call's arguments, a result or an event. */
    LOKA_DEPTH_MAX = 32,      /* Lists and maps inside each other. */
};

typedef enum {
    LOKA_VOID,
    LOKA_BOOL,
    LOKA_INT,
    LOKA_FLOAT,
    LOKA_TEXT,
    LOKA_BYTES,
    /* These three travel as lists and maps, and regain their type where one is declared. */
    LOKA_VEC3,
    LOKA_QUAT,
    LOKA_POSE,
    LOKA_LIST,
    LOKA_MAP,
    LOKA_ANY, /* In declarations only. */
} loka_type_t;

typedef struct loka_value loka_value_t;
typedef struct loka_entry loka_entry_t;

struct loka_value {
    loka_type_t type;
    uint32_t count; /* Of bytes, items or entries. */
    union {
        int64_t integer;
        bool boolean;
        double number;
        const char *text;
        const void *bytes;
        const loka_vec3_t *vec3;
        const loka_quat_t *quat;
        const loka_pose_t *pose;
        const loka_value_t *items;
        const loka_entry_t *entries; /* Maps keep their order. */
    };
};

struct loka_entry {
    const char *key;
    loka_value_t value;
};

static inline loka_value_t loka_void(void)
{
    return (loka_value_t){ LOKA_VOID };
}

static inline loka_value_t loka_bool(bool boolean)
{
    loka_value_t value = { LOKA_BOOL };
    value.boolean = boolean;
    return value;
}

static inline loka_value_t loka_int(int64_t integer)
{
    return (loka_value_t){ LOKA_INT, .integer = integer };
}

static inline loka_value_t loka_float(double number)
{
    return (loka_value_t){ LOKA_FLOAT, .number = number };
}

/* NULL gives void. */
static inline loka_value_t loka_text(const char *text)
{
    return text ? (loka_value_t){ LOKA_TEXT, (uint32_t)strlen(text), .text = text } : loka_void();
}

static inline loka_value_t loka_bytes(const void *bytes, size_t size)
{
    return (loka_value_t){ LOKA_BYTES, (uint32_t)size, .bytes = bytes };
}

static inline loka_value_t loka_vec3(const loka_vec3_t *vec3)
{
    return (loka_value_t){ LOKA_VEC3, .vec3 = vec3 };
}

static inline loka_value_t loka_quat(const loka_quat_t *quat)
{
    return (loka_value_t){ LOKA_QUAT, .quat = quat };
}

static inline loka_value_t loka_pose(const loka_pose_t *pose)
{
    return (loka_value_t){ LOKA_POSE, .pose = pose };
}

static inline loka_value_t loka_list(const loka_value_t *items, size_t count)
{
    return (loka_value_t){ LOKA_LIST, (uint32_t)count, .items = items };
}

static inline loka_value_t loka_map(const loka_entry_t *entries, size_t count)
{
    return (loka_value_t){ LOKA_MAP, (uint32_t)count, .entries = entries };
}

/* Literals, which live until the end of the enclosing block. */
#define LOKA_LIST_OF(...)                                                                          \
    loka_list((const loka_value_t[]){ __VA_ARGS__ },                                               \
              sizeof((const loka_value_t[]){ __VA_ARGS__ }) / sizeof(loka_value_t))
#define LOKA_MAP_OF(...)                                                                           \
    loka_map((const loka_entry_t[]){ __VA_ARGS__ },                                                \
             sizeof((const loka_entry_t[]){ __VA_ARGS__ }) / sizeof(loka_entry_t))

/* Void when there is no such item or entry, or `value` is not a list or a map. */
LOKA_API loka_value_t loka_value_at(loka_value_t value, size_t index);
LOKA_API loka_value_t loka_value_get(loka_value_t value, const char *key);

/* The content, or `otherwise` for a value of another type. Integers count as numbers. */
LOKA_API const char *loka_value_text(loka_value_t value, const char *otherwise);
LOKA_API int64_t loka_value_int(loka_value_t value, int64_t otherwise);
LOKA_API double loka_value_number(loka_value_t value, double otherwise);
LOKA_API bool loka_value_is_true(loka_value_t value);
/* False, with `*out` untouched, unless the value is or spells one. */
LOKA_API bool loka_value_vec3(loka_value_t value, loka_vec3_t *out);
LOKA_API bool loka_value_quat(loka_value_t value, loka_quat_t *out);
LOKA_API bool loka_value_pose(loka_value_t value, loka_pose_t *out);

/* By content: 1 equals 1.0, a vec3 equals its list, and the order of a map does not count. */
LOKA_API bool loka_value_equal(loka_value_t a, loka_value_t b);

/* A deep copy that lives until loka_value_free, which leaves void behind. */
LOKA_API loka_value_t loka_value_copy(loka_value_t value);
LOKA_API void loka_value_free(loka_value_t *value);

/* Compact JSON, for free(). Bytes are written as {"$bytes": "BASE64"}. */
LOKA_API char *loka_value_to_json(loka_value_t value);
/* `*out` is for loka_value_free. */
LOKA_API loka_status_t loka_value_from_json(const char *json, size_t size, loka_value_t *out,
                                            loka_error_t *error);

LOKA_API const char *loka_type_name(loka_type_t type);

/* A name is 1 to 255 bytes of UTF-8, with no `/` and no control character. */
LOKA_API loka_status_t loka_name_check(const char *name, loka_error_t *error);

#endif
