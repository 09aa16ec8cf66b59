/* Carries out what turns ask for: calls, answers, jobs, creations and changes of lending. */
#include "kit/stage.h"
#include "value/pack.h"

#include <math.h>

loka_value_t loka_kit_unpack(loka_kit_t *kit, loka_slice_t bytes)
{
    loka_value_t value = loka_void();
    if (bytes.size)
        bytes.data = loka_arena_copy(&kit->arena, bytes.data, bytes.size);
    loka_unpack_own(&kit->arena, bytes, &value, NULL);
    return value;
}

static loka_value_t keep_text(loka_kit_t *kit, const char *text)
{
    return loka_text(loka_arena_copy(&kit->arena, text, strlen(text)));
}

static void note_event(loka_kit_t *kit, const loka_request_t *event)
{
    loka_value_t *items = LOKA_ARENA_NEW(&kit->arena, loka_value_t, 3);
    items[0] = keep_text(kit, event->caller);
    items[1] = keep_text(kit, event->method.text);
    items[2] = loka_kit_unpack(kit, event->arguments);
    LOKA_PUSH(kit->events, loka_list(items, 3));
}

void loka_kit_on_turn(void *context, loka_entity_t *entity, loka_outcome_t *outcome)
{
    loka_kit_t *kit = context;
    uint64_t *id = loka_kit_id(entity);
    if (!*id) {
        *id = ++kit->last_id;
        loka_map_put(&kit->by_id, *id, entity);
        loka_names_put(&kit->by_name, entity->name, entity);
    }
    loka_kit_publish(kit, entity, outcome);
    kit->last_deferred = outcome->deferred;
    if (outcome->is_destroyed) {
        entity->is_paused = true;
        loka_map_remove(&kit->by_id, *id);
        loka_names_remove(&kit->by_name, entity->name);
        LOKA_PUSH(kit->destroyed, entity);
    } else if (outcome->changes.lending) {
        LOKA_PUSH(kit->lenders, entity);
    }

    for (loka_message_t *effect; (effect = loka_queue_pop(&outcome->effects));) {
        effect->sender = *id;
        bool is_job = effect->kind == LOKA_MESSAGE_JOB;
        effect->time_s = kit->now_s + (is_job ? kit->job_s : 0);
        loka_queue_push(is_job ? &kit->jobs : &kit->effects, effect);
    }
}

/* ---- Outcomes ---- */

static void tell(loka_kit_t *kit, loka_kit_asker_t asker, loka_status_t status, loka_slice_t bytes)
{
    loka_entity_t *entity = loka_map_get(&kit->by_id, asker.entity_id);
    if (entity && asker.ticket) {
        /* The bytes may be the realm's own, which the next turn overwrites. */
        void *copy = loka_heap_copy(bytes.size ? bytes.data : "", bytes.size);
        loka_entity_take_result(kit->realm, entity, asker.ticket, status,
                                (loka_slice_t){ copy, bytes.size });
        free(copy);
    }
    if (!asker.outcome)
        return;
    loka_value_t value = loka_kit_unpack(kit, bytes);
    *asker.outcome =
        status == LOKA_OK
            ? (loka_kit_outcome_t){ .result = value, .message = "" }
            : (loka_kit_outcome_t){ .status = status, .message = loka_value_text(value, "") };
}

static void tell_error(loka_kit_t *kit, loka_kit_asker_t asker, const loka_error_t *error)
{
    loka_buffer_t message = { 0 };
    if (error->status != LOKA_OK)
        loka_pack_text(&message, error->message);
    tell(kit, asker, error->status, loka_buffer_slice(&message));
    loka_buffer_free(&message);
}

static loka_kit_asker_t end_wait(loka_kit_t *kit, loka_kit_wait_t *wait)
{
    loka_kit_asker_t asker = wait->asker;
    *wait = kit->waits.items[--kit->waits.count];
    return asker;
}

static void answer(loka_kit_t *kit, const loka_message_t *message)
{
    LOKA_EACH (wait, kit->waits) {
        if ((uint64_t)wait->ticket == message->ticket) {
            tell(kit, end_wait(kit, wait), message->status, message->request.arguments);
            return;
        }
    }
}

/* ---- Calls ---- */

static void create(loka_kit_t *kit, loka_value_t description, loka_error_t *error)
{
    const char *name = loka_value_text(loka_value_get(description, "name"), "");
    if (loka_names_get(&kit->by_name, name))
        loka_error_set(error, LOKA_NAME_IN_USE, "the name '%s' is in use", name);
    else
        loka_entity_create(kit->realm, description, error);
}

/* With one realm, `settle` has nothing to wait for. */
static void serve(loka_kit_t *kit, const loka_request_t *request, loka_error_t *error)
{
    const char *method = request->method.text;
    if (!strncmp(request->target, "/node", strlen("/node")) && !strcmp(method, "create"))
        create(kit, loka_value_at(loka_kit_unpack(kit, request->arguments), 0), error);
    else if (strcmp(request->target, "/naming") != 0 || strcmp(method, "settle") != 0)
        loka_error_set(error, LOKA_UNAVAILABLE, "the test kit has no '%s' on %s", method,
                       request->target);
}

void loka_kit_deliver(loka_kit_t *kit, const loka_request_t *request, loka_kit_asker_t asker)
{
    loka_entity_t *entity = loka_names_get(&kit->by_name, request->target);
    if (!entity) {
        loka_error_t error = { LOKA_OK };
        if (request->target[0] == '/')
            serve(kit, request, &error);
        else
            loka_error_set(&error, LOKA_NO_ENTITY, "there is no entity '%s'", request->target);
        tell_error(kit, asker, &error);
        return;
    }
    loka_slice_t value;
    loka_status_t status = loka_entity_call(kit->realm, entity, request, &value);
    if (status == LOKA_ACCEPTED)
        LOKA_PUSH(kit->waits, (loka_kit_wait_t){ asker, kit->last_deferred,
                                                 kit->now_s + request->timeout_ms * 1e-3 });
    else
        tell(kit, asker, status, value);
}

/* ---- Steps. Each takes one at most, and says whether it did. ---- */

static bool bury(loka_kit_t *kit)
{
    if (!kit->destroyed.count)
        return false;
    loka_entity_t *entity = kit->destroyed.items[--kit->destroyed.count];
    if (entity->is_environment)
        loka_realm_define_environment(kit->realm, entity->name, loka_void());
    loka_entity_free(kit->realm, entity);
    return true;
}

static bool follow_lending(loka_kit_t *kit)
{
    if (!kit->lenders.count)
        return false;
    loka_entity_t *entity = kit->lenders.items[--kit->lenders.count];
    loka_buffer_t lending = { 0 };
    loka_entity_pack_lending(entity, &lending);
    loka_realm_define_environment(kit->realm, entity->name,
                                  loka_kit_unpack(kit, loka_buffer_slice(&lending)));
    loka_buffer_free(&lending);
    return true;
}

static void run_job(loka_kit_t *kit, const loka_message_t *message)
{
    loka_entity_t *entity = loka_map_get(&kit->by_id, message->sender);
    loka_job_t *job = entity && loka_entity_awaits(entity, message->ticket)
                          ? loka_job_new(kit->realm, message)
                          : NULL;
    if (!job)
        return;
    loka_job_run(job);
    if (job->fraction > 0)
        loka_entity_take_progress(kit->realm, entity, job->ticket, job->fraction);
    tell(kit, (loka_kit_asker_t){ NULL, job->entity_id, job->ticket }, job->status,
         loka_buffer_slice(&job->output));
    loka_job_destroy(&job);
}

static bool carry_out(loka_kit_t *kit, loka_queue_t *queue)
{
    if (!queue->first || queue->first->time_s > kit->now_s)
        return false;
    loka_message_t *message = loka_queue_pop(queue);
    if (message->kind == LOKA_MESSAGE_CALL)
        loka_kit_deliver(kit, &message->request,
                         (loka_kit_asker_t){ NULL, message->sender, message->ticket });
    else if (message->kind == LOKA_MESSAGE_ANSWER)
        answer(kit, message);
    else if (message->kind == LOKA_MESSAGE_EVENT)
        note_event(kit, &message->request);
    else if (message->kind == LOKA_MESSAGE_JOB)
        run_job(kit, message);
    else
        loka_kit_apply_update(kit, message);
    loka_message_free(&kit->pool, message);
    return true;
}

static bool expire(loka_kit_t *kit)
{
    LOKA_EACH (wait, kit->waits) {
        if (wait->deadline_s <= kit->now_s) {
            tell_error(kit, end_wait(kit, wait),
                       &(loka_error_t){ LOKA_UNKNOWN, "no answer came before the deadline" });
            return true;
        }
    }
    return false;
}

static bool take_step(loka_kit_t *kit)
{
    return follow_lending(kit) || bury(kit) || carry_out(kit, &kit->updates) ||
           carry_out(kit, &kit->effects) || carry_out(kit, &kit->jobs) || expire(kit);
}

double loka_kit_settle(loka_kit_t *kit)
{
    double next_s = 0;
    for (bool is_busy = true; is_busy;) {
        while (take_step(kit))
            continue;
        next_s = loka_realm_run_timers(kit->realm);
        is_busy = next_s <= kit->now_s || take_step(kit);
    }
    LOKA_EACH (wait, kit->waits)
        next_s = fmin(next_s, wait->deadline_s);
    if (kit->jobs.first)
        next_s = fmin(next_s, kit->jobs.first->time_s);
    return kit->updates.first ? fmin(next_s, kit->updates.first->time_s) : next_s;
}
