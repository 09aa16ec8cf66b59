/* The bridge's parts, joined into one state machine. */
#ifndef LOKA_BRIDGE_BRIDGE_H
#define LOKA_BRIDGE_BRIDGE_H

#include "service/service.h"
#include "sockets.h"

typedef struct bridge bridge_t;

bridge_t *bridge_new(loka_service_t *service, size_t clients_max);
/* After every WebSocket has closed. */
void bridge_destroy(bridge_t **bridge);

/* What naming's `status` shows of it. Borrowed, and needed before it runs. */
void bridge_set_details(bridge_t *bridge, loka_value_t details);
const loka_machine_t *bridge_machine(const bridge_t *bridge);
sockets_t *bridge_sockets(const bridge_t *bridge);

/* Whether a ZeroMQ client with this public key may connect. */
bool bridge_admits(bridge_t *bridge, const char *key);
/* Sees its clients out, leaves the cluster, and stops the service. */
void bridge_leave(bridge_t *bridge);

#endif
