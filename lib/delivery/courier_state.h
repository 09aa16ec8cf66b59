/* What the courier's files share: courier.c (calls in flight), routes.c (where each goes, and in
 * what order) and peers.c (the links). */
#ifndef LOKA_DELIVERY_COURIER_STATE_H
#define LOKA_DELIVERY_COURIER_STATE_H

#include "base/map.h"
#include "base/memory.h"
#include "delivery/courier.h"
#include "delivery/link.h"

typedef enum { PEER_IDLE, PEER_DIALLING, PEER_OPEN, PEER_LEFT } peer_state_t;

typedef struct {
    loka_courier_t *courier;
    char *endpoint;
    uint32_t epoch; /* 0 for one that is known by its endpoint: naming, or the bridge. */
    bool is_seed;
    peer_state_t state;
    loka_link_t link;
    size_t flights;   /* Sent to it and not ended. */
    uint64_t created; /* Sent to it as "/nodes" since the last table. */
    double since_s;   /* In this state. */
    double heard_at_s, pinged_at_s;
    double waiting_since_s; /* For any sign of life; 0 when it owes none. */
    double redial_at_s, redial_after_s;
    double gone_at_s; /* When the table no longer had it; 0 while it does. */
    uint32_t other_version;
} peer_t;

typedef enum { TO_ENTITY, TO_MEMBER, TO_BRIDGE, TO_ANY_NAMING, TO_ANY_NODE } route_kind_t;

/* All the calls to one name that are not yet accounted for, in the order made. */
typedef struct {
    loka_courier_t *courier;
    loka_queue_t calls;
    loka_message_t *unsent; /* The first call that waits; all after it wait too. */
    uint32_t sent;
    route_kind_t kind;

    loka_address_t address;
    bool has_address, is_resolving, is_stalled, is_gated;
    bool is_held; /* The way has changed: nothing leaves until `sent` is 0. */
    uint32_t way_node;
    uint64_t way_placement;
    uint64_t asked_serial; /* A look-up's "no such name" holds for calls up to this one. */
    char name[];
} route_t;

typedef struct {
    loka_message_t *call; /* NULL in a free slot. */
    route_t *route;       /* NULL once accounted for. */
    peer_t *peer;         /* NULL until sent. */
    loka_on_result_t *on_result;
    void *context;
    uint64_t serial;
    uint32_t generation; /* Rises when a call is given up, so that its late reply finds nothing. */
    bool is_ask;
    bool is_lookup; /* Safe to repeat, so given up as soon as its naming instance goes quiet. */
} flight_t;

typedef LOKA_ARRAY(route_t *) route_list_t;
typedef LOKA_ARRAY(uint64_t) id_list_t;

struct loka_courier {
    loka_courier_options_t options;
    uint64_t sent_bytes;
    double now_s, tick_at_s;
    bool is_closing, has_more;

    LOKA_ARRAY(flight_t) flights;
    LOKA_ARRAY(uint32_t) free_flights;
    size_t in_flight;
    uint64_t serial, committed;
    double earliest_deadline_s;

    loka_names_t routes;
    route_list_t stalled; /* For a table, a link or just a moment. */
    route_list_t gated;   /* For a commit. */
    bool stalled_may_move;
    size_t evict_at;

    LOKA_ARRAY(peer_t *) peers;
    loka_map_t members; /* Epoch to peer. */
    peer_t self;
    id_list_t local_calls, delivering;

    loka_table_t *table;
    uint64_t catalogue;
    bool is_watching_table;
    loka_arena_t arena, values;
    loka_buffer_t packed;
};

enum { FLIGHT_INDEX_BITS = 24 };

/* The pointer holds until the next call is sent. */
static inline flight_t *flight_of(loka_courier_t *courier, const loka_message_t *call)
{
    return &courier->flights.items[call->request.origin.id & ((1U << FLIGHT_INDEX_BITS) - 1)];
}

void loka_flight_reply(void *peer, uint64_t id, loka_status_t status, loka_slice_t value);
LOKA_PRINTF(4)
void loka_flight_fail(loka_courier_t *courier, loka_message_t *call, loka_status_t status,
                      const char *format, ...);
void loka_courier_look_up(loka_courier_t *courier, const char *method, loka_value_t arguments,
                          double timeout_s, loka_on_result_t *on_result, void *context);

void loka_route_add(loka_courier_t *courier, loka_message_t *call);
/* The call has left its route for good. */
void loka_route_account(route_t *route, loka_message_t *call, bool was_sent);
/* The call came back without having run. */
void loka_route_return(route_t *route, loka_message_t *call, bool address_is_stale);
void loka_routes_resume_stalled(loka_courier_t *courier);
void loka_routes_resume_gated(loka_courier_t *courier);
void loka_routes_free(loka_courier_t *courier);

void loka_peers_start(loka_courier_t *courier);
void loka_peers_follow_table(loka_courier_t *courier);
double loka_peers_run(loka_courier_t *courier);
void loka_peers_free(loka_courier_t *courier);
/* Each gives a peer that can take a call now, or else NULL, having set about getting one. */
peer_t *loka_peer_for_member(loka_courier_t *courier, uint32_t epoch);
peer_t *loka_peer_for_key(loka_courier_t *courier, loka_slice_t key);
peer_t *loka_peer_with_most_room(loka_courier_t *courier);
void loka_peer_send(peer_t *peer, const loka_message_t *call);

#endif
