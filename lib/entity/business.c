#include "entity/business.h"

loka_business_t *loka_business_of(loka_entity_t *entity)
{
    if (!entity->business)
        entity->business = LOKA_NEW(loka_business_t);
    return entity->business;
}

loka_queue_t *loka_entity_unsent(loka_entity_t *entity)
{
    return &loka_business_of(entity)->unsent;
}

bool loka_entity_has_unsent(const loka_entity_t *entity)
{
    return entity->business && entity->business->unsent.count;
}

bool loka_entity_awaits(const loka_entity_t *entity, uint64_t ticket)
{
    return entity->business && loka_map_get(&entity->business->pending, ticket);
}

static bool is_before(const loka_timer_t *a, const loka_timer_t *b)
{
    return a->due_s < b->due_s || (a->due_s == b->due_s && a->order < b->order);
}

static void settle(loka_agenda_t *agenda, loka_timer_t *timer, size_t at)
{
    loka_timer_t **heap = agenda->heap.items;
    for (;;) {
        size_t child = 2 * at + 1, next = at;
        child += child + 1 < agenda->heap.count && is_before(heap[child + 1], heap[child]);
        if (at && is_before(timer, heap[(at - 1) / 2]))
            next = (at - 1) / 2;
        else if (child < agenda->heap.count && is_before(heap[child], timer))
            next = child;
        heap[at] = next == at ? timer : heap[next];
        heap[at]->index = at;
        if (next == at)
            return;
        at = next;
        heap[at] = timer;
    }
}

static bool is_same_part(loka_callback_t a, loka_callback_t b)
{
    return a.component == b.component && a.is_lent == b.is_lent;
}

loka_timer_t *loka_timer_find(const loka_entity_t *entity, loka_callback_t callback)
{
    loka_timer_t *timer = entity->business ? entity->business->timers : NULL;
    while (timer &&
           !(is_same_part(timer->callback, callback) && timer->callback.method == callback.method))
        timer = timer->next;
    return timer;
}

void loka_timer_set(loka_agenda_t *agenda, loka_entity_t *entity, loka_callback_t callback,
                    double due_s, double every_s)
{
    loka_timer_t *timer = loka_timer_find(entity, callback);
    if (!timer) {
        loka_business_t *business = loka_business_of(entity);
        timer = LOKA_NEW(loka_timer_t);
        *timer = (loka_timer_t){ business->timers, entity, callback, .index = agenda->heap.count };
        business->timers = timer;
        LOKA_PUSH(agenda->heap, timer);
    }
    timer->due_s = due_s;
    timer->every_s = every_s;
    timer->order = ++agenda->started;
    settle(agenda, timer, timer->index);
}

void loka_timer_cancel(loka_agenda_t *agenda, loka_timer_t *timer)
{
    loka_timer_t *last = agenda->heap.items[--agenda->heap.count];
    if (last != timer)
        settle(agenda, last, timer->index);
    loka_timer_t **link = &timer->entity->business->timers;
    while (*link != timer)
        link = &(*link)->next;
    *link = timer->next;
    free(timer);
}

void loka_pending_add(loka_agenda_t *agenda, loka_entity_t *entity, const loka_pending_t *pending)
{
    loka_pending_t *own = agenda->spare;
    if (own)
        agenda->spare = own->next;
    else
        own = LOKA_NEW(loka_pending_t);
    *own = *pending;
    own->context = loka_value_copy(pending->context);
    own->input = loka_value_copy(pending->input);
    loka_pending_t *twin = loka_map_put(&loka_business_of(entity)->pending, own->ticket, own);
    if (twin)
        loka_pending_free(agenda, twin);
}

void loka_pending_free(loka_agenda_t *agenda, loka_pending_t *pending)
{
    loka_value_free(&pending->context);
    loka_value_free(&pending->input);
    pending->next = agenda->spare;
    agenda->spare = pending;
}

void loka_business_drop_part(loka_agenda_t *agenda, loka_entity_t *entity, loka_callback_t part,
                             bool keeps_calls)
{
    loka_business_t *business = entity->business;
    if (!business)
        return;
    for (loka_timer_t *timer = business->timers, *next; timer; timer = next) {
        next = timer->next;
        if (is_same_part(timer->callback, part))
            loka_timer_cancel(agenda, timer);
    }
    if (keeps_calls || !business->pending.count)
        return;
    loka_pending_t **all = loka_map_list(&business->pending);
    for (loka_pending_t **pending = all; *pending; pending++)
        if (is_same_part((*pending)->callback, part))
            loka_pending_free(agenda, loka_map_remove(&business->pending, (*pending)->ticket));
    free(all);
}

void loka_business_free(loka_agenda_t *agenda, loka_pool_t *pool, loka_entity_t *entity)
{
    loka_business_t *business = entity->business;
    if (!business)
        return;
    for (loka_timer_t *timer = business->timers, *next; timer; timer = next) {
        next = timer->next;
        loka_timer_cancel(agenda, timer);
    }
    loka_pending_t *pending;
    LOKA_MAP_EACH (pending, &business->pending)
        loka_pending_free(agenda, pending);
    loka_map_free(&business->pending);
    loka_queue_free(pool, &business->unsent);
    loka_value_free(&business->saved);
    loka_wiring_free(business->wiring);
    free(business);
    entity->business = NULL;
}

void loka_agenda_free(loka_agenda_t *agenda)
{
    for (loka_pending_t *pending; (pending = agenda->spare);) {
        agenda->spare = pending->next;
        free(pending);
    }
    free(agenda->heap.items);
}
