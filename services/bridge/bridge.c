#include "bridge.h"

#include "base/random.h"
#include "links.h"
#include "presence.h"

#include <math.h>

static const double leave_within_s = 3;
static const double last_words_s = 0.05; /* For WebSockets to say why they close. */

struct bridge {
    loka_service_t *service;
    loka_machine_t machine;
    loka_time_t now;
    loka_pool_t pool;
    loka_courier_t *courier;
    loka_follower_t *follower;
    catalogue_t *catalogue;
    feeds_t *feeds;
    topics_t *topics;
    sessions_t *sessions;
    links_t *links;
    sockets_t *sockets;
    presence_t presence;
    double stop_at_s; /* Infinite until it begins to leave. */
};

/* ---- From the courier ---- */

static void on_outcome(void *context, const loka_message_t *call, loka_status_t status,
                       loka_slice_t value)
{
    bridge_t *bridge = context;
    sessions_take_outcome(bridge->sessions, call, status, value);
}

static void on_table(void *context, const loka_table_t *table)
{
    bridge_t *bridge = context;
    loka_follower_set_table(bridge->follower, table);
}

static void on_catalogue(void *context, uint64_t version)
{
    (void)version;
    bridge_t *bridge = context;
    catalogue_refresh(bridge->catalogue);
}

/* ---- From the bus ---- */

static void set_time(void *context, loka_time_t now)
{
    bridge_t *bridge = context;
    bridge->now = now;
    loka_courier_set_time(bridge->courier, now.steady_s);
    links_set_time(bridge->links, now.steady_s);
}

static void on_request(void *context, uint64_t link, loka_slice_t batch)
{
    bridge_t *bridge = context;
    links_receive(bridge->links, link, loka_bus_caller_key(bridge->service->bus), batch);
}

static void on_answer(void *context, uint64_t link, loka_slice_t batch)
{
    bridge_t *bridge = context;
    loka_courier_receive(bridge->courier, link, batch);
}

static void on_frame(void *context, loka_slice_t frame)
{
    bridge_t *bridge = context;
    loka_follower_take_frame(bridge->follower, frame);
}

static void on_subscription(void *context, loka_slice_t topic, bool wanted)
{
    bridge_t *bridge = context;
    topics_take_subscription(bridge->topics, topic, wanted);
}

static void on_tap_frame(void *context, loka_slice_t frame)
{
    bridge_t *bridge = context;
    topics_take_frame(bridge->topics, frame);
}

/* Clients learn of the bridge from naming, so it joins only once it knows their tokens. */
static double run_presence(bridge_t *bridge)
{
    if (!catalogue_reading(bridge->catalogue) && !bridge->presence.is_leaving)
        return INFINITY;
    return presence_run(&bridge->presence, bridge->now.steady_s,
                        sessions_count_admitted(bridge->sessions));
}

static double run_clients(bridge_t *bridge)
{
    if (isfinite(bridge->stop_at_s) && !loka_courier_in_flight(bridge->courier))
        links_close(bridge->links);
    double due_s = sessions_run(bridge->sessions);
    due_s = fmin(due_s, feeds_run(bridge->feeds, bridge->now));
    due_s = fmin(due_s, topics_run(bridge->topics, loka_courier_table(bridge->courier),
                                   bridge->now.steady_s));
    sockets_run(bridge->sockets);
    return fmin(due_s, links_run(bridge->links));
}

static double run(void *context)
{
    bridge_t *bridge = context;
    double now_s = bridge->now.steady_s;
    double due_s = loka_follower_run(bridge->follower, now_s);
    due_s = fmin(due_s, run_clients(bridge));
    due_s = fmin(due_s, catalogue_run(bridge->catalogue, now_s));
    due_s = fmin(due_s, run_presence(bridge));

    size_t in_flight = loka_courier_in_flight(bridge->courier);
    due_s = fmin(due_s, loka_courier_run(bridge->courier));
    if (loka_courier_in_flight(bridge->courier) != in_flight)
        due_s = now_s; /* Calls have run out of time, and their clients are still to be told. */

    if (bridge->presence.has_left && sessions_are_gone(bridge->sessions))
        bridge->stop_at_s = fmin(bridge->stop_at_s, now_s + last_words_s);
    if (now_s >= bridge->stop_at_s)
        loka_service_stop(bridge->service, 0);
    return fmin(due_s, bridge->stop_at_s);
}

/* ---- From main ---- */

bridge_t *bridge_new(loka_service_t *service, size_t clients_max)
{
    bridge_t *bridge = LOKA_NEW(bridge_t);
    uint64_t random = service->seed;
    bridge->service = service;
    bridge->machine = (loka_machine_t){ bridge,   set_time,        on_request, on_answer,
                                        on_frame, on_subscription, run,        on_tap_frame };
    bridge->stop_at_s = INFINITY;
    bridge->courier = loka_courier_new(&(loka_courier_options_t){
        .network = service->network,
        .pool = &bridge->pool,
        .seed = loka_random_next(&random),
        .naming = (const char *const *)service->cluster.naming,
        .context = bridge,
        .on_outcome = on_outcome,
        .on_table = on_table,
        .on_catalogue = on_catalogue,
    });
    bridge->follower =
        loka_follower_new(&(loka_follower_options_t){ service->network, bridge->courier });
    bridge->catalogue = catalogue_new(bridge->courier);
    bridge->feeds = feeds_new(bridge->follower);
    bridge->topics =
        topics_new(service->network, loka_bus_tap_network(service->bus), loka_random_next(&random));
    bridge->sessions = sessions_new(&(sessions_options_t){
        .now = &bridge->now,
        .courier = bridge->courier,
        .pool = &bridge->pool,
        .catalogue = bridge->catalogue,
        .feeds = bridge->feeds,
        .topics = bridge->topics,
        .clients_max = clients_max,
    });
    bridge->links = links_new(service->network, bridge->sessions, loka_random_next(&random));
    bridge->sockets = sockets_new(bridge->sessions);
    bridge->presence.courier = bridge->courier;
    set_time(bridge, loka_clock_now());
    return bridge;
}

void bridge_destroy(bridge_t **bridge)
{
    bridge_t *self = *bridge;
    if (!self)
        return;
    sockets_destroy(&self->sockets);
    links_destroy(&self->links);
    loka_courier_destroy(&self->courier);
    sessions_destroy(&self->sessions);
    topics_destroy(&self->topics);
    feeds_destroy(&self->feeds);
    catalogue_destroy(&self->catalogue);
    loka_follower_destroy(&self->follower);
    loka_pool_free(&self->pool);
    free(self);
    *bridge = NULL;
}

void bridge_set_details(bridge_t *bridge, loka_value_t details)
{
    bridge->presence.details = details;
}

const loka_machine_t *bridge_machine(const bridge_t *bridge)
{
    return &bridge->machine;
}

sockets_t *bridge_sockets(const bridge_t *bridge)
{
    return bridge->sockets;
}

bool bridge_admits(bridge_t *bridge, const char *key)
{
    /* The handshake cannot wait. A client with a new token gets in when it dials again. */
    const grant_t *grant = catalogue_grant(bridge->catalogue, key);
    if (!grant)
        catalogue_refresh(bridge->catalogue);
    return grant && bridge->now.wall_s < grant->expires_s;
}

void bridge_leave(bridge_t *bridge)
{
    bridge->stop_at_s = fmin(bridge->stop_at_s, bridge->now.steady_s + leave_within_s);
    bridge->presence.is_leaving = true;
    sessions_close(bridge->sessions);
}
