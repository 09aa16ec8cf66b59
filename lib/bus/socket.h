/* ZeroMQ sockets on a libuv loop. Inside lib/bus only.
 *
 * A socket's descriptor signals only an edge, and any use of the socket may swallow it. So a socket
 * that has signalled or been used is *stirred* until a read finds it empty. Nothing else is ever
 * read, which makes a quiet socket cost no system call. */
#ifndef LOKA_BUS_SOCKET_H
#define LOKA_BUS_SOCKET_H

#include "base/buffer.h"

#include <sys/queue.h>
#include <uv.h>
#include <zmq.h>

typedef struct loka_socket loka_socket_t;

typedef struct {
    uv_loop_t *loop;
    void *context; /* ZeroMQ's. */
    TAILQ_HEAD(, loka_socket) stirred;
    size_t stirred_count;
} loka_sockets_t;

/* Gets a whole message. May close any socket, this one too. */
typedef void loka_on_message_t(loka_socket_t *socket, zmq_msg_t *parts, size_t count);

struct loka_socket {
    uv_poll_t poll;
    loka_sockets_t *sockets;
    void *handle; /* NULL once closed. */
    bool stirred;
    TAILQ_ENTRY(loka_socket) queue;
    loka_on_message_t *on_message;

    /* For its owner. */
    void *owner;
    uint64_t link;
    char *endpoint; /* Freed with the socket. */
};

/* NULL, with errno set, when the process has no descriptors left. */
loka_socket_t *loka_socket_open(loka_sockets_t *sockets, int type, loka_on_message_t *on_message,
                                void *owner);
/* What it has not sent within `linger_ms` is lost. Harmless on NULL. */
void loka_socket_close(loka_socket_t *socket, int linger_ms);

bool loka_socket_set_bytes(loka_socket_t *socket, int option, loka_slice_t value);
void loka_socket_set(loka_socket_t *socket, int option, int value);
void loka_socket_limit(loka_socket_t *socket, size_t frame_max);

/* Drops the message when its peer is unknown or its queue is full. */
void loka_socket_send(loka_socket_t *socket, const loka_slice_t *parts, size_t count);

/* Reads a share from each stirred socket: at most `most` messages, and fewer when they are large.
 */
void loka_sockets_read(loka_sockets_t *sockets, size_t most);

static inline loka_slice_t loka_part_slice(zmq_msg_t *part)
{
    return (loka_slice_t){ zmq_msg_data(part), zmq_msg_size(part) };
}

#endif
