#include "bus/socket.h"

#include "base/memory.h"

#include <errno.h>

enum {
    PARTS_MAX = 8,
    /* Less than a full batch, so each of those is answered while the peer works on the last. */
    SHARE_BYTES = 1024,
    CURVE_OVERHEAD_BYTES = 33,
};

static void stir(loka_socket_t *socket)
{
    if (socket->stirred || !socket->handle)
        return;
    socket->stirred = true;
    socket->sockets->stirred_count++;
    TAILQ_INSERT_TAIL(&socket->sockets->stirred, socket, queue);
}

static void settle(loka_socket_t *socket)
{
    if (!socket->stirred)
        return;
    socket->stirred = false;
    socket->sockets->stirred_count--;
    TAILQ_REMOVE(&socket->sockets->stirred, socket, queue);
}

static void on_edge(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    stir(poll->data);
}

loka_socket_t *loka_socket_open(loka_sockets_t *sockets, int type, loka_on_message_t *on_message,
                                void *owner)
{
    void *handle = zmq_socket(sockets->context, type);
    if (!handle)
        return NULL;
    int descriptor;
    zmq_getsockopt(handle, ZMQ_FD, &descriptor, &(size_t){ sizeof descriptor });

    loka_socket_t *socket = LOKA_NEW(loka_socket_t);
    *socket = (loka_socket_t){
        .sockets = sockets, .handle = handle, .on_message = on_message, .owner = owner
    };
    uv_poll_init(sockets->loop, &socket->poll, descriptor);
    socket->poll.data = socket;
    uv_poll_start(&socket->poll, UV_READABLE, on_edge);
    stir(socket);
    return socket;
}

static void on_closed(uv_handle_t *poll)
{
    loka_socket_t *socket = poll->data;
    free(socket->endpoint);
    free(socket);
}

void loka_socket_close(loka_socket_t *socket, int linger_ms)
{
    if (!socket)
        return;
    loka_socket_set(socket, ZMQ_LINGER, linger_ms);
    settle(socket);
    uv_close((uv_handle_t *)&socket->poll, on_closed);
    zmq_close(socket->handle);
    socket->handle = NULL;
}

bool loka_socket_set_bytes(loka_socket_t *socket, int option, loka_slice_t value)
{
    stir(socket);
    return zmq_setsockopt(socket->handle, option, value.data, value.size) == 0;
}

void loka_socket_set(loka_socket_t *socket, int option, int value)
{
    loka_socket_set_bytes(socket, option, (loka_slice_t){ &value, sizeof value });
}

void loka_socket_limit(loka_socket_t *socket, size_t frame_max)
{
    int64_t size = (int64_t)frame_max + CURVE_OVERHEAD_BYTES;
    loka_socket_set_bytes(socket, ZMQ_MAXMSGSIZE, (loka_slice_t){ &size, sizeof size });
}

static bool send_part(loka_socket_t *socket, loka_slice_t part, int flags)
{
    while (zmq_send(socket->handle, part.data, part.size, flags | ZMQ_DONTWAIT) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

void loka_socket_send(loka_socket_t *socket, const loka_slice_t *parts, size_t count)
{
    stir(socket);
    for (size_t i = 0; i < count; i++)
        if (!send_part(socket, parts[i], i + 1 < count ? ZMQ_SNDMORE : 0))
            return;
}

static bool read_part(loka_socket_t *socket, zmq_msg_t *part)
{
    zmq_msg_init(part);
    while (zmq_msg_recv(part, socket->handle, ZMQ_DONTWAIT) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

/* Adds its size to `*bytes`. False when there was none. */
static bool read_message(loka_socket_t *socket, size_t *bytes)
{
    zmq_msg_t parts[PARTS_MAX];
    size_t count = 0;
    for (bool more = true; more; count++) {
        /* No message of ours fills `parts`, so its owner drops one that does. */
        if (count == PARTS_MAX)
            zmq_msg_close(&parts[--count]);
        if (!read_part(socket, &parts[count]))
            break;
        *bytes += zmq_msg_size(&parts[count]);
        more = zmq_msg_more(&parts[count]);
    }
    if (count)
        socket->on_message(socket, parts, count);
    for (size_t i = 0; i < count; i++)
        zmq_msg_close(&parts[i]);
    return count > 0;
}

static void read_share(loka_socket_t *socket, size_t most)
{
    settle(socket);
    for (size_t count = 0, bytes = 0; count < most && bytes < SHARE_BYTES; count++)
        if (!read_message(socket, &bytes) || !socket->handle)
            return;
    stir(socket);
}

void loka_sockets_read(loka_sockets_t *sockets, size_t most)
{
    for (size_t left = sockets->stirred_count; left && sockets->stirred_count; left--)
        read_share(TAILQ_FIRST(&sockets->stirred), most);
}
