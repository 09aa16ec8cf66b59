/* Calls coming in: run now, parked, or sent back; and their replies, at once or deferred. */
#include "cluster/node_state.h"

#include <stdio.h>

enum { PARKED_MAX = 1 << 20 };

typedef struct {
    loka_queue_t calls;
    uint64_t entity;
} parking_t;

typedef struct {
    uint64_t ticket;
    loka_origin_t origin;
    double deadline_s;
    uint64_t needs; /* As the reply that accepted the call, which the answer must not overtake. */
} deferred_t;

void node_reply(loka_node_t *node, loka_origin_t origin, loka_status_t status, loka_slice_t value,
                uint64_t needs)
{
    if (!origin.link) {
        /* The caller is here too, so it need not wait: it only comes to depend on the commit. */
        uint64_t cause = node->cause;
        node->cause = needs;
        loka_courier_reply_local(node->courier, origin.id, status, value);
        node->cause = cause;
    } else if (needs <= node->ledger.committed) {
        loka_desk_reply(node->desk, origin, status, value);
    } else {
        loka_message_t *reply =
            loka_message_new(&node->pool, LOKA_MESSAGE_REPLY,
                             &(loka_request_t){ .arguments = value, .origin = origin });
        reply->status = status;
        reply->needs = needs;
        node_post(node, reply);
    }
}

void node_reply_error(loka_node_t *node, loka_origin_t origin, loka_status_t status,
                      const char *format, ...)
{
    loka_buffer_t message = { 0 };
    va_list arguments;
    va_start(arguments, format);
    loka_pack_message(&message, format, arguments);
    va_end(arguments);
    node_reply(node, origin, status, loka_buffer_slice(&message), node->cause);
    loka_buffer_free(&message);
}

/* A result that follows its entity from the node where the call was made. */
static void take_forwarded_result(loka_node_t *node, loka_entity_t *entity,
                                  const loka_request_t *request)
{
    loka_value_t arguments;
    loka_arena_reset(&node->arena);
    loka_unpack(&node->arena, request->arguments, &arguments, NULL);
    loka_entity_take_result(node->realm, entity,
                            (uint64_t)loka_value_int(loka_value_at(arguments, 0), 0),
                            (loka_status_t)loka_value_int(loka_value_at(arguments, 1), LOKA_FAILED),
                            loka_value_slice(loka_value_at(arguments, 2)));
    node_reply(node, request->origin, LOKA_OK, (loka_slice_t){ 0 }, 0);
}

/* Every answer of a stored entity, a read too, waits for a commit: so a node that has been declared
 * dead cannot give one. */
static bool waits_for_commit(const loka_entity_t *entity, const loka_request_t *request)
{
    return !request->stream && (!entity->is_transient || resident_of(entity)->has_entered);
}

static uint64_t reply_needs(loka_node_t *node, const loka_entity_t *entity,
                            const loka_request_t *request)
{
    resident_t *resident = resident_of(entity);
    if (!waits_for_commit(entity, request))
        return resident->needs > node->cause ? resident->needs : node->cause;
    if (resident->is_stale)
        node_mark_dirty(node, resident);
    return node_want_commit(node);
}

static void run_call(loka_node_t *node, loka_entity_t *entity, const loka_request_t *request)
{
    if (request->method.hash == node->result_hash && request->role == LOKA_ADMIN) {
        take_forwarded_result(node, entity, request);
    } else if (waits_for_commit(entity, request) && node_outbox_is_full(node)) {
        node_reply_error(node, request->origin, LOKA_BUSY, "%s's node is waiting for Redis",
                         entity->name);
    } else {
        loka_slice_t value;
        loka_status_t status = loka_entity_call(node->realm, entity, request, &value);
        node_reply(node, request->origin, status, value, reply_needs(node, entity, request));
    }
}

static bool is_addressed(const loka_node_t *node, const loka_entity_t *entity,
                         const loka_request_t *request)
{
    return entity && request->address.placement == node_placement(node, resident_of(entity));
}

/* Whether a call that is not addressed to an entity here never will be. That is so once the node
 * has heard of its placement, or has had a commit since it came, and every departure is stored. */
static bool is_astray(const loka_node_t *node, const loka_request_t *request, uint64_t commit)
{
    return (request->address.placement <= node->seen || commit <= node->ledger.committed) &&
           node->servers[request->address.server % LOKA_SERVERS].state != SERVER_WANTED &&
           !node->ledger.flying.has_departures;
}

static void send_back(loka_node_t *node, const loka_request_t *request)
{
    node_reply(node, request->origin, LOKA_MOVED, (loka_slice_t){ 0 },
               node->ledger.last_destruction);
}

static void park(loka_node_t *node, parking_t *parking, const loka_request_t *request)
{
    if (node->parked_count == PARKED_MAX) {
        node_reply_error(node, request->origin, LOKA_BUSY, "the node has too many calls waiting");
        return;
    }
    if (!parking) {
        parking = LOKA_NEW(parking_t);
        parking->entity = request->address.entity;
        loka_map_put(&node->parked, parking->entity, parking);
    }
    loka_message_t *call = loka_message_new(&node->pool, LOKA_MESSAGE_CALL, request);
    call->needs = node->cause;
    call->ticket =
        request->address.placement > node->seen ? node_want_commit(node) : node->ledger.open;
    call->time_s = node->now.steady_s + request->timeout_ms * 1e-3;
    loka_queue_push(&parking->calls, call);
    node->parked_count++;
}

void node_take_call(void *context, const loka_request_t *request)
{
    loka_node_t *node = context;
    if (!request->address.entity) {
        node_serve(node, request);
        return;
    }
    loka_entity_t *entity = node_find(node, request->address.entity);
    parking_t *parking = loka_map_get(&node->parked, request->address.entity);
    bool is_here = is_addressed(node, entity, request);
    if (!parking && is_here && loka_entity_is_ready(entity))
        run_call(node, entity, request);
    else if (!parking && !is_here && is_astray(node, request, node->ledger.open))
        send_back(node, request);
    else
        park(node, parking, request);
}

/* True when the call has had its reply. */
static bool resume(loka_node_t *node, const loka_message_t *call)
{
    const loka_request_t *request = &call->request;
    loka_entity_t *entity = node_find(node, request->address.entity);
    bool is_here = is_addressed(node, entity, request);
    node->cause = call->needs;
    bool is_over = true;
    if (is_here && loka_entity_is_ready(entity))
        run_call(node, entity, request);
    else if (!is_here && is_astray(node, request, call->ticket))
        send_back(node, request);
    else if (node->now.steady_s >= call->time_s)
        node_reply_error(node, request->origin, LOKA_UNAVAILABLE,
                         "the entity was not ready in time");
    else
        is_over = false;
    node->cause = 0;
    return is_over;
}

void node_resume_parked(loka_node_t *node)
{
    node->parked_may_move = false;
    if (!node->parked.count)
        return;
    parking_t **all = loka_map_list(&node->parked);
    for (parking_t **parking = all; *parking; parking++) {
        loka_queue_t *calls = &(*parking)->calls;
        for (; calls->first && resume(node, calls->first); node->parked_count--)
            loka_message_free(&node->pool, loka_queue_pop(calls));
        if (!calls->first)
            free(loka_map_remove(&node->parked, (*parking)->entity));
    }
    free(all);
}

void node_defer(loka_node_t *node, const loka_entity_t *entity, loka_ticket_t ticket,
                const loka_request_t *request)
{
    deferred_t *deferred = LOKA_NEW(deferred_t);
    *deferred = (deferred_t){ (uint64_t)ticket, request->origin,
                              node->now.steady_s + request->timeout_ms * 1e-3,
                              reply_needs(node, entity, request) };
    loka_map_put(&node->deferred, deferred->ticket, deferred);
}

static void on_passed_on(void *node, loka_value_t result, const loka_error_t *error)
{
    (void)result, (void)error;
    ((loka_node_t *)node)->asking--;
}

/* The node where the call came in keeps the way back, wherever the entity has gone since. */
void node_answer(loka_node_t *node, uint64_t ticket, loka_status_t status, loka_slice_t value)
{
    uint32_t epoch = loka_ticket_epoch((loka_ticket_t)ticket);
    if (epoch != node->epoch) {
        char target[32];
        snprintf(target, sizeof target, "/node-%u", epoch);
        node->asking++;
        loka_courier_ask(node->courier, target, "answer",
                         LOKA_LIST_OF(loka_int((int64_t)ticket), loka_int(status),
                                      loka_bytes(value.data, value.size)),
                         LOKA_DEFAULT_TIMEOUT_S, on_passed_on, node);
        return;
    }
    deferred_t *deferred = loka_map_remove(&node->deferred, ticket);
    if (deferred)
        node_reply(node, deferred->origin, status, value, deferred->needs);
    free(deferred);
}

/* Their callers have given up by now, and said so. */
void node_expire_deferred(loka_node_t *node)
{
    deferred_t **all = loka_map_list(&node->deferred);
    for (deferred_t **deferred = all; *deferred; deferred++)
        if (node->now.steady_s >= (*deferred)->deadline_s)
            free(loka_map_remove(&node->deferred, (*deferred)->ticket));
    free(all);
}

void node_free_calls(loka_node_t *node)
{
    parking_t *parking;
    LOKA_MAP_EACH (parking, &node->parked) {
        loka_queue_free(&node->pool, &parking->calls);
        free(parking);
    }
    deferred_t *deferred;
    LOKA_MAP_EACH (deferred, &node->deferred)
        free(deferred);
    loka_map_free(&node->parked);
    loka_map_free(&node->deferred);
    loka_queue_free(&node->pool, &node->answers);
}
