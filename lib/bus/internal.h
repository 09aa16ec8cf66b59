/* What network.c, which sends and receives, shares with bus.c, which says when. */
#ifndef LOKA_BUS_INTERNAL_H
#define LOKA_BUS_INTERNAL_H

#include "base/arena.h"
#include "base/map.h"
#include "bus/gate.h"

/* A set of SUB sockets, which all subscribe to the same topics. */
typedef struct {
    loka_bus_t *bus;
    loka_on_message_t *on_frame;
    loka_names_t followed; /* By endpoint. */
    loka_names_t topics;
} loka_subscriber_t;

struct loka_bus {
    loka_sockets_t sockets;
    loka_gate_t gate;
    loka_network_t network, tap_network;
    loka_machine_t machine;

    loka_socket_t *calls, *streams; /* ROUTER and XPUB, once served. */
    loka_map_t dialled;             /* DEALERs, by link. */
    loka_subscriber_t mirrors, tap;
    loka_arena_t endpoints; /* As bound. */

    const zmq_msg_t *request; /* During `on_request`. */
    uint64_t inputs;          /* Handed to the machine so far. */

    uv_prepare_t before_sleep;
    uv_timer_t alarm;
    uv_async_t unfinished;
    int open_handles;
};

void loka_bus_open_network(loka_bus_t *bus);
void loka_bus_close_network(loka_bus_t *bus);

#endif
