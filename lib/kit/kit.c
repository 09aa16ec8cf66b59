#include "base/log.h"
#include "kit/stage.h"
#include "stock.h"
#include "value/pack.h"
#include "world/literal.h"

#include <math.h>
#include <stdio.h>

/* Any date would do. */
#define FIRST_WALL_S 1e9
/* Sums of steps such as 0.1 fall a hair short of the timer that they are meant to reach. */
#define HAIR_S 1e-9

static void print_line(loka_log_level_t level, const char *line)
{
    (void)level;
    fprintf(stderr, "loka kit: %s\n", line);
}

static _Noreturn void give_up(const char *what, const char *why)
{
    fprintf(stderr, "loka kit: %s: %s\n", what, why);
    abort();
}

static void set_time(loka_kit_t *kit, double now_s)
{
    kit->now_s = now_s;
    loka_realm_set_time(kit->realm, (loka_time_t){ now_s, FIRST_WALL_S + now_s });
}

void loka_kit_define_component(loka_kit_t *kit, const loka_component_t *component)
{
    loka_error_t error;
    if (loka_realm_define_component(kit->realm, component, 0, &error) != LOKA_OK)
        give_up("a component is faulty", error.message);
    loka_kit_settle(kit);
}

void loka_kit_load(loka_kit_t *kit, const char *path)
{
    loka_buffer_t faults = { 0 };
    loka_world_t *world = loka_world_read_component(path, &faults);
    if (!world)
        give_up("a component is faulty", (const char *)faults.data);
    LOKA_PUSH(kit->loaded, world);
    loka_kit_define_component(kit, loka_module_component(world->codes.items[0].module));
}

loka_kit_t *loka_kit_new(const loka_kit_options_t *options)
{
    loka_log_set_sink(print_line);
    loka_kit_t *kit = LOKA_NEW(loka_kit_t);
    *kit = (loka_kit_t){
        .lag_s = options->lag_s, .job_s = options->job_s, .caller = "kit", .role = LOKA_ADMIN
    };
    kit->realm = loka_realm_new(&(loka_realm_options_t){ loka_stock, &kit->pool, options->seed,
                                                         sizeof(uint64_t), .context = kit,
                                                         .on_turn = loka_kit_on_turn });
    loka_realm_set_epoch(kit->realm, 1);
    set_time(kit, 0);
    loka_kit_mirror(loka_realm_environment(kit->realm, ""));
    for (size_t i = 0; i < LOKA_KIT_COMPONENTS_MAX && options->components[i]; i++)
        loka_kit_define_component(kit, options->components[i]);
    return kit;
}

void loka_kit_destroy(loka_kit_t **kit)
{
    loka_kit_t *old = *kit;
    if (!old)
        return;
    loka_kit_free_mirrors(old);
    loka_realm_destroy(&old->realm);
    loka_queue_free(&old->pool, &old->jobs);
    loka_queue_free(&old->pool, &old->updates);
    loka_pool_free(&old->pool);
    loka_arena_free(&old->arena);
    loka_names_free(&old->by_name);
    loka_map_free(&old->by_id);
    LOKA_EACH (world, old->loaded)
        loka_world_destroy(world);
    free((void *)old->loaded.items);
    free(old->lenders.items);
    free(old->destroyed.items);
    free(old->waits.items);
    free(old->events.items);
    free(old);
    *kit = NULL;
}

/* ---- Values ---- */

static loka_value_t parse(loka_kit_t *kit, const char *yaml)
{
    const loka_yaml_t *root;
    loka_value_t value = loka_void();
    loka_fault_t fault;
    if (loka_yaml_parse(&kit->arena, loka_slice_of(yaml), &root, &fault) != LOKA_OK ||
        (root && loka_yaml_value(&kit->arena, root, LOKA_ANY, &value, &fault) != LOKA_OK))
        give_up(yaml, fault.error.message);
    return value;
}

loka_value_t loka_kit_value(loka_kit_t *kit, const char *yaml, ...)
{
    va_list arguments;
    va_start(arguments, yaml);
    const char *text = loka_arena_vformat(&kit->arena, yaml, arguments);
    va_end(arguments);
    return parse(kit, text);
}

/* ---- Calls ---- */

static const loka_kit_outcome_t *ask(loka_kit_t *kit, loka_request_t request,
                                     loka_value_t arguments)
{
    loka_kit_outcome_t *outcome = LOKA_ARENA_NEW(&kit->arena, loka_kit_outcome_t, 1);
    *outcome = (loka_kit_outcome_t){ .is_waiting = true, .status = LOKA_UNKNOWN, .message = "" };
    loka_buffer_t packed = { 0 };
    loka_pack(&packed, arguments);
    request.arguments = loka_buffer_slice(&packed);
    request.timeout_ms = (uint32_t)(LOKA_DEFAULT_TIMEOUT_S * 1000);
    loka_kit_deliver(kit, &request, (loka_kit_asker_t){ outcome });
    loka_buffer_free(&packed);
    loka_kit_settle(kit);
    return outcome;
}

const loka_kit_outcome_t *loka_kit_ask(loka_kit_t *kit, const char *name, const char *method,
                                       loka_value_t arguments)
{
    return ask(kit, (loka_request_t){ name, loka_word(method), kit->caller, .role = kit->role },
               arguments);
}

const loka_kit_outcome_t *loka_kit_make(loka_kit_t *kit, loka_value_t description)
{
    const char *maker = loka_value_text(loka_value_get(description, "in"), "/nodes");
    return loka_kit_ask(kit, maker, "create", loka_list(&description, 1));
}

void loka_kit_act_as(loka_kit_t *kit, const char *caller, loka_role_t role)
{
    kit->caller = loka_arena_copy(&kit->arena, caller, strlen(caller));
    kit->role = role;
}

void loka_kit_define_kind(loka_kit_t *kit, const char *kind, const char *components)
{
    loka_realm_define_kind(kit->realm, kind, parse(kit, components));
}

const loka_kit_outcome_t *loka_kit_create(loka_kit_t *kit, const char *description, ...)
{
    va_list arguments;
    va_start(arguments, description);
    loka_value_t value = parse(kit, loka_arena_vformat(&kit->arena, description, arguments));
    va_end(arguments);
    return loka_kit_make(kit, value);
}

const loka_kit_outcome_t *loka_kit_call(loka_kit_t *kit, const char *name, const char *call, ...)
{
    va_list arguments;
    va_start(arguments, call);
    const char *text = loka_arena_vformat(&kit->arena, call, arguments);
    va_end(arguments);
    size_t size = strcspn(text, " ");
    return loka_kit_ask(kit, name, loka_arena_copy(&kit->arena, text, size),
                        loka_kit_value(kit, "[%s]", text + size));
}

loka_value_t loka_kit_get(loka_kit_t *kit, const char *name, const char *attribute)
{
    return ask(kit, (loka_request_t){ name, loka_word("loka.get"), "kit", .role = LOKA_ADMIN },
               LOKA_LIST_OF(loka_text(attribute)))
        ->result;
}

loka_value_t loka_kit_take_events(loka_kit_t *kit)
{
    loka_value_t *events = LOKA_ARENA_NEW(&kit->arena, loka_value_t, kit->events.count);
    size_t count = 0;
    LOKA_EACH (event, kit->events)
        events[count++] = *event;
    kit->events.count = 0;
    return loka_list(events, count);
}

/* ---- Time ---- */

void loka_kit_advance(loka_kit_t *kit, double seconds)
{
    double until_s = kit->now_s + fmax(seconds, 0);
    for (double next_s; (next_s = loka_kit_settle(kit)) <= until_s + HAIR_S;)
        set_time(kit, next_s);
    set_time(kit, fmax(until_s, kit->now_s));
}

bool loka_kit_is_idle(loka_kit_t *kit)
{
    return isinf(loka_kit_settle(kit));
}

static loka_entity_t *store_and_restore(loka_kit_t *kit, loka_entity_t *entity)
{
    uint64_t id = *loka_kit_id(entity);
    loka_buffer_t record = { 0 };
    loka_entity_snapshot(kit->realm, entity, &record);
    loka_names_remove(&kit->by_name, entity->name);
    loka_entity_free(kit->realm, entity);

    loka_error_t error;
    entity = loka_entity_restore(kit->realm, loka_buffer_slice(&record), &error);
    if (!entity)
        give_up("an entity cannot be restored", error.message);
    loka_buffer_free(&record);
    *loka_kit_id(entity) = id;
    loka_map_put(&kit->by_id, id, entity);
    loka_names_put(&kit->by_name, entity->name, entity);
    return entity;
}

void loka_kit_restart(loka_kit_t *kit)
{
    loka_queue_free(&kit->pool, &kit->jobs);
    loka_entity_t **entities = loka_map_list(&kit->by_id);
    for (loka_entity_t **entity = entities; *entity; entity++)
        loka_entity_resume(kit->realm, store_and_restore(kit, *entity));
    free(entities);
    loka_kit_settle(kit);
}
