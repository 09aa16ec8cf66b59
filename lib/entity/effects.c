/* What a handler can set going: calls, answers, timers and jobs. All of it is staged. */
#include "base/text.h"
#include "entity/turn.h"
#include "value/check.h"
#include "value/pack.h"

#include <math.h>

enum { EFFECTS_MAX = 1 << 18 };
static const double longest_timeout_s = 86400, shortest_period_s = 0.001;

static uint64_t next_ticket(loka_realm_t *realm)
{
    uint64_t serial_mask = (UINT64_C(1) << LOKA_TICKET_BITS) - 1;
    realm->tickets =
        (realm->tickets & ~serial_mask) | ((realm->tickets & serial_mask) % serial_mask + 1);
    return realm->tickets;
}

loka_status_t loka_turn_pack(loka_turn_t *turn, loka_value_t value, const char *what)
{
    LOKA_TRY(turn->status);
    if (loka_value_check(value, &turn->error) != LOKA_OK)
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "%s: %s", what, turn->error.message);
    loka_buffer_t *packed = &turn->realm->packed;
    packed->size = 0;
    if (value.type != LOKA_VOID)
        loka_pack(packed, value);
    if (packed->size > LOKA_VALUE_MAX)
        return loka_fail(turn, LOKA_TOO_LARGE, "%s: a value can take %d MB at most", what,
                         LOKA_VALUE_MAX >> 20);
    return LOKA_OK;
}

loka_message_t *loka_turn_emit(loka_turn_t *turn, loka_message_kind_t kind, loka_request_t request)
{
    const loka_realm_options_t *options = &turn->realm->options;
    size_t count = turn->outcome.effects.count + 1;
    /* A job that comes with its entity was admitted where it began. */
    bool needs_room =
        kind == LOKA_MESSAGE_CALL || (kind == LOKA_MESSAGE_JOB && !turn->is_restoring);
    if (count > EFFECTS_MAX || (needs_room && options->has_room &&
                                !options->has_room(options->context, turn->entity, kind, count))) {
        loka_fail(turn, LOKA_BUSY, "%s's node has too many %s under way", turn->entity->name,
                  kind == LOKA_MESSAGE_JOB ? "jobs" : "calls");
        return NULL;
    }
    request.caller = turn->entity->name;
    request.arguments = loka_buffer_slice(&turn->realm->packed);
    loka_message_t *message = loka_message_new(options->pool, kind, &request);
    loka_queue_push(&turn->outcome.effects, message);
    return message;
}

static loka_status_t find_callback(loka_turn_t *turn, size_t index, const char *method,
                                   loka_callback_t *out)
{
    const loka_part_t *part = &turn->composition->parts[index];
    int found = loka_class_method(part->class, method);
    if (found < 0)
        return loka_fail(turn, LOKA_NO_METHOD, "the component %s has no method '%s'",
                         part->class->name, method);
    *out = (loka_callback_t){ part->class->name, part->class->method_names[found],
                              loka_part_is_lent(part) };
    return turn->status;
}

/* NULL when the turn has failed. */
static loka_pending_t *await(loka_turn_t *turn, size_t part, const char *method,
                             loka_value_t context)
{
    loka_arena_t *arena = &turn->realm->arena;
    loka_callback_t callback;
    if (find_callback(turn, part, method, &callback) ||
        loka_turn_note(turn, loka_value_check(context, &turn->error)))
        return NULL;
    loka_pending_t *pending = LOKA_ARENA_NEW(arena, loka_pending_t, 1);
    *pending = (loka_pending_t){ .ticket = next_ticket(turn->realm),
                                 .callback = callback,
                                 .context = loka_value_clone(arena, context) };
    loka_turn_stage(turn, (loka_staged_t){ .pending = pending });
    return pending;
}

loka_ticket_t loka_defer(loka_turn_t *turn)
{
    if (turn->outcome.request && !turn->outcome.deferred)
        turn->outcome.deferred = (loka_ticket_t)next_ticket(turn->realm);
    if (turn->frame->is_filter)
        turn->frame->said = HANDLER_REPLIED;
    return turn->outcome.deferred;
}

static loka_status_t check_call(loka_turn_t *turn, const loka_call_t *call)
{
    if (!call->to || !call->method)
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "a call needs `to` and `method`");
    if (call->arguments.type != LOKA_LIST && call->arguments.type != LOKA_VOID)
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "a call's arguments must be a list");
    if (!(call->timeout_s >= 0 && call->timeout_s <= longest_timeout_s))
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "a call's timeout must be from 0 s to a day");
    LOKA_TRY(turn->status);
    LOKA_TRY(loka_turn_note(turn, loka_name_check(call->to + (call->to[0] == '/'), &turn->error)));
    return loka_turn_note(turn, loka_name_check(call->method, &turn->error));
}

loka_status_t loka_turn_send(loka_turn_t *turn, const loka_call_t *call, loka_role_t role)
{
    LOKA_TRY(check_call(turn, call));
    LOKA_TRY(loka_turn_pack(turn, call->arguments, call->method));
    double timeout_s = call->timeout_s > 0 ? call->timeout_s : LOKA_DEFAULT_TIMEOUT_S;
    if (call->answers && call->timeout_s == 0 && turn->outcome.request)
        timeout_s = fmax(timeout_s, turn->outcome.request->timeout_ms * 1e-3);
    loka_message_t *message =
        loka_turn_emit(turn, LOKA_MESSAGE_CALL,
                       (loka_request_t){ call->to, loka_word(call->method), .role = role,
                                         .timeout_ms = (uint32_t)(timeout_s * 1000) + 1 });
    if (!message || (!call->answers && !call->then))
        return turn->status;

    loka_pending_t *pending =
        call->answers
            ? await(turn, turn->composition->count - 1, "loka.forward", loka_int(loka_defer(turn)))
            : await(turn, turn->frame->part, call->then, call->context);
    if (pending) {
        pending->deadline_s = turn->realm->now.steady_s + timeout_s;
        message->ticket = pending->ticket;
    }
    return turn->status;
}

loka_status_t loka_call(loka_turn_t *turn, const loka_call_t *call)
{
    return loka_turn_send(turn, call, LOKA_BUILDER);
}

static loka_status_t answer(loka_turn_t *turn, loka_ticket_t ticket, loka_status_t status,
                            loka_value_t value)
{
    LOKA_TRY(loka_turn_pack(turn, value, "an answer"));
    loka_message_t *message =
        ticket ? loka_turn_emit(turn, LOKA_MESSAGE_ANSWER, (loka_request_t){ 0 }) : NULL;
    if (message) {
        message->ticket = (uint64_t)ticket;
        message->status = status;
    }
    return turn->status;
}

loka_status_t loka_answer(loka_turn_t *turn, loka_ticket_t ticket, loka_value_t result)
{
    return answer(turn, ticket, LOKA_OK, result);
}

loka_status_t loka_answer_error(loka_turn_t *turn, loka_ticket_t ticket, loka_status_t status,
                                const char *message)
{
    return answer(turn, ticket, status && status <= LOKA_UNKNOWN ? status : LOKA_FAILED,
                  loka_text(message ? message : ""));
}

static loka_status_t start_timer(loka_turn_t *turn, const char *method, double after_s,
                                 double every_s)
{
    if (!isfinite(after_s))
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "the timer of '%s' needs a finite time", method);
    loka_staged_t change = { .what = TIMER_SET,
                             .every_s = every_s,
                             .due_s = turn->realm->now.steady_s + fmax(after_s, 0) };
    LOKA_TRY(find_callback(turn, turn->frame->part, method, &change.callback));
    loka_turn_stage(turn, change);
    return LOKA_OK;
}

loka_status_t loka_timer_start(loka_turn_t *turn, const char *method, double after_s)
{
    return start_timer(turn, method, after_s, 0);
}

loka_status_t loka_timer_repeat(loka_turn_t *turn, const char *method, double every_s)
{
    if (!(every_s >= shortest_period_s))
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "a timer repeats every %g s at most",
                         shortest_period_s);
    return start_timer(turn, method, every_s, every_s);
}

loka_status_t loka_timer_stop(loka_turn_t *turn, const char *method)
{
    loka_staged_t change = { .what = TIMER_STOP };
    LOKA_TRY(find_callback(turn, turn->frame->part, method, &change.callback));
    loka_turn_stage(turn, change);
    return LOKA_OK;
}

bool loka_timer_is_running(loka_turn_t *turn, const char *method)
{
    loka_callback_t callback = { 0 };
    if (find_callback(turn, turn->frame->part, method, &callback))
        return false;
    bool is_running = loka_timer_find(turn->entity, callback);
    for (const loka_staged_t *staged = turn->staged; staged; staged = staged->next)
        if (staged->callback.component == callback.component &&
            staged->callback.is_lent == callback.is_lent &&
            (!staged->callback.method || staged->callback.method == callback.method))
            is_running = staged->what == TIMER_SET;
    return is_running;
}

loka_status_t loka_turn_emit_job(loka_turn_t *turn, const loka_pending_t *pending)
{
    LOKA_TRY(loka_turn_pack(turn, pending->input, pending->job));
    loka_message_t *message =
        loka_turn_emit(turn, LOKA_MESSAGE_JOB,
                       (loka_request_t){ pending->callback.component, loka_word(pending->job) });
    if (message)
        message->ticket = pending->ticket;
    return turn->status;
}

loka_status_t loka_job_start(loka_turn_t *turn, const char *job, loka_value_t input,
                             loka_value_t context)
{
    const loka_class_t *class = turn->composition->parts[turn->frame->part].class;
    for (size_t i = 0; i < class->job_count; i++) {
        const loka_job_type_t *type = &class->component->jobs[i];
        if (strcmp(type->name, job) != 0)
            continue;
        loka_pending_t *pending = await(turn, turn->frame->part, type->then, context);
        if (!pending)
            return turn->status;
        pending->job = loka_library_intern(turn->realm->library, job);
        pending->input = input;
        pending->is_started = true;
        LOKA_TRY(loka_turn_emit_job(turn, pending));
        pending->input = loka_value_clone(&turn->realm->arena, input);
        return LOKA_OK;
    }
    return loka_fail(turn, LOKA_FAILED, "%s does not declare the job '%s' in `.jobs`", class->name,
                     job);
}

loka_status_t loka_attach(loka_turn_t *turn, const char *component, loka_value_t attributes)
{
    return loka_invoke(turn, "attach", LOKA_LIST_OF(loka_text(component), attributes), NULL);
}

loka_status_t loka_detach(loka_turn_t *turn, const char *component)
{
    return loka_invoke(turn, "detach", LOKA_LIST_OF(loka_text(component)), NULL);
}

loka_status_t loka_enter(loka_turn_t *turn, const char *environment)
{
    return loka_invoke(turn, "enter", LOKA_LIST_OF(loka_text(environment)), NULL);
}

loka_status_t loka_destroy(loka_turn_t *turn)
{
    return loka_invoke(turn, "destroy", loka_void(), NULL);
}
