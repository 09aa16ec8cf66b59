#include "sockets.h"

#include "base/log.h"
#include "base/map.h"
#include "delivery/batch.h"

enum { STRANGER_MESSAGE_MAX = 64 << 10, KEPT_BUFFER_MAX = 256 << 10, CLOSE_WITHIN_S = 5 };

/* A finished batch, after the room that libwebsockets needs for its header. */
typedef struct outgoing {
    struct outgoing *next;
    loka_buffer_t bytes;
} outgoing_t;

struct socket {
    connection_t connection; /* First, so that a connection is its socket. */
    sockets_t *all;
    struct lws *wsi;
    session_t *session; /* NULL once it has been cut or refused. */
    bool is_closing;    /* Nothing more may be written. */
    loka_buffer_t incoming;
    loka_batch_writer_t *writer;
    outgoing_t *first, *last;
    size_t unfinished_size, queued_size;
    size_t written_size; /* Of the last write, whose tail libwebsockets may still hold. */
    size_t due_rank;     /* One more than its index among the due; else 0. */
    const char *close_reason;
};

struct sockets {
    sessions_t *sessions;
    LOKA_ARRAY(socket_t *) due;
    loka_arena_t arena;
    loka_buffer_t message;
};

/* ---- Writing ---- */

static void make_due(socket_t *socket)
{
    if (socket->due_rank)
        return;
    LOKA_PUSH(socket->all->due, socket);
    socket->due_rank = socket->all->due.count;
}

static void finish_batch(socket_t *socket, loka_buffer_t *out)
{
    out->size = 0;
    loka_buffer_extend(out, LWS_PRE);
    loka_batch_finish(socket->writer, NULL, out);
    socket->unfinished_size = 0;
}

static void count_added(socket_t *socket, size_t size)
{
    make_due(socket);
    socket->unfinished_size += size;
    if (!loka_batch_is_full(socket->writer))
        return;
    outgoing_t *outgoing = LOKA_NEW(outgoing_t);
    finish_batch(socket, &outgoing->bytes);
    *(socket->first ? &socket->last->next : &socket->first) = outgoing;
    socket->last = outgoing;
    socket->queued_size += outgoing->bytes.size;
}

static void drop_first(socket_t *socket)
{
    outgoing_t *outgoing = socket->first;
    socket->first = outgoing->next;
    socket->queued_size -= outgoing->bytes.size;
    loka_buffer_free(&outgoing->bytes);
    free(outgoing);
}

static bool write_message(socket_t *socket, loka_buffer_t *message)
{
    socket->written_size = message->size - LWS_PRE;
    return lws_write(socket->wsi, message->data + LWS_PRE, socket->written_size,
                     LWS_WRITE_BINARY) >= 0;
}

/* This does not wait for the writable callback, which would cost several system calls a write. With
 * no TLS, extension or HTTP/2, libwebsockets just keeps what the kernel does not take, and calls
 * back once that has gone. */
static bool write_all(socket_t *socket)
{
    bool is_sound = true;
    while (is_sound && !lws_partial_buffered(socket->wsi)) {
        if (socket->first) {
            is_sound = write_message(socket, &socket->first->bytes);
            drop_first(socket);
        } else if (!loka_batch_is_empty(socket->writer)) {
            finish_batch(socket, &socket->all->message);
            is_sound = write_message(socket, &socket->all->message);
        } else {
            break;
        }
    }
    return is_sound;
}

static bool refuse(socket_t *socket, enum lws_close_status status, const char *reason)
{
    loka_log_line(LOKA_LOG_DEBUG, "closed a WebSocket: %s", reason);
    session_destroy(&socket->session);
    socket->is_closing = true;
    lws_close_reason(socket->wsi, status, (unsigned char *)reason, strlen(reason));
    return false;
}

void socket_resume(socket_t *socket)
{
    make_due(socket);
}

/* ---- As a connection ---- */

static void reply(connection_t *connection, uint64_t id, loka_status_t status, loka_slice_t value)
{
    socket_t *socket = (socket_t *)connection;
    loka_batch_add_reply(socket->writer, id, status, value);
    count_added(socket, value.size + sizeof id);
}

static void push(connection_t *connection, loka_slice_t frame)
{
    socket_t *socket = (socket_t *)connection;
    loka_batch_add_frame(socket->writer, frame);
    count_added(socket, frame.size);
}

static size_t backlog(const connection_t *connection)
{
    const socket_t *socket = (const socket_t *)connection;
    return socket->unfinished_size + socket->queued_size +
           (lws_partial_buffered(socket->wsi) ? socket->written_size : 0);
}

static void set_paused(connection_t *connection, bool paused)
{
    socket_t *socket = (socket_t *)connection;
    lws_rx_flow_control(socket->wsi, !paused);
    if (paused)
        return;
    /* Its pongs could not be read meanwhile. And libwebsockets looks at the input that it has put
     * by only after some event. */
    lws_validity_confirmed(socket->wsi);
    lws_callback_on_writable(socket->wsi);
}

static void cut(connection_t *connection, const char *reason)
{
    socket_t *socket = (socket_t *)connection;
    socket->close_reason = reason;
    make_due(socket);
}

static const connection_type_t socket_type = { reply, push, backlog, set_paused, cut };

/* ---- Reading ---- */

static void on_call(void *context, const loka_request_t *request)
{
    socket_t *socket = context;
    session_take_call(socket->session, request);
}

static bool take_message(socket_t *socket, loka_slice_t message)
{
    loka_arena_t *arena = &socket->all->arena;
    const Loka__V1__Batch *batch = loka_batch_decode(arena, message);
    if (!batch)
        refuse(socket, LWS_CLOSE_STATUS_INVALID_PAYLOAD,
               "malformed message: each must be one loka.v1.Batch");
    else if (batch->calls && batch->calls->n_id > BATCH_CALLS_MAX)
        refuse(socket, LWS_CLOSE_STATUS_MESSAGE_TOO_LARGE,
               "message too large: 4096 calls are the most");
    else
        loka_batch_read(arena, batch, 0, &(loka_batch_reader_t){ socket, on_call });
    loka_arena_reset(arena);
    return socket->session != NULL;
}

bool socket_receive(socket_t *socket, loka_slice_t fragment)
{
    if (!socket->session)
        return true;
    if (!lws_frame_is_binary(socket->wsi))
        return refuse(socket, LWS_CLOSE_STATUS_UNACCEPTABLE_OPCODE, "messages must be binary");

    size_t remaining = lws_remaining_packet_payload(socket->wsi);
    size_t limit = session_is_admitted(socket->session) ? BATCH_BYTES_MAX : STRANGER_MESSAGE_MAX;
    if (remaining > limit || socket->incoming.size + fragment.size + remaining > limit)
        return refuse(socket, LWS_CLOSE_STATUS_MESSAGE_TOO_LARGE,
                      "message too large: 64 KiB is the most before hello, and 4.5 MiB after");

    bool is_last = !remaining && lws_is_final_fragment(socket->wsi);
    if (is_last && !socket->incoming.size)
        return take_message(socket, fragment);
    loka_buffer_append(&socket->incoming, fragment.data, fragment.size);
    if (!is_last)
        return true;
    bool is_sound = take_message(socket, loka_buffer_slice(&socket->incoming));
    loka_buffer_free(&socket->incoming);
    return is_sound;
}

/* ---- Beginnings and ends ---- */

socket_t *socket_new(sockets_t *sockets, struct lws *wsi)
{
    socket_t *socket = LOKA_NEW(socket_t);
    *socket = (socket_t){ { &socket_type }, sockets, wsi, .writer = loka_batch_writer_new() };
    socket->session = session_new(sockets->sessions, &socket->connection, NULL);
    return socket;
}

void socket_destroy(socket_t **socket)
{
    socket_t *self = *socket;
    if (!self)
        return;
    session_destroy(&self->session);
    if (self->due_rank)
        self->all->due.items[self->due_rank - 1] = NULL;
    while (self->first)
        drop_first(self);
    loka_batch_writer_destroy(&self->writer);
    loka_buffer_free(&self->incoming);
    free(self);
    *socket = NULL;
}

/* Outside libwebsockets' callbacks, since a close from the writable one loses its reason. */
static void close_cut(socket_t *socket)
{
    struct lws *wsi = socket->wsi;
    lws_cancel_service_pt(wsi); /* Or else its timers would not be set until some other event. */
    if (!lws_partial_buffered(wsi)) {
        refuse(socket, LWS_CLOSE_STATUS_POLICY_VIOLATION, socket->close_reason);
        lws_set_timeout(wsi, PENDING_TIMEOUT_CLOSE_SEND, LWS_TO_KILL_SYNC); /* May free `socket`. */
    } else if (socket->session) {
        session_destroy(&socket->session);
        lws_set_timeout(wsi, PENDING_TIMEOUT_CLOSE_SEND, CLOSE_WITHIN_S);
    }
}

void sockets_run(sockets_t *sockets)
{
    LOKA_EACH (due, sockets->due) {
        socket_t *socket = *due;
        if (!socket)
            continue;
        if (!socket->is_closing && !write_all(socket))
            connection_cut(&socket->connection, "the connection failed");
        socket->due_rank = 0;
        if (!socket->is_closing && socket->close_reason)
            close_cut(socket);
    }
    sockets->due.count = 0;
    if (sockets->message.capacity > KEPT_BUFFER_MAX)
        loka_buffer_free(&sockets->message);
}

sockets_t *sockets_new(sessions_t *sessions)
{
    sockets_t *sockets = LOKA_NEW(sockets_t);
    sockets->sessions = sessions;
    return sockets;
}

void sockets_destroy(sockets_t **sockets)
{
    if (!*sockets)
        return;
    free((*sockets)->due.items);
    loka_arena_free(&(*sockets)->arena);
    loka_buffer_free(&(*sockets)->message);
    free(*sockets);
    *sockets = NULL;
}
