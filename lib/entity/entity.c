/* An entity's start and end in a realm, its calls, and what others can perceive of it. */
#include "entity/state.h"
#include "entity/turn.h"
#include "value/pack.h"

loka_entity_t *loka_entity_allocate(loka_realm_t *realm, const char *name, bool is_environment)
{
    size_t size = strlen(name) + 1;
    loka_entity_t *entity = loka_heap_zeroed(sizeof *entity + realm->options.own_size + size);
    entity->name = memcpy(entity->own + realm->options.own_size, name, size);
    entity->is_environment = is_environment;
    return entity;
}

void loka_entity_install(loka_entity_t *entity, loka_composition_t *composition, char *state,
                         loka_environment_t *environment)
{
    loka_environment_t *old = entity->environment;
    if (old) {
        entity->composition->users--;
        old->sensing -= entity->composition->senses;
    }
    if (old && old != environment) {
        *(entity->previous ? &entity->previous->next : &old->first) = entity->next;
        if (entity->next)
            entity->next->previous = entity->previous;
    }
    if (environment && old != environment) {
        entity->previous = NULL;
        entity->next = environment->first;
        if (entity->next)
            entity->next->previous = entity;
        environment->first = entity;
    }
    if (environment) {
        composition->users++;
        environment->sensing += composition->senses;
    }
    entity->composition = composition;
    entity->state = state;
    entity->environment = environment;
}

void loka_entity_free_state(loka_realm_t *realm, const loka_entity_t *entity, uint64_t kept)
{
    loka_activity_t *activity = realm->options.activity;
    for (size_t i = 0; entity->composition && i < entity->composition->count; i++) {
        const loka_part_t *part = &entity->composition->parts[i];
        if (part->class->component->release && !(kept >> i & 1) && !part->class->is_suspended) {
            activity->entity = entity->name;
            activity->method = "release";
            activity->component = part->class->name;
            part->class->component->release(entity->state + part->offset);
            activity->component = NULL;
        }
        loka_state_free(part->class, entity->state + part->offset);
    }
    free(entity->state);
}

void loka_entity_free(loka_realm_t *realm, loka_entity_t *entity)
{
    loka_business_free(&realm->agenda, realm->options.pool, entity);
    loka_entity_free_state(realm, entity, 0);
    loka_entity_install(entity, NULL, NULL, NULL);
    free(entity);
}

loka_entity_t *loka_entity_create(loka_realm_t *realm, loka_value_t description,
                                  loka_error_t *error)
{
    const char *name = loka_value_text(loka_value_get(description, "name"), "");
    if (loka_name_check(name, error) != LOKA_OK)
        return NULL;
    loka_entity_t *entity = loka_entity_allocate(
        realm, name, loka_value_is_true(loka_value_get(description, "environment")));
    entity->is_transient = loka_value_is_true(loka_value_get(description, "transient"));

    loka_turn_t *turn = loka_turn_begin(realm, entity);
    turn->environment = loka_realm_meet_environment(realm, entity->is_environment ? name : "");
    if (entity->is_environment && entity->is_transient)
        loka_refuse(turn, "an environment cannot be transient");
    if (!turn->status && !loka_plan_describe(turn, description) && !loka_turn_restructure(turn))
        loka_turn_set_lending(turn, description, true);
    if (loka_turn_end(turn) == LOKA_OK)
        return entity;
    loka_error_set(error, turn->status, "%s", turn->error.message);
    loka_entity_free(realm, entity);
    return NULL;
}

bool loka_entity_is_ready(const loka_entity_t *entity)
{
    return !entity->is_paused && (!entity->composition->senses || entity->environment->senses);
}

loka_status_t loka_entity_call(loka_realm_t *realm, loka_entity_t *entity,
                               const loka_request_t *request, loka_slice_t *value)
{
    if (entity->business && entity->business->is_unrestored)
        loka_entity_run_restore_filters(realm, entity);
    loka_turn_t *turn = loka_turn_begin(realm, entity);
    turn->caller = request->caller ? request->caller : "";
    turn->role = request->role;
    turn->outcome.request = request;

    loka_value_t result = loka_void();
    realm->result.size = 0;
    if (loka_turn_call(turn, request, &result) == LOKA_OK && result.type != LOKA_VOID)
        loka_pack(&realm->result, result);
    if (realm->result.size > LOKA_VALUE_MAX)
        loka_fail(turn, LOKA_TOO_LARGE, "a result can take %d MB at most", LOKA_VALUE_MAX >> 20);
    loka_status_t status = loka_turn_end(turn);
    if (status || turn->outcome.deferred)
        realm->result.size = 0;
    if (status)
        loka_pack_text(&realm->result, turn->error.message);
    *value = loka_buffer_slice(&realm->result);
    return !status && turn->outcome.deferred ? LOKA_ACCEPTED : status;
}

static bool read_meaning(const loka_entity_t *entity, loka_meaning_t meaning, void *out)
{
    const loka_place_t *place = &entity->composition->meanings[meaning];
    if (place->attribute)
        memcpy(out,
               entity->state + entity->composition->parts[place->part].offset +
                   place->attribute->offset,
               place->attribute->size);
    return place->attribute;
}

bool loka_entity_extent(const loka_entity_t *entity, loka_extent_t *out)
{
    *out = (loka_extent_t){ .pose.rotation.w = 1, .scale = { 1, 1, 1 }, .parent = "" };
    read_meaning(entity, LOKA_IS_ROTATION, &out->pose.rotation);
    read_meaning(entity, LOKA_IS_SCALE, &out->scale);
    read_meaning(entity, LOKA_IS_SIZE, &out->size);
    read_meaning(entity, LOKA_IS_PARENT, &out->parent);
    return read_meaning(entity, LOKA_IS_POSITION, &out->pose.position);
}

uint64_t loka_entity_visible_parts(const loka_entity_t *entity)
{
    return entity->composition->visible;
}

static bool is_in_part(const loka_attribute_t *attribute)
{
    return attribute->shared && attribute->meaning != LOKA_IS_POSITION &&
           attribute->meaning != LOKA_IS_ROTATION;
}

const char *loka_entity_pack_part(const loka_entity_t *entity, size_t index, loka_buffer_t *out)
{
    const loka_part_t *part = &entity->composition->parts[index];
    const loka_attribute_t *attributes = part->class->component->attributes;
    size_t count = 0;
    for (size_t i = 0; i < part->class->attribute_count; i++)
        count += is_in_part(&attributes[i]);
    loka_pack_map_header(out, count);
    for (size_t i = 0; i < part->class->attribute_count; i++) {
        if (!is_in_part(&attributes[i]))
            continue;
        loka_pack_text(out, attributes[i].name);
        loka_pack(out, loka_attribute_read(&attributes[i], entity->state + part->offset));
    }
    return part->class->name;
}
