/* From a call to the handlers that it meets. */
#include "base/text.h"
#include "entity/state.h"
#include "entity/turn.h"
#include "value/check.h"
#include "value/pack.h"

enum { DEPTH_MAX = 16 }; /* Calls renamed by filters, and calls within calls. */

static const char *signature(loka_turn_t *turn, const loka_method_t *method)
{
    const char *text = "";
    for (size_t i = 0; i < LOKA_ARGUMENTS_MAX && method->arguments[i].name; i++) {
        const loka_parameter_t *parameter = &method->arguments[i];
        text = loka_format(turn, parameter->optional ? "%s%s[%s %s]" : "%s%s%s %s", text,
                           i ? ", " : "", loka_type_name(parameter->type), parameter->name);
    }
    return loka_format(turn, "%s(%s)", method->name, text);
}

/* Leaves the caller's list as it is, since a filter passes that on. */
static loka_status_t check_arguments(loka_turn_t *turn, loka_frame_t *frame, bool takes_more)
{
    const loka_method_t *method = frame->method;
    loka_arena_t *arena = &turn->realm->arena;
    loka_value_t *converted = NULL;
    size_t count = 0, given = frame->arguments.count;
    for (; count < LOKA_ARGUMENTS_MAX && method->arguments[count].name; count++) {
        const loka_parameter_t *parameter = &method->arguments[count];
        loka_value_t value = count < given ? frame->arguments.items[count] : loka_void();
        if (parameter->optional && value.type == LOKA_VOID)
            continue;
        if (count >= given)
            return loka_fail(turn, LOKA_BAD_ARGUMENT, "%s is missing its argument '%s'",
                             signature(turn, method), parameter->name);
        if (value.type == parameter->type || parameter->type == LOKA_ANY)
            continue;
        if (!loka_value_convert(arena, &value, parameter->type))
            return loka_fail(turn, LOKA_BAD_ARGUMENT, "in %s, '%s' must be %s, not %s",
                             signature(turn, method), parameter->name,
                             loka_type_phrase(parameter->type), loka_value_excerpt(arena, value));
        if (!converted)
            frame->arguments.items = converted =
                memcpy(LOKA_ARENA_NEW(arena, loka_value_t, given), frame->arguments.items,
                       given * sizeof(loka_value_t));
        converted[count] = value;
    }
    if (given > count && !takes_more && !method->variadic)
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "%s takes %zu argument%s, not %zu",
                         signature(turn, method), count, count == 1 ? "" : "s", given);
    return LOKA_OK;
}

static void blame(loka_turn_t *turn, const loka_frame_t *frame)
{
    /* Loka's own methods are not a component that could be suspended. */
    const loka_part_t *part = frame ? &turn->composition->parts[frame->part] : NULL;
    loka_activity_t *activity = turn->realm->options.activity;
    atomic_store_explicit(&activity->method, frame ? frame->method->name : NULL,
                          memory_order_relaxed);
    atomic_store_explicit(&activity->component,
                          part && part->source != LOKA_BUILT_IN ? part->class->name : NULL,
                          memory_order_relaxed);
}

static loka_status_t run_frame(loka_turn_t *turn, loka_frame_t *frame, bool takes_more)
{
    const loka_class_t *class = turn->composition->parts[frame->part].class;
    if (class->is_suspended)
        return loka_fail(turn, LOKA_SUSPENDED,
                         "%s crashed or hung a node, and is suspended until its code changes or "
                         "`loka resume %s`",
                         class->name, class->name);
    if (class->restores_itself && !turn->is_restoring &&
        *loka_state_debts(class, loka_turn_peek(turn, frame->part)) & LOKA_OWES_RESTORE)
        return loka_fail(turn, LOKA_FAILED,
                         "the `restore` filter of %s failed on %s; the node's log says why",
                         class->name, turn->entity->name);
    LOKA_TRY(check_arguments(turn, frame, takes_more));

    loka_frame_t *outer = turn->frame;
    turn->frame = frame;
    blame(turn, frame);
    loka_status_t status = frame->method->handler(turn);
    blame(turn, outer);
    turn->frame = outer;
    if (status && !turn->status)
        loka_fail(turn, status, "%s.%s failed", class->name, frame->method->name);
    return turn->status;
}

static loka_status_t no_method(loka_turn_t *turn, const char *method)
{
    loka_suggestion_t suggestion = { method };
    LOKA_EACH (step, turn->composition->order)
        if (!step->is_filter && strcmp(step->method->name, method) != 0)
            loka_suggestion_offer(&suggestion, step->method->name);
    const char *name = turn->entity->name;
    return loka_fail(turn, LOKA_NO_METHOD, "%s has no method '%s'%s", name, method,
                     suggestion.best ? loka_suggestion_hint(&suggestion)
                                     : loka_format(turn, "; `loka describe %s` lists them", name));
}

/* Leaves the last frame in `*frame`, whose `arguments` are those that went on. */
static loka_status_t walk(loka_turn_t *turn, const loka_chain_t *chain, loka_value_t arguments,
                          bool takes_more, loka_frame_t *frame)
{
    LOKA_EACH (step, chain->steps) {
        *frame =
            (loka_frame_t){ step->part, step->method, arguments, .is_filter = step->is_filter };
        LOKA_TRY(run_frame(turn, frame, takes_more || step->is_filter));
        if (!step->is_filter)
            frame->said = HANDLER_REPLIED;
        if (frame->said == HANDLER_PASSED)
            arguments = frame->result;
        if (frame->said == HANDLER_REPLIED ||
            (frame->said == HANDLER_PASSED && strcmp(frame->passed_to, step->method->name) != 0))
            return LOKA_OK;
    }
    frame->said = HANDLER_SILENT;
    frame->arguments = arguments;
    return LOKA_OK;
}

static loka_status_t dispatch(loka_turn_t *turn, const char *method, const loka_chain_t *chain,
                              loka_value_t arguments, bool takes_more, loka_value_t *result);

/* A method named `*` gets each call from outside that no other ends, as (method, arguments). */
static loka_status_t fall_back(loka_turn_t *turn, const char *method, loka_value_t arguments,
                               loka_value_t *result)
{
    const loka_chain_t *chain = loka_names_get(&turn->composition->chains, "*");
    if (!chain || turn->role < chain->role)
        return no_method(turn, method);
    loka_value_t *both = LOKA_ARENA_NEW(&turn->realm->arena, loka_value_t, 2);
    both[0] = loka_text(method);
    both[1] = arguments;
    return dispatch(turn, "*", chain, loka_list(both, 2), false, result);
}

static loka_status_t dispatch(loka_turn_t *turn, const char *method, const loka_chain_t *chain,
                              loka_value_t arguments, bool takes_more, loka_value_t *result)
{
    if (!chain)
        chain = loka_names_get(&turn->composition->chains, method);
    if (!chain)
        return no_method(turn, method);
    if (turn->composition->lacks_enforced &&
        chain->steps.items[chain->steps.count - 1].source != LOKA_BUILT_IN)
        return loka_fail(turn, LOKA_SUSPENDED,
                         "%s enforces %s, which this node could not load; its log says why",
                         turn->environment->name, turn->composition->lacks_enforced);
    if (turn->depth == DEPTH_MAX)
        return loka_fail(turn, LOKA_FAILED,
                         "calls within %s went %d deep, at '%s'; do filters rename in a circle?",
                         turn->entity->name, DEPTH_MAX, method);
    loka_frame_t frame;
    turn->depth++;
    if (walk(turn, chain, arguments, takes_more, &frame) == LOKA_OK) {
        if (frame.said == HANDLER_PASSED)
            dispatch(turn, frame.passed_to, NULL, frame.result, false, result);
        else if (frame.said == HANDLER_SILENT && turn->depth == 1 && turn->outcome.request)
            fall_back(turn, method, frame.arguments, result);
        else if (frame.said == HANDLER_SILENT)
            no_method(turn, method);
        else if (result)
            *result = frame.result;
    }
    turn->depth--;
    return turn->status;
}

loka_status_t loka_turn_run_chain(loka_turn_t *turn, const loka_chain_t *chain,
                                  loka_value_t *arguments)
{
    loka_frame_t frame;
    LOKA_TRY(walk(turn, chain, *arguments, true, &frame));
    if (frame.said != HANDLER_SILENT)
        return loka_fail(turn, LOKA_FAILED, "a `%s` filter must pass its map on",
                         frame.method->name);
    *arguments = frame.arguments;
    return LOKA_OK;
}

loka_status_t loka_turn_run_own(loka_turn_t *turn, size_t part, size_t method,
                                loka_value_t arguments)
{
    const loka_method_t *own = &turn->composition->parts[part].class->component->methods[method];
    const loka_chain_t *chain =
        own->role == LOKA_PRIVATE ? NULL : loka_names_get(&turn->composition->chains, own->name);
    if (chain)
        return dispatch(turn, own->name, chain, arguments, true, NULL);
    return run_frame(turn, &(loka_frame_t){ part, own, arguments }, true);
}

loka_status_t loka_turn_run_hook(loka_turn_t *turn, size_t part, const char *name,
                                 loka_handler_t *hook)
{
    if (!hook || turn->skips_hooks || turn->composition->parts[part].is_shadowed)
        return turn->status;
    loka_method_t method = { name, hook };
    return run_frame(turn, &(loka_frame_t){ part, &method, loka_list(NULL, 0) }, true);
}

loka_status_t loka_turn_run_consumer(loka_turn_t *turn, size_t part,
                                     const loka_consumer_t *consumer, const loka_value_t *value)
{
    loka_method_t method = { consumer->name, consumer->handler, .data = consumer->data };
    return run_frame(turn, &(loka_frame_t){ part, &method, loka_list(value, 1) }, true);
}

static loka_status_t as_arguments(loka_turn_t *turn, loka_value_t *arguments)
{
    if (arguments->type == LOKA_VOID)
        *arguments = loka_list(NULL, 0);
    if (arguments->type != LOKA_LIST)
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "a call's arguments must be a list");
    return turn->status;
}

/* Copied, because they may lie on a handler's stack and end up in an attribute. */
static loka_status_t take_arguments(loka_turn_t *turn, loka_value_t *arguments)
{
    LOKA_TRY(as_arguments(turn, arguments));
    LOKA_TRY(loka_turn_note(turn, loka_value_check(*arguments, &turn->error)));
    *arguments = loka_value_clone(&turn->realm->arena, *arguments);
    return LOKA_OK;
}

loka_status_t loka_invoke(loka_turn_t *turn, const char *method, loka_value_t arguments,
                          loka_value_t *result)
{
    if (result)
        *result = loka_void();
    LOKA_TRY(take_arguments(turn, &arguments));
    return dispatch(turn, method, NULL, arguments, false, result);
}

loka_status_t loka_pass(loka_turn_t *turn, const char *method, loka_value_t arguments)
{
    if (!turn->frame->is_filter)
        return loka_fail(turn, LOKA_FAILED, "only a filter can pass a call on");
    LOKA_TRY(take_arguments(turn, &arguments));
    turn->frame->said = HANDLER_PASSED;
    turn->frame->passed_to = loka_arena_copy(&turn->realm->arena, method, strlen(method));
    turn->frame->result = arguments;
    return LOKA_OK;
}

loka_status_t loka_reply(loka_turn_t *turn, loka_value_t result)
{
    LOKA_TRY(turn->status);
    if (loka_value_check(result, &turn->error) != LOKA_OK)
        return loka_fail(turn, LOKA_FAILED, "the result of '%s': %s", turn->frame->method->name,
                         turn->error.message);
    turn->frame->said = HANDLER_REPLIED;
    turn->frame->result = loka_value_clone(&turn->realm->arena, result);
    return LOKA_OK;
}

static bool is_held_by_caller(const loka_turn_t *turn)
{
    LOKA_EACH (place, turn->composition->holders) {
        loka_value_t holder =
            loka_attribute_read(place->attribute, loka_turn_peek(turn, place->part));
        if (holder.count && !strcmp(holder.text, turn->caller))
            return true;
    }
    return false;
}

static loka_status_t check_role(loka_turn_t *turn, const char *method, loka_role_t needed)
{
    if (turn->role >= needed || (needed == LOKA_HOLDER && is_held_by_caller(turn)))
        return LOKA_OK;
    if (needed == LOKA_HOLDER)
        return loka_fail(turn, LOKA_FORBIDDEN, "a visitor must hold %s to call '%s'",
                         turn->entity->name, method);
    return loka_fail(turn, LOKA_FORBIDDEN, "'%s' on %s needs the %s role", method,
                     turn->entity->name, loka_role_name(needed));
}

loka_status_t loka_turn_call(loka_turn_t *turn, const loka_request_t *request, loka_value_t *result)
{
    const char *method = request->method.text;
    const loka_chain_t *chain =
        loka_names_get_hashed(&turn->composition->chains, method, request->method.hash);
    /* By its own name, `*` would be a way round the filters on the method that it is given. */
    if (method[0] == '*' && !method[1])
        return no_method(turn, method);
    if (chain)
        LOKA_TRY(check_role(turn, method, chain->role));
    if (request->arguments.size > LOKA_VALUE_MAX)
        return loka_fail(turn, LOKA_TOO_LARGE, "a call's arguments can take %d MB at most",
                         LOKA_VALUE_MAX >> 20);
    loka_value_t arguments;
    LOKA_TRY(loka_turn_note(
        turn, loka_unpack(&turn->realm->arena, request->arguments, &arguments, &turn->error)));
    LOKA_TRY(as_arguments(turn, &arguments));
    return chain ? dispatch(turn, method, chain, arguments, false, result)
                 : fall_back(turn, method, arguments, result);
}
