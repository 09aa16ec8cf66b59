/* What turns do, held until the commit that it depends on is stored. */
#include "cluster/node_state.h"

#include <sys/param.h>

enum { CALLS_MAX = 1 << 18, UNSENT_MAX = 1 << 14, JOBS_MAX = 1 << 12, HELD_BYTES_MAX = 256 << 20 };

bool node_has_room(void *context, const loka_entity_t *entity, loka_message_kind_t kind,
                   size_t count)
{
    const loka_node_t *node = context;
    if (kind == LOKA_MESSAGE_JOB)
        return node->jobs.count + count <= JOBS_MAX;
    size_t unsent =
        loka_entity_has_unsent(entity) ? loka_entity_unsent((loka_entity_t *)entity)->count : 0;
    return loka_courier_in_flight(node->courier) + count <= CALLS_MAX && unsent < UNSENT_MAX;
}

size_t node_backlog(const loka_entity_t *entity)
{
    return resident_of(entity)->unaccounted;
}

bool node_outbox_is_full(const loka_node_t *node)
{
    return node->held_bytes >= HELD_BYTES_MAX;
}

static size_t weight(const loka_message_t *message)
{
    return sizeof *message + message->capacity;
}

static void let_out(loka_node_t *node, loka_message_t *message)
{
    const loka_request_t *request = &message->request;
    if (message->kind == LOKA_MESSAGE_REPLY)
        loka_desk_reply(node->desk, request->origin, message->status, request->arguments);
    else if (message->kind == LOKA_MESSAGE_ANSWER)
        node_answer(node, message->ticket, message->status, request->arguments);
    else
        node_publish(node, message);
    loka_message_free(&node->pool, message);
}

void node_post(loka_node_t *node, loka_message_t *message)
{
    ledger_t *ledger = &node->ledger;
    bool is_ready = message->needs <= ledger->committed;
    /* An answer may start a turn, which cannot happen within one. */
    if (is_ready && message->kind != LOKA_MESSAGE_ANSWER) {
        let_out(node, message);
        return;
    }
    /* The gap in its numbers tells the event's consumers. */
    if (message->kind == LOKA_MESSAGE_EVENT && node_outbox_is_full(node)) {
        node_tap_loss(node, message);
        loka_message_free(&node->pool, message);
        return;
    }
    node->held_bytes += weight(message);
    loka_queue_push(is_ready                         ? &node->answers
                    : message->needs == ledger->open ? &ledger->errands.outbox
                                                     : &ledger->flying.outbox,
                    message);
}

void node_release(loka_node_t *node, loka_queue_t *outbox)
{
    for (loka_message_t *message; (message = loka_queue_pop(outbox));) {
        node->held_bytes -= weight(message);
        let_out(node, message);
    }
}

/* An entity moves only when its calls are accounted for, so that those that it makes from its new
 * home cannot overtake them. New ones wait meanwhile, and travel with it. */
static bool holds_calls(const loka_node_t *node, const resident_t *resident)
{
    return !resident->is_gone &&
           (resident->is_migrating || node->servers[resident->server].state == SERVER_LEAVING);
}

/* The entity's state says that these have been sent, so it is stored before they are. */
static void send_effects(loka_node_t *node, loka_entity_t *entity, loka_queue_t *effects)
{
    resident_t *resident = resident_of(entity);
    if (!entity->is_transient) {
        if (resident->is_stale)
            node_mark_dirty(node, resident);
        resident->needs = node_want_commit(node);
    }
    for (loka_message_t *message; (message = loka_queue_pop(effects));) {
        message->sender = resident->id;
        message->needs = resident->needs;
        if (message->kind == LOKA_MESSAGE_JOB) {
            node_start_job(node, message);
        } else if (message->kind != LOKA_MESSAGE_CALL) {
            if (message->kind == LOKA_MESSAGE_EVENT)
                node_publish_at_once(node, entity);
            node_post(node, message);
        } else if (holds_calls(node, resident)) {
            loka_queue_push(loka_entity_unsent(entity), message);
        } else {
            resident->unaccounted++;
            loka_courier_send(node->courier, message);
        }
    }
}

void node_send_unsent(loka_node_t *node, loka_entity_t *entity)
{
    if (!loka_entity_has_unsent(entity))
        return;
    loka_queue_t unsent = loka_queue_take(loka_entity_unsent(entity));
    node_mark_dirty(node, resident_of(entity));
    send_effects(node, entity, &unsent);
}

static void take_turn_before_birth(loka_entity_t *entity, loka_outcome_t *outcome)
{
    for (loka_message_t *message; (message = loka_queue_pop(&outcome->effects));)
        loka_queue_push(loka_entity_unsent(entity), message);
    resident_of(entity)->is_stale = true;
    resident_of(entity)->is_gone |= outcome->is_destroyed;
}

static void take_changes(loka_node_t *node, loka_entity_t *entity, const loka_outcome_t *outcome)
{
    resident_t *resident = resident_of(entity);
    const loka_changes_t *changes = &outcome->changes;
    if (changes->durable && !entity->is_transient) {
        node_mark_dirty(node, resident);
        resident->needs = node->ledger.open;
    } else if (changes->live && !entity->is_transient) {
        node_mark_stale(node, resident);
    }
    resident->has_lent |= changes->lending;
    if (outcome->left) {
        resident->has_entered = true;
        node_mark_dirty(node, resident);
        node_publish_removal(node, entity, outcome->left);
    }
    if (changes->structure) {
        node_follow_senses(node, entity->environment);
        node->parked_may_move |= node->parked_count > 0;
    }
    if (entity->environment->is_watched)
        node_publish_changes(node, entity, changes);
    if (node->taps.pose_filters && (changes->pose || outcome->left))
        node_tap_pose(node, entity);
}

void node_on_turn(void *context, loka_entity_t *entity, loka_outcome_t *outcome)
{
    loka_node_t *node = context;
    resident_t *resident = resident_of(entity);
    if (!resident->id || resident->is_gone) {
        take_turn_before_birth(entity, outcome);
        return;
    }
    node->turns++;
    resident->heat++;
    resident->needs = MAX(resident->needs, node->cause);
    take_changes(node, entity, outcome);
    if (outcome->effects.count)
        send_effects(node, entity, &outcome->effects);
    if (outcome->migrate_to)
        node_migrate(node, entity, loka_member_epoch(outcome->migrate_to), outcome->deferred);
    if (outcome->is_destroyed) {
        resident->is_shelved = outcome->is_shelved;
        node_destroy_entity(node, entity);
    }
    if (outcome->deferred)
        node_defer(node, entity, outcome->deferred, outcome->request);
}

void node_on_accounted(void *context, const loka_message_t *call)
{
    loka_node_t *node = context;
    loka_entity_t *entity = node_find(node, call->sender);
    if (entity && !--resident_of(entity)->unaccounted && holds_calls(node, resident_of(entity)))
        node_want_commit(node);
}

void node_give_result(loka_node_t *node, uint64_t id, const char *name, uint64_t ticket,
                      loka_status_t status, loka_slice_t value)
{
    loka_entity_t *entity = node_find(node, id);
    if (entity && loka_entity_is_ready(entity) && !loka_map_get(&node->parked, id)) {
        loka_entity_take_result(node->realm, entity, ticket, status, value);
        return;
    }
    node->packed.size = 0;
    loka_pack(&node->packed, LOKA_LIST_OF(loka_int((int64_t)ticket), loka_int(status),
                                          loka_bytes(value.data, value.size)));
    loka_message_t *call =
        loka_message_new(&node->pool, LOKA_MESSAGE_CALL,
                         &(loka_request_t){ name, loka_word("loka.result"), .role = LOKA_ADMIN,
                                            .arguments = loka_buffer_slice(&node->packed) });
    call->needs = node->cause;
    loka_courier_send(node->courier, call);
}

static void log_unheard(loka_node_t *node, const loka_request_t *request, loka_slice_t message)
{
    if (node->now.steady_s < node->quiet_until_s)
        return;
    node->quiet_until_s = node->now.steady_s + 1;
    loka_arena_t arena = { 0 };
    loka_value_t text;
    loka_unpack(&arena, message, &text, NULL);
    loka_log_line(LOKA_LOG_WARNING, "%s called '%s' on %s, which failed: %s", request->caller,
                  request->method.text, request->target, loka_value_text(text, ""));
    loka_arena_free(&arena);
}

/* A missing end is no error for the other. */
static bool is_to_missing_peer(const loka_request_t *request, loka_status_t status)
{
    return status == LOKA_NO_ENTITY && (!strcmp(request->method.text, "loka.event") ||
                                        !strcmp(request->method.text, "loka.unlink"));
}

void node_on_outcome(void *context, const loka_message_t *call, loka_status_t status,
                     loka_slice_t value)
{
    loka_node_t *node = context;
    if (node->phase == ENDED || !call->sender)
        return;
    if (status == LOKA_MOVED) {
        loka_message_t *copy = loka_message_new(&node->pool, LOKA_MESSAGE_CALL, &call->request);
        copy->sender = call->sender;
        copy->ticket = call->ticket;
        loka_queue_push(&node->recalled, copy);
    } else if (call->ticket) {
        node_give_result(node, call->sender, call->request.caller, call->ticket, status, value);
    } else if (status != LOKA_OK && !is_to_missing_peer(&call->request, status)) {
        log_unheard(node, &call->request, value);
    }
}

/* With no node left, calls that cannot be delivered are stored with their senders. */
void node_recall(loka_node_t *node)
{
    if (node_count_servers(node, SERVER_SERVING))
        return;
    loka_courier_recall(node->courier);
    for (loka_message_t *call; (call = node->recalled.last);) {
        loka_queue_remove(&node->recalled, call);
        loka_entity_t *entity = node_find(node, call->sender);
        if (!entity) {
            loka_message_free(&node->pool, call);
            continue;
        }
        loka_queue_t *unsent = loka_entity_unsent(entity);
        loka_queue_insert(unsent, call, unsent->first);
        node_mark_dirty(node, resident_of(entity));
    }
}
