/* The web server: libwebsockets on the service's loop. */
#ifndef LOKA_BRIDGE_SERVER_H
#define LOKA_BRIDGE_SERVER_H

#include "listener.h"
#include "sockets.h"

typedef struct server server_t;

typedef struct {
    uv_loop_t *loop;
    const char *address, *origins;
    int port;
    sockets_t *sockets;
    const loka_machine_t *machine; /* Is told the time before each input. */
} server_options_t;

server_t *server_new(const server_options_t *options);
loka_status_t server_open(server_t *server, loka_error_t *error);
const listener_t *server_listener(const server_t *server);
void server_stop_listening(server_t *server);

/* Closes every connection, and starts to close its handles. */
void server_close(server_t *server);
/* Once the loop has closed those. */
void server_destroy(server_t **server);

#endif
