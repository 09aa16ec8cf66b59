/* Which entities hang from which, and so the order in which they are made. */
#include "base/status.h"
#include "world/reader.h"

static const char *parent_name(const loka_world_t *world, const loka_world_entity_t *entity)
{
    loka_value_t components = loka_value_get(entity->description, "components");
    for (size_t i = 0; i < components.count; i++) {
        const loka_entry_t *entry = &components.entries[i];
        const loka_attribute_t *attributes =
            loka_library_find(world->library, entry->key, NULL)->attributes;
        for (size_t j = 0; entry->value.count && j < LOKA_ATTRIBUTES_MAX && attributes[j].name; j++)
            if (attributes[j].meaning == LOKA_IS_PARENT)
                return loka_value_text(loka_value_get(entry->value, attributes[j].name), "");
    }
    return "";
}

/* An environment is in itself. */
static const char *home(const loka_world_entity_t *entity)
{
    return entity->rank ? loka_value_text(loka_value_get(entity->description, "in"), "")
                        : entity->name;
}

static loka_status_t check_parent(loka_reader_t *reader, const loka_world_entity_t *entity,
                                  const char *name)
{
    const loka_names_t *names = &reader->world->by_name;
    const loka_world_entity_t *parent = loka_names_get(names, name);
    if (!parent)
        return loka_fault_set(&reader->fault, entity->line,
                              "the parent of '%s' is '%.300s', but there is no such entity%s",
                              entity->name, name, loka_reader_hint(reader, names, name));
    if (strcmp(home(entity), home(parent)) != 0)
        return loka_fault_set(&reader->fault, entity->line,
                              "'%s' and its parent '%s' must be in the same environment",
                              entity->name, name);
    return LOKA_OK;
}

static loka_status_t rank(loka_reader_t *reader, loka_world_entity_t *entity)
{
    const char *name = parent_name(reader->world, entity);
    if (*name)
        LOKA_TRY(check_parent(reader, entity, name));
    size_t ancestors = 0;
    for (const loka_world_entity_t *above; (above = loka_names_get(&reader->world->by_name, name));
         name = parent_name(reader->world, above)) {
        if (above == entity)
            return loka_fault_set(&reader->fault, entity->line,
                                  "parents form a cycle: '%s' is among its own", entity->name);
        if (++ancestors > LOKA_WORLD_ANCESTORS_MAX)
            return loka_fault_set(&reader->fault, entity->line,
                                  "'%s' has more than %d parents above it", entity->name,
                                  LOKA_WORLD_ANCESTORS_MAX);
    }
    if (entity->rank)
        entity->rank += ancestors;
    return LOKA_OK;
}

void loka_read_parents(loka_reader_t *reader)
{
    loka_world_t *world = reader->world;
    size_t starts[LOKA_WORLD_ANCESTORS_MAX + 3] = { 0 };
    LOKA_EACH (entity, world->entities) {
        if (!loka_reader_note(reader, rank(reader, *entity)))
            return;
        starts[(*entity)->rank + 1]++;
    }
    for (size_t i = 1; i < LOKA_COUNT(starts); i++)
        starts[i] += starts[i - 1];

    loka_world_entity_t **sorted = loka_heap_zeroed(world->entities.capacity * sizeof(void *));
    LOKA_EACH (entity, world->entities)
        sorted[starts[(*entity)->rank]++] = *entity;
    free((void *)world->entities.items);
    world->entities.items = sorted;
}
