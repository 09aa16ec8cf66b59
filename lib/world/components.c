/* The lists of components in a world file, checked against the components' own descriptions. */
#include "base/status.h"
#include "world/literal.h"
#include "world/reader.h"

static loka_type_t declared_type(const loka_component_t *component, const char *name)
{
    for (size_t i = 0; i < LOKA_ATTRIBUTES_MAX && component->attributes[i].name; i++)
        if (!strcmp(component->attributes[i].name, name))
            return component->attributes[i].type;
    return LOKA_ANY;
}

static loka_status_t check_precedence(loka_value_t value, loka_error_t *error)
{
    if (value.type == LOKA_INT && value.integer >= INT32_MIN && value.integer <= INT32_MAX)
        return LOKA_OK;
    return loka_error_set(error, LOKA_BAD_ARGUMENT, "precedence must be a whole number of 32 bits");
}

static loka_status_t check_only(const loka_component_t *component, loka_value_t methods,
                                loka_error_t *error)
{
    static const char shape[] = "'only' takes a list of methods, such as [move]";
    if (methods.type != LOKA_LIST)
        return loka_error_set(error, LOKA_BAD_ARGUMENT, shape);
    LOKA_EACH (method, methods) {
        if (method->type != LOKA_TEXT)
            return loka_error_set(error, LOKA_BAD_ARGUMENT, shape);
        LOKA_TRY(loka_component_check_method(component, method->text, error));
    }
    return LOKA_OK;
}

/* A misspelt neighbour would otherwise show only as a room that is missing. */
static loka_status_t read_neighbours(loka_reader_t *reader, const loka_yaml_t *node,
                                     loka_value_t *out)
{
    if (node->type != LOKA_YAML_LIST)
        return loka_fault_set(&reader->fault, node->line,
                              "space.neighbours must be a list of environments");
    loka_value_t *names = LOKA_ARENA_NEW(&reader->world->arena, loka_value_t, node->count);
    for (size_t i = 0; i < node->count; i++) {
        void *found;
        LOKA_TRY(loka_read_reference(reader, node->items[i].value, &reader->environments,
                                     "environment", &found));
        names[i] = loka_text(node->items[i].value->text);
    }
    *out = loka_list(names, node->count);
    return LOKA_OK;
}

static loka_status_t read_attribute(loka_reader_t *reader, const loka_component_t *component,
                                    const loka_yaml_item_t *item, bool is_lent, loka_value_t *out)
{
    const char *name = item->key->text;
    if (!strcmp(component->name, "space") && !strcmp(name, "neighbours"))
        return read_neighbours(reader, item->value, out);

    loka_type_t type = declared_type(component, name);
    LOKA_TRY(loka_yaml_value(&reader->world->arena, item->value, type, out, &reader->fault));
    if (out->type == LOKA_VOID && type != LOKA_ANY)
        return loka_fault_set(
            &reader->fault, item->key->line,
            "%s.%s has no value; text that is empty or starts with # needs quotes", component->name,
            name);

    loka_error_t *error = &reader->fault.error;
    reader->fault.line = item->key->line;
    if (!strcmp(name, "precedence"))
        return check_precedence(*out, error);
    if (!strcmp(name, "only") && is_lent)
        return check_only(component, *out, error);
    return loka_component_check_attribute(component, name, *out, error);
}

/* One allocation for the whole map, where loka_value_with would make one for each entry. */
static loka_entry_t *copy_with_room(loka_arena_t *arena, loka_value_t *map, size_t room)
{
    loka_entry_t *entries = LOKA_ARENA_NEW(arena, loka_entry_t, map->count + room);
    if (map->count)
        memcpy(entries, map->entries, map->count * sizeof *entries);
    *map = loka_map(entries, map->count);
    return entries;
}

static loka_value_t *slot_for(loka_entry_t *entries, loka_value_t *map, const char *key)
{
    for (size_t i = 0; i < map->count; i++)
        if (!strcmp(entries[i].key, key))
            return &entries[i].value;
    entries[map->count] = (loka_entry_t){ key, loka_void() };
    return &entries[map->count++].value;
}

static loka_status_t read_attributes(loka_reader_t *reader, const loka_yaml_item_t *item,
                                     bool is_lent, loka_value_t *attributes)
{
    reader->fault.line = item->key->line;
    const loka_component_t *component =
        loka_library_find(reader->world->library, item->key->text, &reader->fault.error);
    if (!component)
        return LOKA_NOT_FOUND;
    LOKA_TRY(loka_read_map(reader, item->value, component->name));
    loka_entry_t *entries = copy_with_room(&reader->world->arena, attributes, item->value->count);
    LOKA_EACH (attribute, *item->value)
        LOKA_TRY(read_attribute(reader, component, attribute, is_lent,
                                slot_for(entries, attributes, attribute->key->text)));
    return LOKA_OK;
}

loka_status_t loka_read_components(loka_reader_t *reader, const loka_yaml_t *node, bool are_lent,
                                   loka_value_t *components)
{
    if (components->type != LOKA_MAP)
        *components = loka_map(NULL, 0);
    if (loka_yaml_is_null(node))
        return LOKA_OK;
    if (node->type != LOKA_YAML_MAP)
        return loka_fault_set(
            &reader->fault, node->line,
            "components are written as a map, such as {transform: {}, counter: {}}");
    loka_entry_t *entries = copy_with_room(&reader->world->arena, components, node->count);
    LOKA_EACH (item, *node)
        LOKA_TRY(read_attributes(reader, item, are_lent,
                                 slot_for(entries, components, item->key->text)));
    if (components->count > LOKA_COMPONENTS_MAX)
        return loka_fault_set(&reader->fault, node->line,
                              "this makes %u components, and the most is %d", components->count,
                              LOKA_COMPONENTS_MAX);
    return LOKA_OK;
}
