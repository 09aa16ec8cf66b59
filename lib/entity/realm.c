/* The realm itself, and how its entities follow the catalogue. */
#include "base/log.h"
#include "entity/turn.h"

loka_realm_t *loka_realm_new(const loka_realm_options_t *options)
{
    loka_realm_t *realm = LOKA_NEW(loka_realm_t);
    realm->options = *options;
    if (!options->activity)
        realm->options.activity = &realm->idle_activity;
    realm->event_method = loka_word("loka.event");
    realm->library = loka_library_new(options->stock);
    realm->entity_class = loka_class_new(realm->library, &loka_entity_built_in);
    realm->environment_class = loka_class_new(realm->library, &loka_environment_built_in);
    loka_realm_meet_environment(realm, "")->exists = true;
    return realm;
}

static void free_kind(loka_kind_t *kind)
{
    if (kind)
        loka_value_free(&kind->components);
    free(kind);
}

void loka_realm_destroy(loka_realm_t **handle)
{
    loka_realm_t *realm = *handle;
    if (!realm)
        return;
    loka_environment_t *environment;
    LOKA_NAMES_EACH (environment, &realm->environments) {
        while (environment->first)
            loka_entity_free(realm, environment->first);
        loka_value_free(&environment->lending);
        free((void *)environment->name);
        free(environment);
    }
    loka_kind_t *kind;
    LOKA_NAMES_EACH (kind, &realm->kinds)
        free_kind(kind);
    loka_names_free(&realm->environments);
    loka_names_free(&realm->kinds);
    loka_compositions_free(&realm->compositions);
    loka_class_destroy(realm->entity_class);
    loka_class_destroy(realm->environment_class);
    loka_library_destroy(&realm->library);
    loka_agenda_free(&realm->agenda);
    loka_arena_free(&realm->arena);
    loka_arena_free(&realm->record_arena);
    loka_buffer_free(&realm->result);
    loka_buffer_free(&realm->packed);
    free(realm);
    *handle = NULL;
}

void loka_realm_set_epoch(loka_realm_t *realm, uint32_t epoch)
{
    realm->tickets = (uint64_t)epoch << LOKA_TICKET_BITS;
}

uint32_t loka_ticket_epoch(loka_ticket_t ticket)
{
    return (uint32_t)((uint64_t)ticket >> LOKA_TICKET_BITS);
}

void loka_realm_set_time(loka_realm_t *realm, loka_time_t now)
{
    realm->now = now;
}

const loka_library_t *loka_realm_library(const loka_realm_t *realm)
{
    return realm->library;
}

loka_value_t loka_realm_describe_components(const loka_realm_t *realm, loka_arena_t *arena)
{
    const loka_class_t **classes = loka_library_classes(realm->library);
    size_t count = 0;
    while (classes[count])
        count++;
    loka_value_t *items = LOKA_ARENA_NEW(arena, loka_value_t, count);
    for (size_t i = 0; i < count; i++)
        items[i] = loka_component_describe(arena, classes[i]->component);
    free(classes);
    return loka_list(items, count);
}

loka_environment_t *loka_realm_environment(const loka_realm_t *realm, const char *name)
{
    return loka_names_get(&realm->environments, name);
}

loka_environment_t **loka_realm_environments(const loka_realm_t *realm)
{
    return loka_map_list(&realm->environments.map);
}

loka_environment_t *loka_realm_meet_environment(loka_realm_t *realm, const char *name)
{
    loka_environment_t *environment = loka_realm_environment(realm, name);
    if (!environment) {
        environment = LOKA_NEW(loka_environment_t);
        environment->name = loka_heap_text(name);
        loka_names_put(&realm->environments, environment->name, environment);
    }
    return environment;
}

/* The entity has no say: when a `detached` hook fails, it follows without those. */
static void recompose(loka_realm_t *realm, loka_entity_t *entity)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        loka_turn_t *turn = loka_turn_begin(realm, entity);
        turn->is_forced = true;
        turn->skips_hooks = attempt > 0;
        loka_turn_plan(turn);
        loka_turn_end_unasked(turn, "following a change of its components");
        if (!turn->status)
            break;
    }
    loka_entity_resume(realm, entity);
}

/* Every entity, or those that have the component. A turn may take one to another environment. */
static void visit(loka_realm_t *realm, const loka_environment_t *only, const char *component,
                  void (*act)(loka_realm_t *realm, loka_entity_t *entity))
{
    LOKA_ARRAY(loka_entity_t *) entities = { 0 };
    const loka_environment_t *environment = only;
    for (size_t cursor = 0;
         only || (environment = loka_map_next(&realm->environments.map, &cursor));) {
        for (loka_entity_t *entity = environment->first; entity; entity = entity->next)
            if (component ? loka_composition_find(entity->composition, component) >= 0
                          : !entity->is_environment)
                LOKA_PUSH(entities, entity);
        if (only)
            break;
    }
    LOKA_EACH (entity, entities)
        act(realm, *entity);
    free(entities.items);
}

void loka_realm_define_environment(loka_realm_t *realm, const char *name, loka_value_t lending)
{
    loka_environment_t *environment = loka_realm_meet_environment(realm, name);
    loka_value_t old = environment->lending;
    environment->exists = lending.type == LOKA_MAP;
    environment->lending = loka_value_copy(lending);
    /* Versions are unique across environments, so they key compositions; 0 lends nothing. */
    bool lends = loka_value_get(lending, "enforce").count || loka_value_get(lending, "imbue").count;
    uint64_t version = environment->version;
    environment->version = lends ? ++realm->versions : 0;
    if (version != environment->version)
        visit(realm, environment, NULL, recompose);
    loka_value_free(&old);
}

void loka_realm_define_kind(loka_realm_t *realm, const char *name, loka_value_t components)
{
    free_kind(loka_names_remove(&realm->kinds, name));
    if (components.type != LOKA_MAP)
        return;
    size_t size = strlen(name) + 1;
    loka_kind_t *kind = loka_heap_zeroed(sizeof *kind + size);
    kind->components = loka_value_copy(components);
    loka_names_put(&realm->kinds, memcpy(kind->name, name, size), kind);
}

static bool lends(const loka_environment_t *environment, const char *component)
{
    return loka_value_get(loka_value_get(environment->lending, "enforce"), component).type ||
           loka_value_get(loka_value_get(environment->lending, "imbue"), component).type;
}

/* Attributes carry over by name, and the rest through the old code's `snapshot` filters and the new
 * code's `restore` filters. An entity whose values do not fit the new code keeps the old. */
static void replace_code(loka_realm_t *realm, loka_entity_t *entity)
{
    loka_entity_run_snapshot_filters(realm, entity);
    recompose(realm, entity);
}

static bool uses_replaced(const loka_realm_t *realm)
{
    const loka_composition_t *composition;
    LOKA_NAMES_EACH (composition, &realm->compositions.by_key)
        for (size_t i = 0; i < composition->count; i++)
            if (loka_library_is_replaced(realm->library, composition->parts[i].class))
                return true;
    return false;
}

loka_status_t loka_realm_define_component(loka_realm_t *realm, const loka_component_t *component,
                                          uint32_t version, loka_error_t *error)
{
    LOKA_TRY(loka_library_add(realm->library, component, error));
    loka_library_class(realm->library, component->name)->version = version;
    loka_environment_t *environment;
    LOKA_NAMES_EACH (environment, &realm->environments)
        if (lends(environment, component->name))
            environment->version = ++realm->versions;
    visit(realm, NULL, component->name, replace_code);
    loka_compositions_sweep(&realm->compositions);
    realm->keeps_old_code = uses_replaced(realm);
    if (!realm->keeps_old_code)
        loka_library_drop_replaced(realm->library);
    return LOKA_OK;
}

bool loka_realm_keeps_old_code(const loka_realm_t *realm)
{
    return realm->keeps_old_code;
}

void loka_realm_suspend(loka_realm_t *realm, const char *component, bool is_suspended)
{
    loka_class_t *class = loka_library_class(realm->library, component);
    if (!class || class->is_suspended == is_suspended)
        return;
    class->is_suspended = is_suspended;
    visit(realm, NULL, component, is_suspended ? loka_entity_stop_jobs : loka_entity_resume);
}
