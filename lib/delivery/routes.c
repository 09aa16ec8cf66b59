/* Where each call goes, and when it may leave.
 *
 * Plain retry would reorder: a later call could reach an entity's new home while an earlier one is
 * still on its way back from the old. So when the way changes, a route holds its calls until all
 * that went the old way are accounted for, and then sends the rest in order. */
#include "delivery/courier_state.h"

#include <sys/param.h>

enum { CACHED_ROUTES = 1 << 20 };
static const double find_timeout_s = 5;
/* A member that has just joined may not be in our table yet. */
static const double unknown_member_s = 0.5;

static void pump(route_t *route);

static route_kind_t kind_of(const loka_courier_t *courier, const char *name)
{
    if (courier->options.bridge)
        return TO_BRIDGE;
    if (name[0] != '/')
        return TO_ENTITY;
    return !strcmp(name, "/naming")  ? TO_ANY_NAMING
           : !strcmp(name, "/nodes") ? TO_ANY_NODE
                                     : TO_MEMBER;
}

static bool keeps_order(const route_t *route)
{
    return route->kind != TO_ANY_NAMING && route->kind != TO_ANY_NODE;
}

static bool is_unused(const route_t *route)
{
    return !route->calls.count && !route->is_resolving && !route->is_stalled && !route->is_gated;
}

static void forget(route_t *route)
{
    free(loka_names_remove(&route->courier->routes, route->name));
}

static void evict(loka_courier_t *courier)
{
    route_t **routes = loka_map_list(&courier->routes.map);
    for (route_t **route = routes; *route; route++)
        if (is_unused(*route))
            forget(*route);
    free(routes);
    courier->evict_at = courier->routes.map.count;
}

static route_t *route_to(loka_courier_t *courier, const char *name)
{
    name = courier->options.bridge ? "" : name;
    route_t *route = loka_names_get(&courier->routes, name);
    if (route)
        return route;
    if (courier->routes.map.count >= courier->evict_at + CACHED_ROUTES)
        evict(courier);
    size_t size = strlen(name) + 1;
    route = loka_heap_zeroed(sizeof *route + size);
    route->courier = courier;
    route->kind = kind_of(courier, name);
    memcpy(route->name, name, size);
    loka_names_put(&courier->routes, route->name, route);
    return route;
}

static void wait_in(route_list_t *list, bool *is_listed, route_t *route)
{
    if (!*is_listed)
        LOKA_PUSH(*list, route);
    *is_listed = true;
}

static void stall(route_t *route)
{
    wait_in(&route->courier->stalled, &route->is_stalled, route);
}

static uint64_t placement_now(const route_t *route)
{
    return MAX(route->address.placement, route->courier->table->placements[route->address.server]);
}

static bool way_has_changed(const route_t *route)
{
    return route->way_node != route->courier->table->owners[route->address.server] ||
           route->way_placement != placement_now(route);
}

static void refuse_missing(route_t *route, const loka_error_t *error)
{
    for (loka_message_t *call; (call = route->calls.first) &&
                               flight_of(route->courier, call)->serial <= route->asked_serial;)
        loka_flight_fail(route->courier, call, error->status, "%s", error->message);
}

static void on_found(void *context, loka_value_t result, const loka_error_t *error)
{
    route_t *route = context;
    bool is_missing = error && error->status == LOKA_NO_ENTITY;
    if (is_missing)
        refuse_missing(route, error);
    route->is_resolving = false;

    uint64_t stale_entity = route->address.entity;
    if (!error) {
        route->address = (loka_address_t){
            .server = (uint32_t)loka_value_int(loka_value_at(result, 0), 0) % LOKA_SERVERS,
            .entity = (uint64_t)loka_value_int(loka_value_at(result, 1), 0),
            .placement = (uint64_t)loka_value_int(loka_value_at(result, 2), 0),
        };
        route->has_address = true;
    }
    /* The address that just bounced, again: it is our table that is behind. */
    bool is_same = !error && route->address.entity == stale_entity && !way_has_changed(route);
    if (error && is_unused(route))
        forget(route);
    else if (is_same || (error && !is_missing))
        stall(route);
    else
        pump(route);
}

static bool resolve(route_t *route)
{
    loka_courier_t *courier = route->courier;
    const loka_courier_options_t *options = &courier->options;
    if (route->is_resolving)
        return false;
    if (options->find_local && options->find_local(options->context, route->name, &route->address))
        return route->has_address = true;
    route->is_resolving = true;
    route->asked_serial = courier->serial;
    loka_courier_look_up(
        courier, "find",
        LOKA_LIST_OF(loka_text(route->name), loka_int((int64_t)route->address.placement)),
        find_timeout_s, on_found, route);
    return false;
}

/* False when the entity's calls must wait for a look-up, or for those that went the old way. */
static bool settle_way(route_t *route)
{
    if (!route->has_address && !resolve(route))
        return false;
    if (way_has_changed(route)) {
        if (route->sent) {
            route->is_held = true;
            return false;
        }
        route->way_node = route->courier->table->owners[route->address.server];
        route->way_placement = placement_now(route);
    }
    return true;
}

static peer_t *choose_peer(route_t *route, loka_message_t *call)
{
    loka_courier_t *courier = route->courier;
    switch (route->kind) {
    case TO_ENTITY:
        call->request.address = route->address;
        call->request.address.placement = route->way_placement;
        return loka_peer_for_member(courier, route->way_node);
    case TO_MEMBER:
        return loka_peer_for_member(courier, loka_member_epoch(route->name + 1));
    case TO_ANY_NODE:
        return loka_peer_with_most_room(courier);
    default:
        return loka_peer_for_key(courier, call->request.arguments);
    }
}

/* Never ends a call, so it is safe wherever a call may be sent. */
static void pump(route_t *route)
{
    loka_courier_t *courier = route->courier;
    if (route->is_held && !route->sent) {
        route->is_held = false;
        route->unsent = route->calls.first;
    }
    if (route->is_held || !route->unsent || courier->is_closing)
        return;
    if (!courier->table && route->kind != TO_ANY_NAMING && route->kind != TO_BRIDGE) {
        stall(route);
        return;
    }
    if (route->kind == TO_ENTITY && !settle_way(route))
        return;

    for (loka_message_t *call; (call = route->unsent); route->unsent = call->next) {
        peer_t *peer = choose_peer(route, call);
        if (!peer) {
            stall(route);
            return;
        }
        if (call->needs > courier->committed && peer != &courier->self) {
            wait_in(&courier->gated, &route->is_gated, route);
            return;
        }
        flight_of(courier, call)->peer = peer;
        peer->created += route->kind == TO_ANY_NODE;
        route->sent++;
        loka_peer_send(peer, call);
    }
}

static void enqueue(route_t *route, loka_message_t *call)
{
    loka_queue_push(&route->calls, call);
    if (!route->unsent)
        route->unsent = call;
    if (!route->is_stalled && !route->is_gated)
        pump(route);
}

void loka_route_add(loka_courier_t *courier, loka_message_t *call)
{
    route_t *route = route_to(courier, call->request.target);
    flight_of(courier, call)->route = route;
    call->request.address = (loka_address_t){ 0 };
    enqueue(route, call);
}

void loka_route_account(route_t *route, loka_message_t *call, bool was_sent)
{
    if (route->unsent == call)
        route->unsent = call->next;
    loka_queue_remove(&route->calls, call);
    route->sent -= was_sent;
    if (route->is_held)
        pump(route);
}

void loka_route_return(route_t *route, loka_message_t *call, bool address_is_stale)
{
    flight_t *flight = flight_of(route->courier, call);
    flight->peer->flights--;
    flight->peer = NULL;
    route->sent--;
    if (!keeps_order(route)) {
        /* After a moment, so that a member that keeps saying no is not asked in a tight loop. */
        loka_queue_remove(&route->calls, call);
        stall(route);
        enqueue(route, call);
        return;
    }
    route->is_held = true;
    if (route->kind == TO_ENTITY && address_is_stale && !way_has_changed(route))
        route->has_address = false;
    if (route->kind == TO_ENTITY)
        pump(route);
    else
        stall(route);
}

static void refuse_if_no_member(route_t *route)
{
    loka_courier_t *courier = route->courier;
    if (route->kind != TO_MEMBER || !courier->table || route->sent)
        return;
    const loka_member_t *member =
        loka_table_member(courier->table, loka_member_epoch(route->name + 1));
    if (member && member->state != LOKA_DEAD)
        return;
    for (loka_message_t *call; (call = route->calls.first);) {
        if (call->time_s - call->request.timeout_ms * 1e-3 + unknown_member_s > courier->now_s)
            return;
        loka_flight_fail(courier, call, LOKA_NOT_FOUND,
                         "the cluster has no member '%s'; `loka status` lists them",
                         route->name + 1);
    }
}

void loka_routes_resume_stalled(loka_courier_t *courier)
{
    route_list_t routes = courier->stalled;
    courier->stalled = (route_list_t){ 0 };
    courier->stalled_may_move = false;
    LOKA_EACH (route, routes) {
        refuse_if_no_member(*route);
        (*route)->is_stalled = false;
        pump(*route);
    }
    free(routes.items);
}

void loka_routes_resume_gated(loka_courier_t *courier)
{
    route_list_t routes = courier->gated;
    courier->gated = (route_list_t){ 0 };
    LOKA_EACH (route, routes) {
        (*route)->is_gated = false;
        pump(*route);
    }
    free(routes.items);
}

void loka_routes_free(loka_courier_t *courier)
{
    route_t *route;
    LOKA_NAMES_EACH (route, &courier->routes)
        free(route);
    loka_names_free(&courier->routes);
    free(courier->stalled.items);
    free(courier->gated.items);
}
