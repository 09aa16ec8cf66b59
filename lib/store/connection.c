#include "store/connection.h"

#include "base/memory.h"

struct loka_connection {
    loka_connection_options_t options;
    union {
        uv_handle_t handle;
        uv_stream_t stream;
        uv_tcp_t tcp;
        uv_pipe_t pipe;
    };
    uv_getaddrinfo_t lookup;
    uv_connect_t connect;
    redisReader *reader;
    int users; /* The handle, and a look-up while one runs. */
    bool destroyed;
    char input[64 << 10];
};

typedef struct {
    uv_write_t request;
    loka_buffer_t bytes;
} write_t;

static void release(loka_connection_t *connection)
{
    if (--connection->users)
        return;
    redisReaderFree(connection->reader);
    free(connection);
}

static void lose(loka_connection_t *connection, const char *cause)
{
    if (!connection->destroyed)
        connection->options.on_lost(connection->options.context, cause);
}

static void lend_input(uv_handle_t *handle, size_t wanted, uv_buf_t *out)
{
    (void)wanted;
    loka_connection_t *connection = handle->data;
    *out = uv_buf_init(connection->input, sizeof connection->input);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *input)
{
    loka_connection_t *connection = stream->data;
    if (size < 0)
        lose(connection, size == UV_EOF ? "it closed the connection" : uv_strerror((int)size));
    if (size <= 0)
        return;
    connection->options.on_input(connection->options.context);
    redisReaderFeed(connection->reader, input->base, (size_t)size);
    while (!connection->destroyed) {
        redisReply *reply = NULL;
        if (redisReaderGetReply(connection->reader, (void **)&reply) != REDIS_OK)
            lose(connection, connection->reader->errstr);
        if (!reply)
            return;
        connection->options.on_reply(connection->options.context, reply);
        freeReplyObject(reply);
    }
}

static void on_connect(uv_connect_t *request, int fault)
{
    loka_connection_t *connection = request->handle->data;
    if (fault || connection->destroyed) {
        lose(connection, uv_strerror(fault ? fault : UV_ECANCELED));
        return;
    }
    uv_read_start(&connection->stream, lend_input, on_read);
    connection->options.on_open(connection->options.context);
}

static const struct sockaddr *pick(const struct addrinfo *first, size_t attempt)
{
    size_t count = 1;
    for (const struct addrinfo *at = first->ai_next; at; at = at->ai_next)
        count++;
    for (attempt %= count; attempt && first->ai_next; attempt--)
        first = first->ai_next;
    return first->ai_addr;
}

static void on_lookup(uv_getaddrinfo_t *lookup, int fault, struct addrinfo *found)
{
    loka_connection_t *connection = lookup->data;
    if (!fault && !connection->destroyed)
        fault = uv_tcp_connect(&connection->connect, &connection->tcp,
                               pick(found, connection->options.attempt), on_connect);
    if (fault)
        lose(connection, uv_strerror(fault));
    uv_freeaddrinfo(found);
    release(connection);
}

loka_connection_t *loka_connection_new(const loka_connection_options_t *options)
{
    const loka_redis_address_t *address = options->address;
    loka_connection_t *connection = LOKA_NEW(loka_connection_t);
    connection->options = *options;
    connection->reader = redisReaderCreate();
    connection->handle.data = connection->lookup.data = connection;
    connection->users = 1;
    if (address->path) {
        uv_pipe_init(options->loop, &connection->pipe, false);
        uv_pipe_connect(&connection->connect, &connection->pipe, address->path, on_connect);
    } else {
        uv_tcp_init(options->loop, &connection->tcp);
        uv_tcp_nodelay(&connection->tcp, true);
        connection->users +=
            uv_getaddrinfo(options->loop, &connection->lookup, on_lookup, address->host,
                           address->port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }) == 0;
    }
    return connection;
}

static void on_closed(uv_handle_t *handle)
{
    release(handle->data);
}

void loka_connection_destroy(loka_connection_t **connection)
{
    if (!*connection)
        return;
    (*connection)->destroyed = true;
    uv_close(&(*connection)->handle, on_closed);
    *connection = NULL;
}

/* A write fails only on a broken connection, which the reading side reports. */
static void on_written(uv_write_t *request, int fault)
{
    (void)fault;
    write_t *write = (write_t *)request;
    loka_buffer_free(&write->bytes);
    free(write);
}

void loka_connection_send(loka_connection_t *connection, loka_buffer_t *commands)
{
    write_t *write = LOKA_NEW(write_t);
    write->bytes = *commands;
    *commands = (loka_buffer_t){ 0 };
    uv_buf_t bytes = { .base = (char *)write->bytes.data, .len = write->bytes.size };
    int fault = uv_write(&write->request, &connection->stream, &bytes, 1, on_written);
    if (fault)
        on_written(&write->request, fault);
}
