#include "world/save.h"

#include "base/map.h"
#include "base/status.h"
#include "value/check.h"

typedef LOKA_ARRAY(loka_entry_t) entries_t;

typedef struct {
    const loka_remote_t *remote;
    loka_value_t kinds, processes;
    loka_names_t components; /* Their descriptions. */
    loka_names_t saved;      /* The environment of each entity that goes into the file. */
    loka_errands_t errands;  /* For each entity, `loka.describe` and then `loka.get`. */
    entries_t environments, entities;
    LOKA_ARRAY(loka_value_t) connections;
} survey_t;

static const char *text_of(loka_value_t map, const char *key)
{
    return loka_value_text(loka_value_get(map, key), "");
}

/* Leaves out what is void or empty. */
static void put(const survey_t *survey, loka_value_t *map, const char *key, loka_value_t value)
{
    if (value.count)
        *map = loka_value_with(survey->remote->arena, *map, key, value);
}

/* The attributes that differ from what the kind, or else the component, would give. */
static loka_value_t changed_attributes(const survey_t *survey, loka_value_t part,
                                       loka_value_t attributes, loka_value_t from_kind)
{
    const loka_value_t *component = loka_names_get(&survey->components, text_of(part, "name"));
    loka_value_t changed = loka_map(NULL, 0);
    /* An overridden part cannot be read, and a missing one has no attributes to give. */
    if (!component || !strcmp(text_of(part, "state"), "overridden"))
        return changed;
    loka_arena_t *arena = survey->remote->arena;
    attributes =
        loka_value_with(arena, attributes, "precedence", loka_value_get(part, "precedence"));
    for (size_t i = 0; i < attributes.count; i++) {
        loka_entry_t entry = attributes.entries[i];
        loka_value_t initial = loka_value_get(from_kind, entry.key);
        if (initial.type == LOKA_VOID)
            initial = i + 1 == attributes.count
                          ? loka_value_get(*component, "precedence")
                          : loka_value_get(
                                loka_value_get(loka_value_get(*component, "attributes"), entry.key),
                                "initial");
        if (!loka_value_equal(entry.value, initial))
            changed = loka_value_with(arena, changed, entry.key, entry.value);
    }
    return changed;
}

/* A file can only name a parent that it has, in the same environment. */
static loka_value_t without_lost_parent(const survey_t *survey, loka_value_t attributes,
                                        const char *environment)
{
    loka_value_t transform = loka_value_get(attributes, "transform");
    const char *parent = text_of(transform, "parent");
    const char *home = loka_names_get(&survey->saved, parent);
    if (!*parent || (home && !strcmp(home, environment)))
        return attributes;
    loka_arena_t *arena = survey->remote->arena;
    return loka_value_with(arena, attributes, "transform",
                           loka_value_with(arena, transform, "parent", loka_text("")));
}

/* A file cannot take a component away from a kind, so an entity that has lost one has no kind. */
static loka_value_t kind_of(const survey_t *survey, loka_value_t entity)
{
    loka_value_t kind = loka_value_get(survey->kinds, text_of(entity, "kind"));
    loka_value_t parts = loka_value_get(entity, "components");
    size_t kept = 0;
    LOKA_EACH (part, parts)
        kept += !strcmp(text_of(*part, "source"), "innate") &&
                loka_value_get(kind, text_of(*part, "name")).type != LOKA_VOID;
    return kept == kind.count ? kind : loka_void();
}

/* Without its folder, which is wherever the file is. */
static loka_value_t process_of(const survey_t *survey, const char *name)
{
    loka_value_t stored = loka_value_get(survey->processes, name), process = loka_void();
    put(survey, &process, "command", loka_value_get(stored, "command"));
    put(survey, &process, "env", loka_value_get(stored, "env"));
    put(survey, &process, "host", loka_value_get(stored, "host"));
    return process;
}

static void add_entity(survey_t *survey, loka_value_t entity, loka_value_t attributes)
{
    loka_value_t kind = kind_of(survey, entity), lends = loka_value_get(entity, "lends");
    loka_value_t parts = loka_value_get(entity, "components"), components = loka_void();
    attributes = without_lost_parent(survey, attributes, text_of(entity, "environment"));
    LOKA_EACH (part, parts) {
        const char *name = text_of(*part, "name");
        loka_value_t from_kind = loka_value_get(kind, name);
        loka_value_t changed =
            changed_attributes(survey, *part, loka_value_get(attributes, name), from_kind);
        if (!strcmp(text_of(*part, "source"), "innate") &&
            (changed.count || from_kind.type == LOKA_VOID))
            components = loka_value_with(survey->remote->arena, components, name, changed);
    }
    loka_entry_t entry = { text_of(entity, "name"), loka_map(NULL, 0) };
    if (lends.type == LOKA_VOID)
        put(survey, &entry.value, "in", loka_value_get(entity, "environment"));
    if (kind.type != LOKA_VOID)
        put(survey, &entry.value, "kind", loka_value_get(entity, "kind"));
    put(survey, &entry.value, "components", components);
    put(survey, &entry.value, "process", process_of(survey, entry.key));
    put(survey, &entry.value, "enforce", loka_value_get(lends, "enforce"));
    put(survey, &entry.value, "imbue", loka_value_get(lends, "imbue"));
    entries_t *section = lends.type == LOKA_VOID ? &survey->entities : &survey->environments;
    LOKA_PUSH(*section, entry);
}

/* Each end writes the connection when it renames; otherwise the first by name does. */
static void add_connections(survey_t *survey, loka_value_t entity)
{
    loka_value_t connections = loka_value_get(entity, "connections");
    LOKA_EACH (connection, connections) {
        loka_value_t items[] = { loka_value_get(entity, "name"), loka_value_get(*connection, "to"),
                                 loka_value_get(*connection, "map") };
        bool is_first = strcmp(items[0].text, items[1].text) < 0;
        if (loka_names_get(&survey->saved, items[1].text) &&
            (items[2].count || (is_first && !loka_value_get(*connection, "back").count)))
            LOKA_PUSH(
                survey->connections,
                loka_value_clone(survey->remote->arena, loka_list(items, items[2].count ? 3 : 2)));
    }
}

static int by_ends(const void *a, const void *b)
{
    const loka_value_t *x = ((const loka_value_t *)a)->items, *y = ((const loka_value_t *)b)->items;
    int order = strcmp(x[0].text, y[0].text);
    return order ? order : strcmp(x[1].text, y[1].text);
}

static loka_status_t ask_entities(survey_t *survey)
{
    loka_listing_t listing;
    LOKA_TRY(loka_remote_list(survey->remote, NULL, &listing));
    LOKA_EACH (entity, listing) {
        if (entity->is_transient)
            continue;
        LOKA_PUSH(survey->errands, (loka_errand_t){ entity->name, "loka.describe" });
        LOKA_PUSH(survey->errands, (loka_errand_t){ entity->name, "loka.get" });
    }
    LOKA_TRY(loka_remote_run(survey->remote, &survey->errands));
    LOKA_EACH (errand, survey->errands)
        if (errand->status != LOKA_OK && errand->status != LOKA_NO_ENTITY)
            return loka_error_set(survey->remote->error, errand->status, "cannot read '%s': %s",
                                  errand->name, loka_value_text(errand->result, ""));
    for (size_t i = 0; i < survey->errands.count; i += 2) {
        const loka_errand_t *pair = &survey->errands.items[i];
        if (pair[0].status == LOKA_OK && pair[1].status == LOKA_OK)
            loka_names_put(&survey->saved, pair->name,
                           (void *)text_of(pair->result, "environment"));
    }
    return LOKA_OK;
}

static loka_status_t carry_out(survey_t *survey, loka_value_t *out)
{
    const loka_remote_t *remote = survey->remote;
    loka_value_t components, entry;
    LOKA_TRY(loka_remote_ask(remote, "/nodes", "components", loka_void(), &components));
    LOKA_EACH (component, components)
        loka_names_put(&survey->components, text_of(*component, "name"), (void *)component);
    LOKA_TRY(loka_remote_ask(remote, "/naming", "fetch",
                             LOKA_LIST_OF(loka_text("world"), loka_text("entry")), &entry));
    LOKA_TRY(loka_remote_read(remote, "kind", &survey->kinds));
    LOKA_TRY(loka_remote_read(remote, "process", &survey->processes));
    LOKA_TRY(ask_entities(survey));
    for (size_t i = 0; i < survey->errands.count; i += 2) {
        const loka_errand_t *pair = &survey->errands.items[i];
        if (!loka_names_get(&survey->saved, pair->name))
            continue;
        add_entity(survey, pair[0].result, pair[1].result);
        add_connections(survey, pair[0].result);
    }
    if (survey->connections.count)
        qsort(survey->connections.items, survey->connections.count, sizeof(loka_value_t), by_ends);

    loka_entry_t *kinds = LOKA_ARENA_NEW(remote->arena, loka_entry_t, survey->kinds.count);
    for (size_t i = 0; i < survey->kinds.count; i++) {
        kinds[i] = (loka_entry_t){ survey->kinds.entries[i].key, loka_map(NULL, 0) };
        put(survey, &kinds[i].value, "components", survey->kinds.entries[i].value);
    }
    *out = loka_map(NULL, 0);
    if (loka_names_get(&survey->saved, loka_value_text(entry, "")))
        put(survey, out, "entry", entry);
    put(survey, out, "environments",
        loka_map(survey->environments.items, survey->environments.count));
    put(survey, out, "kinds", loka_map(kinds, survey->kinds.count));
    put(survey, out, "entities", loka_map(survey->entities.items, survey->entities.count));
    put(survey, out, "connections",
        loka_list(survey->connections.items, survey->connections.count));
    *out = loka_value_clone(remote->arena, *out);
    return LOKA_OK;
}

loka_status_t loka_world_survey(const loka_remote_t *remote, loka_value_t *out)
{
    survey_t survey = { remote };
    loka_status_t status = carry_out(&survey, out);
    loka_names_free(&survey.components);
    loka_names_free(&survey.saved);
    free(survey.errands.items);
    free(survey.environments.items);
    free(survey.entities.items);
    free(survey.connections.items);
    return status;
}
