#include "listener.h"

#include "base/log.h"
#include "base/memory.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    DESCRIPTORS_WANTED = 32768,
    DESCRIPTORS_RESERVED = 256, /* For links to the cluster, however many clients come. */
    /* What the kernel queues cannot be conflated, so it gets little. */
    UNSENT_MAX = 32 << 10,
};

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void on_pending(uv_stream_t *stream, int status)
{
    listener_t *listener = stream->data;
    if (status < 0)
        return;
    uv_tcp_t *accepted = LOKA_NEW(uv_tcp_t);
    uv_tcp_init(stream->loop, accepted);
    int descriptor = -1;
    if (uv_accept(stream, (uv_stream_t *)accepted) == 0 &&
        uv_fileno((uv_handle_t *)accepted, &descriptor) == 0)
        descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    uv_close((uv_handle_t *)accepted, free_handle);
    if (descriptor < 0)
        return;

    /* A new descriptor is the lowest that is free, so it also counts those in use. */
    if (descriptor >= listener->descriptors_max - DESCRIPTORS_RESERVED) {
        loka_log_line(LOKA_LOG_DEBUG, "refused a connection: %d are open", descriptor);
        close(descriptor);
        return;
    }
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    setsockopt(descriptor, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ UNSENT_MAX }, sizeof(int));
    listener->on_connection(listener->context, descriptor);
}

/* libwebsockets sizes its tables by this, so a vast limit is lowered too. */
static int set_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max < DESCRIPTORS_WANTED ? limit.rlim_max : DESCRIPTORS_WANTED;
    setrlimit(RLIMIT_NOFILE, &limit);
    return (int)limit.rlim_cur;
}

typedef union {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
} address_t;

static void describe(listener_t *listener)
{
    address_t bound;
    uv_tcp_getsockname(&listener->handle, &bound.any, &(int){ sizeof bound });
    if (bound.any.sa_family == AF_INET) {
        uint32_t host = ntohl(bound.four.sin_addr.s_addr);
        listener->port = ntohs(bound.four.sin_port);
        listener->is_loopback = host >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
        listener->is_everywhere = host == INADDR_ANY;
    } else {
        listener->port = ntohs(bound.six.sin6_port);
        listener->is_loopback = IN6_IS_ADDR_LOOPBACK(&bound.six.sin6_addr);
        listener->is_everywhere = IN6_IS_ADDR_UNSPECIFIED(&bound.six.sin6_addr);
    }
}

loka_status_t listener_open(listener_t *listener, uv_loop_t *loop, const char *address, int port,
                            loka_error_t *error)
{
    listener->descriptors_max = set_descriptor_limit();
    uv_tcp_init(loop, &listener->handle);
    listener->handle.data = listener;

    address_t wanted;
    if (uv_ip4_addr(address, port, &wanted.four) && uv_ip6_addr(address, port, &wanted.six))
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "--bind takes an IP address, such as 127.0.0.1 or 0.0.0.0, not '%s'",
                              address);
    int fault = uv_tcp_bind(&listener->handle, &wanted.any, 0);
    if (!fault)
        fault = uv_listen((uv_stream_t *)&listener->handle, SOMAXCONN, on_pending);
    if (fault == UV_EADDRINUSE)
        return loka_error_set(error, LOKA_UNAVAILABLE,
                              "port %d is in use; choose another with --port, or 0 for any", port);
    if (fault)
        return loka_error_set(error, LOKA_UNAVAILABLE, "cannot listen on %s port %d: %s", address,
                              port, uv_strerror(fault));
    describe(listener);
    return LOKA_OK;
}

void listener_close(listener_t *listener)
{
    if (listener->handle.loop && !uv_is_closing((uv_handle_t *)&listener->handle))
        uv_close((uv_handle_t *)&listener->handle, NULL);
}
