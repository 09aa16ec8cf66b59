/* The sections of a world file: kinds, environments and entities. */
#include "base/status.h"
#include "base/text.h"
#include "value/check.h"
#include "value/pack.h"
#include "world/connections.h"

enum {
    WORLD_MAX = 1 << 30, /* Packed, with kinds written out. */
    WRAPPINGS = 5,       /* The lists and maps round a description on its way to the catalogue. */
};

typedef struct {
    const loka_yaml_item_t *source;
    enum { KIND_UNREAD, KIND_READING, KIND_READ, KIND_FAULTY } state;
    size_t ancestors;
    loka_value_t components;
} kind_t;

typedef struct {
    const char *what;
    const char *keys[6];
    const char *unsupported[3];
} shape_t;

static const shape_t world_shape = {
    "a world", { "environments", "kinds", "entities", "connections", "entry" }
};
static const shape_t kind_shape = { "a kind", { "extends", "components" }, { "device" } };
static const shape_t environment_shape = { "an environment",
                                           { "kind", "components", "enforce", "imbue" } };
static const shape_t entity_shape = { "an entity",
                                      { "in", "kind", "components", "process" },
                                      { "device" } };
static const shape_t process_shape = { "a process", { "command", "env", "host" } };

static bool is_among(const char *const *words, const char *word)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

static loka_status_t refuse_key(loka_reader_t *reader, const shape_t *shape, const loka_yaml_t *key)
{
    loka_suggestion_t suggestion = { key->text };
    const char *keys = "";
    for (const char *const *known = shape->keys; *known; known++) {
        loka_suggestion_offer(&suggestion, *known);
        keys = loka_arena_format(&reader->world->arena, "%s%s%s", keys,
                                 *keys ? ", " : "; it can have ", *known);
    }
    if (shape != &world_shape && loka_library_find(reader->world->library, key->text, NULL))
        keys = "; a component goes under 'components'";
    return loka_fault_set(&reader->fault, key->line, "%s has no key '%.300s'%s", shape->what,
                          key->text, suggestion.best ? loka_suggestion_hint(&suggestion) : keys);
}

static loka_status_t check_shape(loka_reader_t *reader, const shape_t *shape,
                                 const loka_yaml_t *node)
{
    LOKA_TRY(loka_read_map(reader, node, shape->what));
    LOKA_EACH (item, *node) {
        const char *key = item->key->text;
        if (is_among(shape->keys, key))
            continue;
        if (!is_among(shape->unsupported, key))
            return refuse_key(reader, shape, item->key);
        if (item->value->count ||
            (item->value->type == LOKA_YAML_SCALAR && !loka_yaml_is_null(item->value)))
            return loka_fault_set(&reader->fault, item->key->line,
                                  "'%s' is not supported by this version of Loka", key);
    }
    return LOKA_OK;
}

static loka_status_t check_name(loka_reader_t *reader, const loka_yaml_t *key)
{
    reader->fault.line = key->line;
    return loka_name_check(key->text, &reader->fault.error);
}

static loka_status_t check_size(loka_reader_t *reader, const loka_yaml_t *key, loka_value_t value)
{
    reader->fault.line = key->line;
    loka_value_t wrapped[WRAPPINGS + 1] = { value };
    for (size_t i = 0; i < WRAPPINGS; i++)
        wrapped[i + 1] = loka_list(&wrapped[i], 1);
    if (loka_value_check(wrapped[WRAPPINGS], NULL) != LOKA_OK)
        return loka_fault_set(&reader->fault, key->line, "'%s' has lists and maps nested too deep",
                              key->text);
    reader->packed.size = 0;
    loka_pack(&reader->packed, value);
    reader->packed_total += reader->packed.size;
    if (reader->packed.size > LOKA_WORLD_DESCRIPTION_MAX)
        return loka_fault_set(&reader->fault, key->line, "'%s' takes more than %d MiB to describe",
                              key->text, LOKA_WORLD_DESCRIPTION_MAX >> 20);
    if (reader->packed_total > WORLD_MAX)
        return loka_fault_set(&reader->fault, key->line,
                              "with its kinds written out, the world is over %d GiB",
                              WORLD_MAX >> 30);
    return LOKA_OK;
}

/* ---- Kinds ---- */

static void resolve_kind(loka_reader_t *reader, kind_t *kind, size_t depth);

static loka_status_t inherit(loka_reader_t *reader, kind_t *kind, const loka_yaml_t *extends,
                             size_t depth)
{
    const char *name = kind->source->key->text;
    kind_t *base;
    LOKA_TRY(loka_read_reference(reader, extends, &reader->kinds, "kind", (void **)&base));
    if (base->state == KIND_READING)
        return loka_fault_set(&reader->fault, extends->line,
                              "kinds form a cycle: '%s' extends '%s', which leads back to it", name,
                              extends->text);
    if (depth < LOKA_WORLD_ANCESTORS_MAX)
        resolve_kind(reader, base, depth + 1);
    kind->ancestors = base->ancestors + 1;
    kind->components = base->components;
    if (depth + kind->ancestors > LOKA_WORLD_ANCESTORS_MAX && base->state != KIND_FAULTY)
        return loka_fault_set(&reader->fault, extends->line,
                              "kinds can extend each other %d deep at most",
                              LOKA_WORLD_ANCESTORS_MAX);
    return LOKA_OK;
}

static loka_status_t read_kind(loka_reader_t *reader, kind_t *kind, size_t depth)
{
    const loka_yaml_t *node = kind->source->value, *extends = loka_yaml_get(node, "extends");
    LOKA_TRY(check_name(reader, kind->source->key));
    LOKA_TRY(check_shape(reader, &kind_shape, node));
    if (extends)
        LOKA_TRY(inherit(reader, kind, extends, depth));
    LOKA_TRY(
        loka_read_components(reader, loka_yaml_get(node, "components"), false, &kind->components));
    return check_size(reader, kind->source->key, kind->components);
}

/* A faulty kind is reported once, and counts as empty for those that use it. */
static void resolve_kind(loka_reader_t *reader, kind_t *kind, size_t depth)
{
    if (kind->state != KIND_UNREAD)
        return;
    kind->state = KIND_READING;
    loka_status_t status = read_kind(reader, kind, depth);
    loka_reader_note(reader, status);
    if (status != LOKA_OK)
        *kind = (kind_t){ kind->source };
    kind->state = status == LOKA_OK ? KIND_READ : KIND_FAULTY;
}

static void read_kinds(loka_reader_t *reader, const loka_yaml_t *section)
{
    kind_t *kinds = LOKA_ARENA_NEW(&reader->world->arena, kind_t, section->count);
    for (size_t i = 0; i < section->count; i++) {
        kinds[i] = (kind_t){ &section->items[i] };
        loka_names_put(&reader->kinds, section->items[i].key->text, &kinds[i]);
    }
    for (size_t i = 0; i < section->count && loka_reader_note(reader, LOKA_OK); i++) {
        resolve_kind(reader, &kinds[i], 0);
        LOKA_PUSH(reader->world->kinds,
                  (loka_entry_t){ section->items[i].key->text, kinds[i].components });
    }
}

/* ---- Environments and entities ---- */

typedef struct {
    loka_entry_t entries[6];
    size_t count;
} draft_t;

static void add(draft_t *draft, const char *key, loka_value_t value)
{
    draft->entries[draft->count++] = (loka_entry_t){ key, value };
}

static loka_status_t read_innate(loka_reader_t *reader, const loka_yaml_t *node, draft_t *draft)
{
    const loka_yaml_t *kind_name = loka_yaml_get(node, "kind");
    loka_value_t components = loka_void();
    if (kind_name) {
        kind_t *kind;
        LOKA_TRY(loka_read_reference(reader, kind_name, &reader->kinds, "kind", (void **)&kind));
        components = kind->components;
        add(draft, "kind", loka_text(kind_name->text));
    }
    LOKA_TRY(loka_read_components(reader, loka_yaml_get(node, "components"), false, &components));
    if (!loka_yaml_is_null(loka_yaml_get(node, "process")) &&
        loka_value_get(components, "module").type == LOKA_VOID)
        components =
            loka_value_with(&reader->world->arena, components, "module", loka_map(NULL, 0));
    add(draft, "components", components);
    return LOKA_OK;
}

static loka_status_t read_lent(loka_reader_t *reader, const loka_yaml_t *node, draft_t *draft)
{
    const loka_yaml_t *imbue = loka_yaml_get(node, "imbue");
    loka_value_t enforced = loka_void(), imbued = loka_void();
    LOKA_TRY(loka_read_components(reader, loka_yaml_get(node, "enforce"), true, &enforced));
    LOKA_TRY(loka_read_components(reader, imbue, true, &imbued));
    for (size_t i = 0; imbue && i < imbue->count; i++) {
        const loka_yaml_t *key = imbue->items[i].key;
        if (loka_value_get(enforced, key->text).type != LOKA_VOID)
            return loka_fault_set(&reader->fault, key->line,
                                  "'%s' is both enforced and imbued; choose one", key->text);
    }
    if (enforced.count + imbued.count > LOKA_COMPONENTS_MAX)
        return loka_fault_set(&reader->fault, node->line,
                              "an environment can lend %d components at most", LOKA_COMPONENTS_MAX);
    add(draft, "environment", loka_bool(true));
    add(draft, "enforce", enforced);
    add(draft, "imbue", imbued);
    return LOKA_OK;
}

static loka_status_t read_home(loka_reader_t *reader, const loka_yaml_t *node, draft_t *draft)
{
    const loka_yaml_t *in = loka_yaml_get(node, "in");
    if (!in)
        return LOKA_OK;
    loka_world_entity_t *environment;
    LOKA_TRY(loka_read_reference(reader, in, &reader->environments, "environment",
                                 (void **)&environment));
    add(draft, "in", loka_text(environment->name));

    return LOKA_OK;
}

static loka_status_t read_entity(loka_reader_t *reader, const loka_yaml_item_t *item,
                                 loka_world_entity_t *entity)
{
    bool is_environment = entity->rank == 0;
    draft_t draft = { { { "name", loka_text(entity->name) } }, 1 };

    LOKA_TRY(check_name(reader, item->key));
    LOKA_TRY(check_shape(reader, is_environment ? &environment_shape : &entity_shape, item->value));
    LOKA_TRY(read_home(reader, item->value, &draft));
    LOKA_TRY(read_innate(reader, item->value, &draft));
    if (is_environment)
        LOKA_TRY(read_lent(reader, item->value, &draft));
    const loka_yaml_t *process = loka_yaml_get(item->value, "process");
    if (!loka_yaml_is_null(process)) {
        LOKA_TRY(check_shape(reader, &process_shape, process));
        LOKA_TRY(loka_read_process(reader, entity->name, process));
    }

    const void *entries =
        loka_arena_copy(&reader->world->arena, draft.entries, draft.count * sizeof(loka_entry_t));
    loka_value_t description = loka_map(entries, draft.count);
    LOKA_TRY(check_size(reader, item->key, description));
    entity->description = description;
    return LOKA_OK;
}

/* Makes the names known, so that anything may refer to what comes later in the file. */
static loka_world_entity_t *declare(loka_reader_t *reader, const loka_yaml_t *section, size_t rank)
{
    loka_world_t *world = reader->world;
    loka_world_entity_t *entities =
        LOKA_ARENA_NEW(&world->arena, loka_world_entity_t, section->count);
    for (size_t i = 0; i < section->count; i++) {
        const loka_yaml_t *key = section->items[i].key;
        entities[i] = (loka_world_entity_t){ key->text, .line = key->line, .rank = rank };
        const loka_world_entity_t *other = loka_names_put(&world->by_name, key->text, &entities[i]);
        if (other)
            loka_reader_note(
                reader, loka_fault_set(&reader->fault, key->line,
                                       "the name '%.300s' is in use by the environment on line %zu",
                                       key->text, other->line));
        if (rank == 0)
            loka_names_put(&reader->environments, key->text, &entities[i]);
        LOKA_PUSH(world->entities, &entities[i]);
    }
    return entities;
}

static void read_entities(loka_reader_t *reader, const loka_yaml_t *section,
                          loka_world_entity_t *entities)
{
    for (size_t i = 0; i < section->count && loka_reader_note(reader, LOKA_OK); i++)
        loka_reader_note(reader, read_entity(reader, &section->items[i], &entities[i]));
}

static const loka_yaml_t *find_section(loka_reader_t *reader, const loka_yaml_t *root,
                                       const char *name)
{
    static const loka_yaml_t empty = { .type = LOKA_YAML_MAP };
    const loka_yaml_t *section = loka_yaml_get(root, name);
    loka_reader_note(reader, loka_read_map(reader, section, name));
    return section && section->type == LOKA_YAML_MAP ? section : &empty;
}

bool loka_read_sections(loka_reader_t *reader, const loka_yaml_t *root)
{
    loka_reader_note(reader, check_shape(reader, &world_shape, root));
    const loka_yaml_t *environments = find_section(reader, root, "environments");
    const loka_yaml_t *kinds = find_section(reader, root, "kinds");
    const loka_yaml_t *entities = find_section(reader, root, "entities");
    if (reader->fault_count)
        return false;

    loka_world_entity_t *rooms = declare(reader, environments, 0);
    loka_world_entity_t *members = declare(reader, entities, 1);
    read_kinds(reader, kinds);
    read_entities(reader, environments, rooms);
    read_entities(reader, entities, members);

    loka_world_entity_t *entry = environments->count ? rooms : NULL;
    const loka_yaml_t *chosen = loka_yaml_get(root, "entry");
    if (chosen)
        loka_reader_note(reader, loka_read_reference(reader, chosen, &reader->environments,
                                                     "environment", (void **)&entry));
    reader->world->entry = entry ? entry->name : NULL;

    if (!reader->fault_count)
        loka_read_parents(reader);
    if (!reader->fault_count)
        loka_read_connections(reader, loka_yaml_get(root, "connections"));
    return !reader->fault_count;
}
