/* The bridge's TCP port. libwebsockets could listen itself, but would not say why it cannot. */
#ifndef LOKA_BRIDGE_LISTENER_H
#define LOKA_BRIDGE_LISTENER_H

#include <loka/status.h>

#include <stdbool.h>
#include <uv.h>

/* Set the first two. The rest is for reading. */
typedef struct {
    void *context;
    void (*on_connection)(void *context, int descriptor); /* Which it then owns. */

    uv_tcp_t handle;
    int port, descriptors_max;
    bool is_loopback, is_everywhere;
} listener_t;

/* Port 0 picks one. Also raises the process's limit on open files. */
loka_status_t listener_open(listener_t *listener, uv_loop_t *loop, const char *address, int port,
                            loka_error_t *error);
/* Also after a failure to open. The loop must run once more before `listener` goes. */
void listener_close(listener_t *listener);

#endif
