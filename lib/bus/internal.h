/* What network.c, which sends and receives, shares with bus.c, which says when. */
#ifndef LOKA_BUS_INTERNAL_H
#define LOKA_BUS_INTERNAL_H

#include "base/arena.h"
#include "base/map.h"
#include "bus/gate.h"

struct loka_bus {
    loka_sockets_t sockets;
    loka_gate_t gate;
    loka_network_t network;
    loka_machine_t machine;

    loka_socket_t *calls, *streams; /* ROUTER and XPUB, once served. */
    loka_map_t dialled;             /* DEALERs, by link. */
    loka_names_t followed;          /* SUBs, by endpoint. */
    loka_names_t topics;            /* What each of those subscribes to. */
    loka_arena_t endpoints;         /* As bound. */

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
