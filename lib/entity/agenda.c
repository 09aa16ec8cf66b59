/* The turns that no call asks for: timers, and the results of calls and jobs. */
#include "entity/turn.h"
#include "value/check.h"
#include "value/pack.h"

#include <math.h>

/* A timer that may not fire yet is looked at again after this long. */
static const double not_ready_s = 0.02, suspended_s = 1;
/* A result may still be on its way from the node that made the call. */
static const double orphan_grace_s = 2;

static void run_callback(loka_turn_t *turn, loka_callback_t callback, loka_value_t arguments)
{
    int part = loka_composition_match(turn->composition, callback.component, callback.is_lent);
    int method =
        part < 0 ? -1 : loka_class_method(turn->composition->parts[part].class, callback.method);
    if (method >= 0)
        loka_turn_run_own(turn, (size_t)part, (size_t)method, arguments);
    loka_turn_end_unasked(turn, callback.method);
}

/* A failed turn changes nothing, but the timer or the wait that caused it is gone all the same. */
static void report_if_failed(loka_turn_t *turn, loka_changes_t changes)
{
    if (!turn->status)
        return;
    turn = loka_turn_begin(turn->realm, turn->entity);
    turn->outcome.changes = changes;
    loka_turn_end(turn);
}

void loka_entity_take_result(loka_realm_t *realm, loka_entity_t *entity, uint64_t ticket,
                             loka_status_t status, loka_slice_t value)
{
    loka_pending_t *pending =
        entity->business ? loka_map_remove(&entity->business->pending, ticket) : NULL;
    if (!pending)
        return;
    loka_turn_t *turn = loka_turn_begin(realm, entity);
    loka_value_t arguments[2] = { [1] = pending->context };
    loka_error_t failure;
    if (loka_unpack(&realm->arena, value, &arguments[0], &failure) != LOKA_OK)
        status = LOKA_FAILED;
    else if (status != LOKA_OK)
        loka_error_set(&failure, status, "%s", loka_value_text(arguments[0], ""));
    if (status != LOKA_OK) {
        turn->failure = &failure;
        arguments[0] = loka_void();
    }
    turn->outcome.changes.durable = true;
    run_callback(turn, pending->callback, loka_list(arguments, 2));
    report_if_failed(turn, (loka_changes_t){ .durable = true });
    loka_pending_free(&realm->agenda, pending);
}

void loka_entity_take_progress(loka_realm_t *realm, loka_entity_t *entity, uint64_t ticket,
                               double fraction)
{
    const loka_pending_t *pending =
        entity->business ? loka_map_get(&entity->business->pending, ticket) : NULL;
    const loka_class_t *class =
        pending && pending->job ? loka_library_class(realm->library, pending->callback.component)
                                : NULL;
    for (size_t i = 0; class && i < class->job_count; i++) {
        const loka_job_type_t *job = &class->component->jobs[i];
        if (!job->progress || strcmp(job->name, pending->job) != 0)
            continue;
        loka_callback_t callback = pending->callback;
        callback.method = job->progress;
        loka_turn_t *turn = loka_turn_begin(realm, entity);
        loka_value_t context = loka_value_clone(&realm->arena, pending->context);
        run_callback(turn, callback, LOKA_LIST_OF(loka_float(fraction), context));
        return;
    }
}

static const loka_pending_t *first_orphan(const loka_entity_t *entity)
{
    const loka_pending_t *pending, *first = NULL;
    LOKA_MAP_EACH (pending, &entity->business->pending)
        if (pending->is_orphan && (!first || pending->deadline_s < first->deadline_s))
            first = pending;
    return first;
}

void loka_entity_watch_orphans(loka_realm_t *realm, loka_entity_t *entity)
{
    const loka_pending_t *orphan = entity->business ? first_orphan(entity) : NULL;
    if (orphan)
        loka_timer_set(&realm->agenda, entity, (loka_callback_t){ 0 },
                       orphan->deadline_s + orphan_grace_s, 0);
}

static void end_orphan(loka_realm_t *realm, loka_entity_t *entity)
{
    const loka_pending_t *orphan = first_orphan(entity);
    if (orphan && orphan->deadline_s + orphan_grace_s <= realm->now.steady_s) {
        loka_buffer_t message = { 0 };
        loka_pack_text(&message, "the caller's node was lost; the call may or may not have run");
        loka_entity_take_result(realm, entity, orphan->ticket, LOKA_UNKNOWN,
                                loka_buffer_slice(&message));
        loka_buffer_free(&message);
    }
    loka_entity_watch_orphans(realm, entity);
}

static double delay_for(const loka_entity_t *entity, loka_callback_t callback)
{
    if (!loka_entity_is_ready(entity))
        return not_ready_s;
    int part = loka_composition_match(entity->composition, callback.component, callback.is_lent);
    const loka_class_t *class = part < 0 ? NULL : entity->composition->parts[part].class;
    return class && (class->is_suspended || class->is_missing) ? suspended_s : 0;
}

static void fire(loka_realm_t *realm, loka_timer_t *timer)
{
    loka_entity_t *entity = timer->entity;
    loka_callback_t callback = timer->callback;
    double now_s = realm->now.steady_s, every_s = timer->every_s;
    double delay_s = delay_for(entity, callback);
    if (delay_s > 0) {
        loka_timer_set(&realm->agenda, entity, callback, now_s + delay_s, every_s);
        return;
    }
    /* One that has fallen behind skips what it missed. */
    double next_s = timer->due_s + every_s > now_s ? timer->due_s + every_s : now_s + every_s;
    if (every_s > 0)
        loka_timer_set(&realm->agenda, entity, callback, next_s, every_s);
    else
        loka_timer_cancel(&realm->agenda, timer);
    if (!callback.method) {
        end_orphan(realm, entity);
        return;
    }
    loka_turn_t *turn = loka_turn_begin(realm, entity);
    turn->outcome.changes.live = every_s == 0;
    run_callback(turn, callback, loka_list(NULL, 0));
    report_if_failed(turn, (loka_changes_t){ .live = every_s == 0 });
}

double loka_realm_run_timers(loka_realm_t *realm)
{
    const loka_agenda_t *agenda = &realm->agenda;
    /* Timers that these turns start wait for the next round, so that none starves the rest. */
    uint64_t last = agenda->started;
    while (agenda->heap.count && agenda->heap.items[0]->due_s <= realm->now.steady_s &&
           agenda->heap.items[0]->order <= last)
        fire(realm, agenda->heap.items[0]);
    return loka_realm_next_timer(realm);
}

double loka_realm_next_timer(const loka_realm_t *realm)
{
    return realm->agenda.heap.count ? realm->agenda.heap.items[0]->due_s : INFINITY;
}
