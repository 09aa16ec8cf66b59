/* Who gets in: CURVE on tcp://, with a ZAP handler on the loop. Inside lib/bus only.
 *
 * ipc:// is guarded by the permissions of its folder, and no other transport is accepted. */
#ifndef LOKA_BUS_GATE_H
#define LOKA_BUS_GATE_H

#include "bus/bus.h"
#include "bus/socket.h"

typedef struct {
    loka_bus_options_t options;
    loka_socket_t *handler; /* From the first tcp:// endpoint that is bound. */
} loka_gate_t;

loka_status_t loka_gate_bind(loka_gate_t *gate, loka_socket_t *socket, const char *endpoint,
                             loka_error_t *error);
loka_status_t loka_gate_connect(const loka_gate_t *gate, loka_socket_t *socket,
                                const char *endpoint, loka_error_t *error);
/* The public key that a message came under, or NULL on ipc://. */
const char *loka_gate_key_of(const zmq_msg_t *part);

#endif
