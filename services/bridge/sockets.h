/* Clients that come over WebSocket. Each binary message is one Batch. */
#ifndef LOKA_BRIDGE_SOCKETS_H
#define LOKA_BRIDGE_SOCKETS_H

#include "session.h"

#include <libwebsockets.h>

typedef struct sockets sockets_t;
typedef struct socket socket_t;

sockets_t *sockets_new(sessions_t *sessions);
/* After every socket. */
void sockets_destroy(sockets_t **sockets);
/* Writes what each has been given, in one message where it fits. */
void sockets_run(sockets_t *sockets);

/* These follow libwebsockets' callbacks. False asks it to close. */
socket_t *socket_new(sockets_t *sockets, struct lws *wsi);
bool socket_receive(socket_t *socket, loka_slice_t fragment);
/* It can be written to again. */
void socket_resume(socket_t *socket);
void socket_destroy(socket_t **socket);

#endif
