#include "entity/face.h"

#include "base/memory.h"
#include "base/status.h"
#include "entity/state.h"
#include "value/check.h"

static loka_type_t type_named(const char *name, size_t size, loka_type_t otherwise)
{
    for (loka_type_t type = LOKA_VOID; type <= LOKA_ANY; type++)
        if (strlen(loka_type_name(type)) == size && !strncmp(loka_type_name(type), name, size))
            return type;
    return otherwise;
}

loka_events_t loka_events_declared(const loka_component_t *component, const void *state,
                                   loka_event_type_t declared)
{
    if (!declared.by_attribute)
        return (loka_events_t){ .count = 1, .declared = declared };
    loka_value_t names =
        loka_attribute_read(loka_component_attribute(component, declared.name, NULL), state);
    return (loka_events_t){ names, names.type == LOKA_LIST ? names.count : 1, declared };
}

loka_event_type_t loka_events_at(const loka_events_t *events, size_t index)
{
    loka_event_type_t event = events->declared;
    if (!event.by_attribute)
        return event;
    loka_value_t item =
        events->names.type == LOKA_LIST ? events->names.items[index] : events->names;
    event.name = loka_value_text(item.type == LOKA_MAP ? loka_value_get(item, "name") : item, "");
    const char *type = loka_value_text(loka_value_get(item, "type"), "");
    const char *shape = loka_value_text(loka_value_get(item, "shape"), "");
    event.type = *shape ? LOKA_MAP : type_named(type, strlen(type), event.type);
    event.shape = *shape ? shape : event.shape;
    return event;
}

bool loka_events_find(const loka_events_t *events, const char *name, loka_event_type_t *out)
{
    for (size_t i = 0; i < events->count; i++) {
        *out = loka_events_at(events, i);
        if (*name && !strcmp(out->name, name))
            return true;
    }
    return false;
}

/* ---- Types ---- */

const char *loka_event_type_text(loka_event_type_t type)
{
    return type.shape ? type.shape : loka_type_name(type.type);
}

bool loka_event_types_agree(const char *produced, const char *consumed)
{
    if (!strcmp(produced, consumed))
        return true;
    if (strchr(produced, '{') && strchr(consumed, '{'))
        return false;
    loka_type_t from = type_named(produced, strlen(produced), LOKA_MAP);
    loka_type_t to = type_named(consumed, strlen(consumed), LOKA_MAP);
    return from == to || from == LOKA_ANY || to == LOKA_ANY ||
           (from == LOKA_INT && to == LOKA_FLOAT) ||
           (from == LOKA_LIST && (to == LOKA_VEC3 || to == LOKA_QUAT)) ||
           (!strcmp(produced, "map") && to == LOKA_POSE);
}

/* Leaves `*shape` after the type that it starts with. A field of an unknown type takes anything. */
static bool has_shape(loka_arena_t *arena, const char **shape, loka_value_t value, int depth)
{
    const char *word = *shape;
    size_t size = strcspn(word, "{,}");
    *shape += size;
    if (**shape != '{')
        return loka_value_convert(arena, &value, type_named(word, size, LOKA_ANY));
    if (value.type != LOKA_MAP || depth == LOKA_DEPTH_MAX)
        return false;
    do {
        size = strcspn(++*shape, ":}");
        loka_value_t field = loka_value_get(value, loka_arena_copy(arena, *shape, size));
        *shape += size;
        if (**shape != ':')
            break;
        ++*shape;
        if (field.type == LOKA_VOID || !has_shape(arena, shape, field, depth + 1))
            return false;
    } while (**shape == ',');
    *shape += strcspn(*shape, "}");
    *shape += **shape == '}';
    *shape += strcspn(*shape, ",}");
    return true;
}

bool loka_event_admit(loka_arena_t *arena, loka_event_type_t type, loka_value_t *value)
{
    return type.shape ? has_shape(arena, &type.shape, *value, 0)
                      : loka_value_convert(arena, value, type.type);
}

/* ---- Faces ---- */

/* Doubles the list's room whenever its count reaches a power of two. */
static void add_events(loka_arena_t *arena, loka_value_t *list, loka_events_t events)
{
    for (size_t i = 0; i < events.count; i++) {
        loka_event_type_t event = loka_events_at(&events, i);
        if (!*event.name)
            continue;
        size_t count = list->count;
        loka_value_t *items = (loka_value_t *)list->items;
        if (!(count & (count - 1))) {
            items = LOKA_ARENA_NEW(arena, loka_value_t, 2 * count + 1);
            for (size_t j = 0; j < count; j++)
                items[j] = list->items[j];
        }
        items[count] = loka_value_clone(
            arena, LOKA_LIST_OF(loka_text(event.name), loka_text(loka_event_type_text(event))));
        *list = loka_list(items, count + 1);
    }
}

void loka_face_add(loka_arena_t *arena, loka_face_t *face, const loka_class_t *class,
                   const void *state, bool consumes)
{
    const loka_component_t *component = class->component;
    for (size_t i = 0; i < class->event_count; i++)
        add_events(arena, &face->produces,
                   loka_events_declared(component, state, component->produces[i]));
    for (size_t i = 0; consumes && i < class->consumer_count; i++)
        add_events(
            arena, &face->consumes,
            loka_events_declared(component, state, loka_consumer_type(&component->consumes[i])));
}

void loka_face_add_described(loka_arena_t *arena, loka_face_t *face, const loka_library_t *library,
                             loka_value_t components)
{
    for (size_t i = 0; components.type == LOKA_MAP && i < components.count; i++) {
        const loka_class_t *class = loka_library_class(library, components.entries[i].key);
        if (!class)
            continue;
        loka_value_t attributes = components.entries[i].value;
        void *state = loka_arena_copy(arena, class->initial, class->state_size);
        loka_state_configure(arena, class, state, attributes, NULL);
        loka_face_add(arena, face, class, state,
                      loka_value_get(attributes, "only").type == LOKA_VOID);
    }
}

static const char *text_at(loka_value_t pair, size_t index)
{
    return loka_value_text(loka_value_at(pair, index), "");
}

static loka_status_t check_one_way(const loka_end_t *from, const loka_end_t *to,
                                   loka_error_t *error)
{
    LOKA_EACH (out, from->face.produces) {
        const char *name = loka_event_renamed(from->map, text_at(*out, 0));
        LOKA_EACH (in, to->face.consumes)
            if (!strcmp(name, text_at(*in, 0)) &&
                !loka_event_types_agree(text_at(*out, 1), text_at(*in, 1)))
                return loka_error_set(
                    error, LOKA_BAD_ARGUMENT,
                    "type mismatch: %s produces '%s' as %s, but %s consumes '%s' as %s", from->name,
                    text_at(*out, 0), text_at(*out, 1), to->name, name, text_at(*in, 1));
    }
    return LOKA_OK;
}

loka_status_t loka_ends_check(const loka_end_t *a, const loka_end_t *b, loka_error_t *error)
{
    LOKA_TRY(check_one_way(a, b, error));
    return check_one_way(b, a, error);
}

loka_status_t loka_map_of_events_check(loka_value_t map, loka_error_t *error)
{
    if (map.type != LOKA_VOID && (map.type != LOKA_MAP || map.count > LOKA_RENAMES_MAX))
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "events are renamed by a map of at most %d OUT: IN",
                              LOKA_RENAMES_MAX);
    for (size_t i = 0; i < map.count; i++) {
        LOKA_TRY(loka_name_check(map.entries[i].key, error));
        LOKA_TRY(loka_name_check(loka_value_text(map.entries[i].value, ""), error));
    }
    return LOKA_OK;
}
