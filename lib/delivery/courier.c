/* Calls in flight: each is taken once and ended once. */
#include "delivery/courier_state.h"
#include "value/pack.h"

#include <assert.h>
#include <math.h>

enum { LOOK_AHEAD = 16 };
static const double tick_s = 0.05, table_timeout_s = 8;

loka_courier_t *loka_courier_new(const loka_courier_options_t *options)
{
    loka_courier_t *courier = LOKA_NEW(loka_courier_t);
    courier->options = *options;
    courier->earliest_deadline_s = INFINITY;
    courier->self = (peer_t){ courier, .state = PEER_OPEN };
    loka_peers_start(courier);
    return courier;
}

void loka_courier_set_time(loka_courier_t *courier, double now_s)
{
    courier->now_s = now_s;
}

bool loka_courier_has_more(const loka_courier_t *courier)
{
    return courier->has_more || courier->local_calls.count || courier->stalled_may_move;
}

size_t loka_courier_in_flight(const loka_courier_t *courier)
{
    return courier->in_flight;
}

uint64_t loka_courier_sent_bytes(const loka_courier_t *courier)
{
    return courier->sent_bytes;
}

const loka_table_t *loka_courier_table(const loka_courier_t *courier)
{
    return courier->table;
}

static flight_t *begin(loka_courier_t *courier, loka_message_t *call)
{
    courier->has_more = true;
    if (!courier->free_flights.count) {
        assert(courier->flights.count < 1U << FLIGHT_INDEX_BITS);
        LOKA_PUSH(courier->free_flights, (uint32_t)courier->flights.count);
        LOKA_PUSH(courier->flights, (flight_t){ 0 });
    }
    uint32_t index = courier->free_flights.items[--courier->free_flights.count];
    flight_t *flight = &courier->flights.items[index];
    *flight = (flight_t){ call, .serial = ++courier->serial, .generation = flight->generation };
    call->request.origin =
        (loka_origin_t){ .id = (uint64_t)flight->generation << FLIGHT_INDEX_BITS | index };
    if (!call->request.timeout_ms)
        call->request.timeout_ms = (uint32_t)(LOKA_DEFAULT_TIMEOUT_S * 1000);
    call->time_s = courier->now_s + call->request.timeout_ms * 1e-3;
    if (call->time_s < courier->earliest_deadline_s)
        courier->earliest_deadline_s = call->time_s;
    return flight;
}

void loka_courier_send(loka_courier_t *courier, loka_message_t *call)
{
    begin(courier, call);
    courier->in_flight++;
    loka_route_add(courier, call);
}

static void ask(loka_courier_t *courier, const char *target, const char *method,
                loka_value_t arguments, double timeout_s, flight_t how)
{
    courier->packed.size = 0;
    loka_pack(&courier->packed, arguments);
    loka_request_t request = { target, loka_word(method), .role = LOKA_ADMIN,
                               .arguments = loka_buffer_slice(&courier->packed),
                               .timeout_ms = (uint32_t)(timeout_s * 1000) };
    loka_message_t *call = loka_message_new(courier->options.pool, LOKA_MESSAGE_CALL, &request);
    flight_t *flight = begin(courier, call);
    flight->on_result = how.on_result;
    flight->context = how.context;
    flight->is_ask = true;
    flight->is_lookup = how.is_lookup;
    loka_route_add(courier, call);
}

void loka_courier_ask(loka_courier_t *courier, const char *target, const char *method,
                      loka_value_t arguments, double timeout_s, loka_on_result_t *on_result,
                      void *context)
{
    ask(courier, target, method, arguments, timeout_s,
        (flight_t){ .on_result = on_result, .context = context });
}

void loka_courier_look_up(loka_courier_t *courier, const char *method, loka_value_t arguments,
                          double timeout_s, loka_on_result_t *on_result, void *context)
{
    ask(courier, "/naming", method, arguments, timeout_s,
        (flight_t){ .on_result = on_result, .context = context, .is_lookup = true });
}

static void tell_asker(loka_courier_t *courier, const flight_t *flight, loka_status_t status,
                       loka_slice_t bytes)
{
    /* The callback may end other calls, which need an arena too. */
    loka_arena_t arena = courier->values;
    courier->values = (loka_arena_t){ 0 };
    loka_value_t value;
    loka_error_t error;
    if (loka_unpack_own(&arena, bytes, &value, &error) != LOKA_OK)
        status = LOKA_FAILED;
    else if (status != LOKA_OK)
        loka_error_set(&error, status, "%s", loka_value_text(value, ""));
    flight->on_result(flight->context, status == LOKA_OK ? value : loka_void(),
                      status == LOKA_OK ? NULL : &error);
    loka_arena_free(&courier->values);
    loka_arena_reset(&arena);
    courier->values = arena;
}

static void account(loka_courier_t *courier, loka_message_t *call)
{
    flight_t *flight = flight_of(courier, call);
    route_t *route = flight->route;
    if (!route)
        return;
    flight->route = NULL;
    bool tells = !flight->is_ask && courier->options.on_accounted;
    loka_route_account(route, call, flight->peer != NULL);
    if (tells)
        courier->options.on_accounted(courier->options.context, call);
}

static void end(loka_courier_t *courier, loka_message_t *call, loka_status_t status,
                loka_slice_t value)
{
    account(courier, call);
    flight_t *slot = flight_of(courier, call), flight = *slot;
    slot->call = NULL;
    slot->peer = NULL;
    LOKA_PUSH(courier->free_flights, (uint32_t)(slot - courier->flights.items));
    if (flight.peer)
        flight.peer->flights--;

    if (!flight.is_ask) {
        courier->in_flight--;
        courier->options.on_outcome(courier->options.context, call, status, value);
    } else if (flight.on_result) {
        tell_asker(courier, &flight, status, value);
    }
    loka_message_free(courier->options.pool, call);
}

void loka_flight_fail(loka_courier_t *courier, loka_message_t *call, loka_status_t status,
                      const char *format, ...)
{
    loka_buffer_t message = { 0 };
    va_list arguments;
    va_start(arguments, format);
    loka_pack_message(&message, format, arguments);
    va_end(arguments);
    flight_t *flight = flight_of(courier, call);
    flight->generation += flight->peer != NULL;
    end(courier, call, status, loka_buffer_slice(&message));
    loka_buffer_free(&message);
}

static flight_t *find_flight(const peer_t *peer, uint64_t id)
{
    loka_courier_t *courier = peer->courier;
    size_t index = id & ((1U << FLIGHT_INDEX_BITS) - 1);
    flight_t *flight = index < courier->flights.count ? &courier->flights.items[index] : NULL;
    return flight && flight->peer == peer && flight->generation == id >> FLIGHT_INDEX_BITS ? flight
                                                                                           : NULL;
}

void loka_flight_reply(void *from, uint64_t id, loka_status_t status, loka_slice_t value)
{
    peer_t *peer = from;
    flight_t *flight = find_flight(peer, id);
    if (!flight)
        return;
    if (status == LOKA_ACCEPTED)
        account(peer->courier, flight->call);
    else if (status == LOKA_MOVED && flight->route)
        loka_route_return(flight->route, flight->call, true);
    else
        end(peer->courier, flight->call, status <= LOKA_UNKNOWN ? status : LOKA_UNKNOWN, value);
}

static const char *obstacle(const loka_courier_t *courier, const flight_t *flight)
{
    LOKA_EACH (peer, courier->peers)
        if ((*peer)->other_version)
            return "the cluster speaks another version of Loka's protocol";
    if (courier->options.bridge)
        return "the bridge does not answer, or does not admit this token";
    if (!courier->table)
        return "the cluster does not answer; is it up, and does it admit this key?";
    if (flight->route->is_gated)
        return "Redis has not stored what led to the call";
    if (flight->route->is_resolving || flight->route->kind == TO_ANY_NAMING)
        return "naming does not answer";
    return "its node does not answer";
}

static void give_up(loka_courier_t *courier, const flight_t *flight)
{
    const loka_request_t *request = &flight->call->request;
    if (flight->peer)
        loka_flight_fail(courier, flight->call, LOKA_UNKNOWN,
                         "%s did not answer '%s' in time; the call may or may not have run",
                         request->target, request->method.text);
    else
        loka_flight_fail(courier, flight->call, LOKA_UNAVAILABLE, "could not reach %s: %s",
                         request->target, obstacle(courier, flight));
}

static void expire(loka_courier_t *courier)
{
    courier->earliest_deadline_s = INFINITY;
    for (size_t i = 0; i < courier->flights.count; i++) {
        const flight_t *flight = &courier->flights.items[i];
        if (flight->call && flight->call->time_s <= courier->now_s)
            give_up(courier, flight);
        else if (flight->call)
            courier->earliest_deadline_s = fmin(courier->earliest_deadline_s, flight->call->time_s);
    }
}

void loka_courier_recall(loka_courier_t *courier)
{
    LOKA_EACH (slot, courier->stalled) {
        route_t *route = *slot;
        bool needs_a_node = route->kind == TO_ENTITY || route->kind == TO_ANY_NODE;
        while (needs_a_node && !route->sent && route->calls.first &&
               !flight_of(courier, route->calls.first)->is_ask)
            end(courier, route->calls.first, LOKA_MOVED, (loka_slice_t){ 0 });
    }
}

void loka_courier_offer_table(loka_courier_t *courier, loka_table_t *table)
{
    if (!table || (courier->table && table->version <= courier->table->version)) {
        loka_table_destroy(&table);
        return;
    }
    loka_table_destroy(&courier->table);
    courier->table = table;
    courier->stalled_may_move = true;
    loka_peers_follow_table(courier);
    if (courier->options.on_table)
        courier->options.on_table(courier->options.context, table);
}

static void watch_table(loka_courier_t *courier);

static void on_table(void *context, loka_value_t result, const loka_error_t *error)
{
    loka_courier_t *courier = context;
    courier->is_watching_table = false;
    if (error)
        return; /* The next tick asks again. */
    loka_courier_offer_table(courier, loka_table_new(loka_value_get(result, "table")));
    uint64_t catalogue = (uint64_t)loka_value_int(loka_value_get(result, "catalogue"), 0);
    if (catalogue > courier->catalogue) {
        courier->catalogue = catalogue;
        if (courier->options.on_catalogue)
            courier->options.on_catalogue(courier->options.context, catalogue);
    }
    watch_table(courier);
}

static void watch_table(loka_courier_t *courier)
{
    if (courier->is_watching_table || courier->options.bridge)
        return;
    courier->is_watching_table = true;
    /* Only those who follow the catalogue need to be woken by it. */
    int64_t catalogue = courier->options.on_catalogue ? (int64_t)courier->catalogue : INT64_MAX;
    int64_t version = courier->table ? (int64_t)courier->table->version : 0;
    loka_courier_look_up(courier, "table", LOKA_LIST_OF(loka_int(version), loka_int(catalogue)),
                         table_timeout_s, on_table, courier);
}

void loka_courier_set_self(loka_courier_t *courier, uint32_t epoch)
{
    courier->self.epoch = epoch;
}

void loka_courier_set_committed(loka_courier_t *courier, uint64_t commit)
{
    courier->committed = commit;
    loka_routes_resume_gated(courier);
}

void loka_courier_reply_local(loka_courier_t *courier, uint64_t id, loka_status_t status,
                              loka_slice_t value)
{
    loka_flight_reply(&courier->self, id, status, value);
}

/* Cache misses are much of a local call's cost, and many overlap where one at a time cannot. */
static void look_ahead(loka_courier_t *courier, const uint64_t *ids, size_t count)
{
    uint64_t entities[2 * LOOK_AHEAD];
    size_t found = 0;
    for (size_t i = 0; i < count && i < LOOK_AHEAD; i++) {
        const flight_t *flight = find_flight(&courier->self, ids[i]);
        if (!flight)
            continue;
        __builtin_prefetch(flight->route);
        entities[found++] = flight->call->request.address.entity;
        entities[found++] = flight->call->sender;
    }
    courier->options.expect_local(courier->options.context, entities, found);
}

/* Calls that these cause wait for the next round, so that no cycle starves the node. */
static void deliver_local_calls(loka_courier_t *courier)
{
    id_list_t round = courier->local_calls;
    courier->local_calls = courier->delivering;
    for (size_t i = 0; i < round.count; i++) {
        if (i % LOOK_AHEAD == 0 && courier->options.expect_local)
            look_ahead(courier, round.items + i, round.count - i);
        const flight_t *flight = find_flight(&courier->self, round.items[i]);
        if (flight)
            courier->options.deliver_local(courier->options.context, flight->call);
    }
    round.count = 0;
    courier->delivering = round;
}

double loka_courier_run(loka_courier_t *courier)
{
    if (courier->now_s >= courier->tick_at_s) {
        courier->tick_at_s = courier->now_s + tick_s;
        courier->stalled_may_move = true;
        if (courier->now_s >= courier->earliest_deadline_s)
            expire(courier);
        watch_table(courier);
    }
    if (courier->stalled_may_move)
        loka_routes_resume_stalled(courier);
    deliver_local_calls(courier);

    courier->has_more = false;
    double next_s = loka_peers_run(courier);
    if (loka_courier_has_more(courier))
        return courier->now_s;
    bool ticks =
        courier->stalled.count || (!courier->is_watching_table && !courier->options.bridge);
    return fmin(next_s, fmax(courier->tick_at_s, ticks ? 0 : courier->earliest_deadline_s));
}

void loka_courier_destroy(loka_courier_t **handle)
{
    loka_courier_t *courier = *handle;
    if (!courier)
        return;
    courier->is_closing = true;
    while (courier->free_flights.count < courier->flights.count)
        for (size_t i = 0; i < courier->flights.count; i++)
            if (courier->flights.items[i].call)
                give_up(courier, &courier->flights.items[i]);

    loka_routes_free(courier);
    loka_peers_free(courier);
    loka_table_destroy(&courier->table);
    free(courier->flights.items);
    free(courier->free_flights.items);
    free(courier->local_calls.items);
    free(courier->delivering.items);
    loka_arena_free(&courier->arena);
    loka_arena_free(&courier->values);
    loka_buffer_free(&courier->packed);
    free(courier);
    *handle = NULL;
}
