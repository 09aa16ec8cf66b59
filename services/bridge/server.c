#include "server.h"

#include "base/log.h"
#include "bus/bus.h"
#include "http.h"

#include <unistd.h>

enum { READ_SIZE = 16 << 10, WRITE_SIZE_MAX = 1 << 30 };

struct server {
    server_options_t options;
    listener_t listener;
    origin_policy_t policy;
    struct lws_context *context;
    struct lws_vhost *host;
};

/* libwebsockets keeps one, zeroed, for each connection. */
typedef struct {
    loka_slice_t unsent;
    socket_t *socket;
} peer_t;

static int on_socket_event(server_t *server, struct lws *wsi, enum lws_callback_reasons reason,
                           peer_t *peer, loka_slice_t data)
{
    const loka_machine_t *machine = server->options.machine;
    machine->set_time(machine->context, loka_clock_now());
    if (reason == LWS_CALLBACK_ESTABLISHED)
        peer->socket = socket_new(server->options.sockets, wsi);
    else if (!peer->socket)
        return 0;
    else if (reason == LWS_CALLBACK_RECEIVE)
        return socket_receive(peer->socket, data) ? 0 : -1;
    else if (reason == LWS_CALLBACK_SERVER_WRITEABLE)
        socket_resume(peer->socket);
    else
        socket_destroy(&peer->socket);
    return 0;
}

static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                    size_t size)
{
    server_t *server = lws_context_user(lws_get_context(wsi));
    peer_t *peer = user;
    switch (reason) {
    case LWS_CALLBACK_HTTP:
        return http_answer(wsi, &server->policy, in, &peer->unsent);
    case LWS_CALLBACK_HTTP_WRITEABLE:
        return peer ? http_continue(wsi, &peer->unsent) : 0;
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
        return http_confirm_upgrade(wsi, &server->policy, in);
    case LWS_CALLBACK_ESTABLISHED:
    case LWS_CALLBACK_RECEIVE:
    case LWS_CALLBACK_SERVER_WRITEABLE:
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_WS_SERVER_DROP_PROTOCOL:
        return peer ? on_socket_event(server, wsi, reason, peer, (loka_slice_t){ in, size }) : 0;
    case LWS_CALLBACK_RAW_ADOPT: /* After CONNECT, which would otherwise stay open for ever. */
        return -1;
    default:
        return 0;
    }
}

static void on_connection(void *context, int descriptor)
{
    server_t *server = context;
    lws_adopt_socket_vhost(server->host, descriptor);
    /* Its timers are set only after some event, and this connection may never bring one. */
    lws_cancel_service(server->context);
}

/* Strangers can cause these lines at will. */
static void on_log(int level, const char *line)
{
    (void)level;
    loka_log_line(LOKA_LOG_DEBUG, "libwebsockets: %.*s", (int)strcspn(line, "\n"), line);
}

server_t *server_new(const server_options_t *options)
{
    server_t *server = LOKA_NEW(server_t);
    server->options = *options;
    server->listener = (listener_t){ server, on_connection };
    return server;
}

loka_status_t server_open(server_t *server, loka_error_t *error)
{
    static const struct lws_protocols protocols[] = {
        { "loka", on_event, sizeof(peer_t), READ_SIZE, .tx_packet_size = WRITE_SIZE_MAX },
        { NULL },
    };
    static const lws_retry_bo_t idle_policy = { .secs_since_valid_ping = 10,
                                                .secs_since_valid_hangup = 40 };
    server_options_t *options = &server->options;
    if (!origin_list_is_sound(options->origins))
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "--origin takes origins such as https://example.org, with no path "
                              "and between commas, not '%s'",
                              options->origins);
    if (listener_open(&server->listener, options->loop, options->address, options->port, error))
        return error->status;
    server->policy = (origin_policy_t){ server->listener.is_loopback, options->origins };

    lws_set_log_level(LLL_ERR | LLL_WARN, on_log);
    struct lws_context_creation_info info = {
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = protocols,
        .options = LWS_SERVER_OPTION_LIBUV | LWS_SERVER_OPTION_EXPLICIT_VHOSTS,
        .foreign_loops = (void **)&options->loop,
        .pcontext = &server->context,
        .pt_serv_buf_size = READ_SIZE,
        .retry_and_idle_policy = &idle_policy,
        .user = server,
        .gid = -1,
        .uid = -1,
    };
    server->context = lws_create_context(&info);
    server->host = server->context ? lws_create_vhost(server->context, &info) : NULL;
    if (!server->host)
        return loka_error_set(error, LOKA_FAILED,
                              "libwebsockets cannot start; it needs its libuv plug-in, which on "
                              "Debian is libwebsockets-evlib-uv");
    return LOKA_OK;
}

const listener_t *server_listener(const server_t *server)
{
    return &server->listener;
}

void server_stop_listening(server_t *server)
{
    listener_close(&server->listener);
}

void server_close(server_t *server)
{
    listener_close(&server->listener);
    lws_context_destroy(server->context);
}

void server_destroy(server_t **server)
{
    if (!*server)
        return;
    /* On a loop that is not its own, only this second call frees it. */
    lws_context_destroy((*server)->context);
    free(*server);
    *server = NULL;
}
