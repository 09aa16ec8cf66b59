/* What a handler can find out, and the ways in which it can fail. */
#include "base/log.h"
#include "base/random.h"
#include "entity/state.h"
#include "entity/turn.h"
#include "value/pack.h"

void *loka_self(loka_turn_t *turn)
{
    return loka_turn_touch(turn, turn->frame->part);
}

loka_value_t loka_get(loka_turn_t *turn, const char *component, const char *attribute)
{
    int part = loka_composition_find(turn->composition, component);
    const loka_attribute_t *found =
        part < 0 ? NULL
                 : loka_component_attribute(turn->composition->parts[part].class->component,
                                            attribute, NULL);
    if (!found)
        return loka_void();
    /* A vector points into the state, which a later loka_invoke may change under the reader. */
    const void *state = loka_turn_peek(turn, (size_t)part);
    loka_value_t value = loka_attribute_read(found, state);
    if (found->type >= LOKA_VEC3 && found->type <= LOKA_POSE)
        value.bytes = loka_arena_copy(&turn->realm->arena, value.bytes, found->size);
    return value;
}

bool loka_has(loka_turn_t *turn, const char *component)
{
    if (turn->plan && loka_plan_find(turn->plan, component) >= 0)
        return true;
    return loka_composition_find(turn->composition, component) >= 0;
}

bool loka_responds(loka_turn_t *turn, const char *method)
{
    const loka_chain_t *chain = loka_names_get(&turn->composition->chains, method);
    for (size_t i = 0; chain && i < chain->steps.count; i++)
        if (!chain->steps.items[i].is_filter)
            return true;
    return false;
}

loka_value_t loka_argument(loka_turn_t *turn, size_t index)
{
    return loka_value_at(turn->frame->arguments, index);
}

loka_value_t loka_arguments(loka_turn_t *turn)
{
    return turn->frame->arguments;
}

const void *loka_handler_data(loka_turn_t *turn)
{
    return turn->frame->method->data;
}

const char *loka_name(loka_turn_t *turn)
{
    return turn->entity->name;
}

const char *loka_environment(loka_turn_t *turn)
{
    return turn->environment->name;
}

const char *loka_caller(loka_turn_t *turn)
{
    return turn->caller;
}

const char *loka_holder(loka_turn_t *turn)
{
    LOKA_EACH (place, turn->composition->holders) {
        loka_value_t holder =
            loka_attribute_read(place->attribute, loka_turn_peek(turn, place->part));
        if (holder.count)
            return holder.text;
    }
    return "";
}

loka_role_t loka_caller_role(loka_turn_t *turn)
{
    return turn->role;
}

bool loka_is_placing(loka_turn_t *turn)
{
    return turn->is_placing;
}

const loka_error_t *loka_failure(loka_turn_t *turn)
{
    return turn->failure;
}

double loka_now(loka_turn_t *turn)
{
    return turn->realm->now.wall_s;
}

double loka_random(loka_turn_t *turn)
{
    return loka_random_fraction(&turn->realm->options.seed);
}

void *loka_allocate(loka_turn_t *turn, size_t size)
{
    return memset(loka_arena_allocate(&turn->realm->arena, size), 0, size);
}

const char *loka_format(loka_turn_t *turn, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = loka_arena_vformat(&turn->realm->arena, format, arguments);
    va_end(arguments);
    return text;
}

void loka_log(loka_turn_t *turn, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    loka_log_line(LOKA_LOG_INFO, "%s: %s", turn->entity->name,
                  loka_arena_vformat(&turn->realm->arena, format, arguments));
    va_end(arguments);
}

static loka_status_t fail(loka_turn_t *turn, loka_status_t status, const char *format,
                          va_list arguments)
{
    /* A turn that fails has changed nothing, so its outcome is never `unknown`. */
    if (!turn->status)
        turn->status =
            loka_error_vset(&turn->error, status && status < LOKA_UNKNOWN ? status : LOKA_FAILED,
                            format, arguments);
    return turn->status;
}

loka_status_t loka_fail(loka_turn_t *turn, loka_status_t status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    status = fail(turn, status, format, arguments);
    va_end(arguments);
    return status;
}

loka_status_t loka_refuse(loka_turn_t *turn, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    loka_status_t status = fail(turn, LOKA_REFUSED, format, arguments);
    va_end(arguments);
    return status;
}

static const loka_senses_t *senses(loka_turn_t *turn)
{
    const loka_class_t *class = turn->composition->parts[turn->frame->part].class;
    if (!class->component->senses)
        loka_fail(turn, LOKA_FAILED, "%s must declare `.senses` to see its neighbours",
                  class->name);
    else if (!turn->environment->senses)
        loka_fail(turn, LOKA_BUSY, "%s cannot see its neighbours until its next turn",
                  turn->entity->name);
    return turn->status ? NULL : turn->environment->senses;
}

loka_neighbours_t loka_near(loka_turn_t *turn, loka_vec3_t centre, double radius)
{
    const loka_senses_t *sense = senses(turn);
    if (!sense)
        return (loka_neighbours_t){ 0 };
    loka_neighbours_t all = sense->near(sense->context, &turn->realm->arena, centre, radius);
    loka_neighbour_t *others = LOKA_ARENA_NEW(&turn->realm->arena, loka_neighbour_t, all.count);
    size_t count = 0;
    LOKA_EACH (neighbour, all)
        if (strcmp(neighbour->name, turn->entity->name) != 0)
            others[count++] = *neighbour;
    return (loka_neighbours_t){ others, count };
}

const loka_neighbour_t *loka_neighbour(loka_turn_t *turn, const char *name)
{
    const loka_senses_t *sense = senses(turn);
    return sense ? sense->find(sense->context, &turn->realm->arena, name) : NULL;
}

loka_value_t loka_neighbour_get(loka_turn_t *turn, const loka_neighbour_t *neighbour,
                                const char *component)
{
    const loka_senses_t *sense = senses(turn);
    loka_value_t attributes = loka_void();
    if (sense)
        loka_unpack_own(&turn->realm->arena, sense->part(sense->context, neighbour, component),
                        &attributes, NULL);
    return attributes;
}
