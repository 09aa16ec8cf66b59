#include "entity/state.h"

#include "base/memory.h"
#include "base/status.h"
#include "value/check.h"
#include "value/pack.h"

#include <float.h>
#include <math.h>

enum { FOOTPRINT_MAX = 4 * LOKA_VALUE_MAX };

/* All empty text is this, which nobody owns. */
static const char empty[] = "";

loka_value_t loka_attribute_read(const loka_attribute_t *attribute, const void *state)
{
    const void *field = (const char *)state + attribute->offset;
    switch (attribute->type) {
    case LOKA_BOOL:
        return loka_bool(*(const bool *)field);
    case LOKA_INT:
        return loka_int(attribute->size == 4 ? *(const int32_t *)field : *(const int64_t *)field);
    case LOKA_FLOAT:
        return loka_float(attribute->size == 4 ? *(const float *)field : *(const double *)field);
    case LOKA_TEXT:
        return loka_text(*(const char *const *)field ? *(const char *const *)field : empty);
    case LOKA_ANY:
        return *(const loka_value_t *)field;
    default:
        return (loka_value_t){ attribute->type, .bytes = field };
    }
}

void loka_attribute_write(const loka_attribute_t *attribute, void *state, loka_value_t value)
{
    void *field = (char *)state + attribute->offset;
    if (attribute->type == LOKA_ANY)
        *(loka_value_t *)field = value;
    else if (attribute->type == LOKA_BOOL)
        *(bool *)field = value.boolean;
    else if (attribute->type == LOKA_INT && attribute->size == 4)
        *(int32_t *)field = (int32_t)value.integer;
    else if (attribute->type == LOKA_FLOAT && attribute->size == 4)
        *(float *)field = (float)value.number;
    else if (attribute->type <= LOKA_TEXT)
        memcpy(field, &value.integer, attribute->size);
    else
        memmove(field, value.bytes, attribute->size);
}

static bool is_among(const char *choices, const char *text)
{
    for (const char *choice = choices;; choice++) {
        size_t size = strcspn(choice, "|");
        if (loka_slice_equal((loka_slice_t){ choice, size }, loka_slice_of(text)))
            return true;
        choice += size;
        if (!*choice)
            return false;
    }
}

/* What the value should have been, or NULL when it is. */
static const char *shortfall(loka_arena_t *arena, const loka_attribute_t *attribute,
                             loka_value_t *value)
{
    if (!loka_value_convert(arena, value, attribute->type))
        return loka_type_phrase(attribute->type);
    if (attribute->type == LOKA_INT && attribute->size == 4 &&
        value->integer != (int32_t)value->integer)
        return "a whole number that fits 32 bits";
    if (attribute->type == LOKA_FLOAT && attribute->size == 4 && fabs(value->number) > FLT_MAX)
        return "a number that fits a float";
    if (attribute->type == LOKA_TEXT && attribute->choices &&
        !is_among(attribute->choices, value->text))
        return loka_arena_format(arena, "one of %s", attribute->choices);
    return NULL;
}

loka_status_t loka_attribute_admit(loka_arena_t *arena, const char *component,
                                   const loka_attribute_t *attribute, loka_value_t *value,
                                   loka_error_t *error)
{
    if (loka_value_check(*value, error) != LOKA_OK)
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "%s.%s: %s", component, attribute->name,
                              error ? error->message : "");
    const char *wanted = shortfall(arena, attribute, value);
    if (wanted)
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "%s.%s must be %s, not %s", component,
                              attribute->name, wanted, loka_value_excerpt(arena, *value));
    if (loka_attribute_points(attribute) && loka_value_footprint(*value) > FOOTPRINT_MAX)
        return loka_error_set(error, LOKA_TOO_LARGE, "%s.%s would take more than %d MB", component,
                              attribute->name, FOOTPRINT_MAX >> 20);
    return LOKA_OK;
}

bool loka_attribute_equal(const loka_attribute_t *attribute, const void *a, const void *b)
{
    if (!memcmp((const char *)a + attribute->offset, (const char *)b + attribute->offset,
                attribute->size))
        return true;
    return attribute->type == LOKA_TEXT &&
           loka_value_equal(loka_attribute_read(attribute, a), loka_attribute_read(attribute, b));
}

void loka_attribute_own(const loka_attribute_t *attribute, void *state)
{
    loka_value_t value = loka_attribute_read(attribute, state);
    bool is_empty = attribute->type == LOKA_TEXT && !value.count;
    loka_attribute_write(attribute, state, is_empty ? loka_text(empty) : loka_value_copy(value));
}

void loka_attribute_free(const loka_attribute_t *attribute, void *state)
{
    loka_value_t value = loka_attribute_read(attribute, state);
    if (value.text != empty)
        loka_value_free(&value);
}

void loka_state_own(const loka_class_t *class, void *state)
{
    for (size_t i = 0; i < class->attribute_count; i++)
        if (loka_attribute_points(&class->component->attributes[i]))
            loka_attribute_own(&class->component->attributes[i], state);
}

void loka_state_free(const loka_class_t *class, void *state)
{
    for (size_t i = 0; i < class->attribute_count; i++)
        if (loka_attribute_points(&class->component->attributes[i]))
            loka_attribute_free(&class->component->attributes[i], state);
}

static loka_status_t set(loka_arena_t *arena, const loka_class_t *class, void *state,
                         const loka_attribute_t *attribute, loka_value_t value, loka_error_t *error)
{
    LOKA_TRY(loka_attribute_admit(arena, class->name, attribute, &value, error));
    loka_attribute_write(attribute, state, value);
    return LOKA_OK;
}

loka_status_t loka_state_configure(loka_arena_t *arena, const loka_class_t *class, void *state,
                                   loka_value_t attributes, loka_error_t *error)
{
    if (attributes.type != LOKA_MAP && attributes.type != LOKA_VOID)
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "the attributes of %s must be a map, not %s", class->name,
                              loka_value_excerpt(arena, attributes));
    for (size_t i = 0; i < attributes.count; i++) {
        const loka_entry_t *entry = &attributes.entries[i];
        if (!strcmp(entry->key, "precedence") || !strcmp(entry->key, "only"))
            continue;
        const loka_attribute_t *attribute =
            loka_component_attribute(class->component, entry->key, error);
        LOKA_TRY(attribute ? set(arena, class, state, attribute, entry->value, error)
                           : LOKA_NOT_FOUND);
    }
    return LOKA_OK;
}

static bool differs(const loka_attribute_t *attribute, const void *state, const void *base)
{
    return !base || !loka_value_equal(loka_attribute_read(attribute, state),
                                      loka_attribute_read(attribute, base));
}

void loka_state_pack(loka_buffer_t *out, const loka_class_t *class, const void *state,
                     const void *base)
{
    const loka_component_t *component = class->component;
    if (class->is_missing) {
        loka_pack(out, loka_attribute_read(&component->attributes[0], state));
        return;
    }
    const uint64_t *counters = loka_state_counters(class, state);
    size_t count = 0;
    for (size_t i = 0; i < class->attribute_count; i++)
        count += differs(&component->attributes[i], state, base);
    for (size_t i = 0; i < class->event_count; i++)
        count += counters[i] != 0;

    loka_pack_map_header(out, count);
    for (size_t i = 0; i < class->attribute_count; i++) {
        if (!differs(&component->attributes[i], state, base))
            continue;
        loka_pack_text(out, component->attributes[i].name);
        loka_pack(out, loka_attribute_read(&component->attributes[i], state));
    }
    for (size_t i = 0; i < class->event_count; i++) {
        if (!counters[i])
            continue;
        char key[LOKA_NAME_MAX + 2] = "#";
        size_t size = strlen(component->produces[i].name);
        memcpy(key + 1, component->produces[i].name, size);
        loka_pack_string(out, (loka_slice_t){ key, size + 1 });
        loka_pack_int(out, (int64_t)counters[i]);
    }
}

loka_status_t loka_state_unpack(loka_arena_t *arena, const loka_class_t *class, void *state,
                                loka_value_t stored, loka_error_t *error)
{
    const loka_component_t *component = class->component;
    if (class->is_missing) {
        loka_attribute_write(&component->attributes[0], state, stored);
        return LOKA_OK;
    }
    for (size_t i = 0; stored.type == LOKA_MAP && i < stored.count; i++) {
        const loka_entry_t *entry = &stored.entries[i];
        for (size_t j = 0; entry->key[0] == '#' && j < class->event_count; j++)
            if (!strcmp(entry->key + 1, component->produces[j].name))
                loka_state_counters(class, state)[j] = (uint64_t)loka_value_int(entry->value, 0);
        const loka_attribute_t *attribute = loka_component_attribute(component, entry->key, NULL);
        if (attribute)
            LOKA_TRY(set(arena, class, state, attribute, entry->value, error));
    }
    return LOKA_OK;
}
