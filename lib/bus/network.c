/* ZeroMQ's heartbeats are never turned on: with a full queue they abort the process. Links ping by
 * themselves, and dial again after silence, which also cures a socket that has stopped trying. */
#include "bus/internal.h"

#include "base/log.h"
#include "base/memory.h"

#include <endian.h>
#include <errno.h>
#include <limits.h>

enum {
    RECONNECT_FIRST_MS = 10,
    RECONNECT_MOST_MS = 100,
    CONNECT_TIMEOUT_MS = 1500, /* Sooner than TCP's own back-off finds that a cable is back. */
    FAREWELL_MS = 100,
    BACKLOG = 1024,
    FRAMES_QUEUED_MAX = 4096, /* For each subscriber, which sees a gap past that. */
    SUBSCRIPTION_MAX = 4096,
};

static void on_request(loka_socket_t *socket, zmq_msg_t *parts, size_t count)
{
    loka_bus_t *bus = socket->owner;
    uint64_t id;
    if (count != 2 || zmq_msg_size(&parts[0]) != sizeof id || !bus->machine.on_request)
        return;
    memcpy(&id, zmq_msg_data(&parts[0]), sizeof id);
    bus->inputs++;
    bus->request = &parts[1];
    bus->machine.on_request(bus->machine.context, be64toh(id), loka_part_slice(&parts[1]));
    bus->request = NULL;
}

static void on_answer(loka_socket_t *socket, zmq_msg_t *parts, size_t count)
{
    loka_bus_t *bus = socket->owner;
    if (count != 1 || !bus->machine.on_answer)
        return;
    bus->inputs++;
    bus->machine.on_answer(bus->machine.context, socket->link, loka_part_slice(&parts[0]));
}

static void on_frame(loka_socket_t *socket, zmq_msg_t *parts, size_t count)
{
    loka_bus_t *bus = socket->owner;
    if (count != 2 || !bus->machine.on_frame)
        return;
    bus->inputs++;
    bus->machine.on_frame(bus->machine.context, loka_part_slice(&parts[1]));
}

static void on_tap_frame(loka_socket_t *socket, zmq_msg_t *parts, size_t count)
{
    loka_bus_t *bus = socket->owner;
    if (count != 2 || !bus->machine.on_tap_frame)
        return;
    bus->inputs++;
    bus->machine.on_tap_frame(bus->machine.context, loka_part_slice(&parts[1]));
}

static void on_subscription(loka_socket_t *socket, zmq_msg_t *parts, size_t count)
{
    loka_bus_t *bus = socket->owner;
    const uint8_t *bytes = zmq_msg_data(&parts[0]);
    size_t size = zmq_msg_size(&parts[0]);
    if (count != 1 || !size || bytes[0] > 1 || !bus->machine.on_subscription)
        return;
    bus->inputs++;
    bus->machine.on_subscription(bus->machine.context, (loka_slice_t){ bytes + 1, size - 1 },
                                 bytes[0]);
}

static loka_socket_t *open_caller(loka_bus_t *bus, int type, loka_on_message_t *on_message,
                                  const char *endpoint)
{
    loka_socket_t *socket = loka_socket_open(&bus->sockets, type, on_message, bus);
    if (!socket) {
        loka_log_line(LOKA_LOG_ERROR, "no socket for %s: %s", endpoint, zmq_strerror(errno));
        return NULL;
    }
    socket->endpoint = loka_heap_text(endpoint);
    loka_socket_set(socket, ZMQ_RECONNECT_IVL, RECONNECT_FIRST_MS);
    loka_socket_set(socket, ZMQ_RECONNECT_IVL_MAX, RECONNECT_MOST_MS);
    loka_socket_set(socket, ZMQ_CONNECT_TIMEOUT, CONNECT_TIMEOUT_MS);
    loka_socket_limit(socket, LOKA_FRAME_MAX);
    return socket;
}

/* A socket that cannot connect stays, as one whose peer never answers. */
static void connect_caller(loka_bus_t *bus, loka_socket_t *socket)
{
    loka_error_t error;
    if (loka_gate_connect(&bus->gate, socket, socket->endpoint, &error) != LOKA_OK)
        loka_log_line(LOKA_LOG_WARNING, "%s", error.message);
}

static void hang_up(void *context, uint64_t link)
{
    loka_bus_t *bus = context;
    loka_socket_close(loka_map_remove(&bus->dialled, link), 0);
}

/* It queues until it is connected, so the first batch leaves at the earliest moment. A batch that
 * arrives late carries its session and number, and so does no harm. */
static void dial(void *context, uint64_t link, const char *endpoint)
{
    loka_bus_t *bus = context;
    hang_up(bus, link);
    loka_socket_t *socket = open_caller(bus, ZMQ_DEALER, on_answer, endpoint);
    if (!socket)
        return;
    uint64_t id = htobe64(link);
    socket->link = link;
    loka_socket_set_bytes(socket, ZMQ_ROUTING_ID, (loka_slice_t){ &id, sizeof id });
    loka_map_put(&bus->dialled, link, socket);
    connect_caller(bus, socket);
}

static void send_batch(void *context, uint64_t link, loka_slice_t batch)
{
    loka_bus_t *bus = context;
    loka_socket_t *socket = loka_map_get(&bus->dialled, link);
    if (socket)
        loka_socket_send(socket, &batch, 1);
}

static void answer(void *context, uint64_t link, loka_slice_t batch)
{
    loka_bus_t *bus = context;
    uint64_t id = htobe64(link);
    if (bus->calls)
        loka_socket_send(bus->calls, (loka_slice_t[]){ { &id, sizeof id }, batch }, 2);
}

static void publish(void *context, const char *topic, loka_slice_t frame)
{
    loka_bus_t *bus = context;
    if (bus->streams)
        loka_socket_send(bus->streams, (loka_slice_t[]){ loka_slice_of(topic), frame }, 2);
}

/* A socket for each publisher, so that one can be replaced without disturbing the others. */
static void follow_with(void *context, const char *endpoint, bool wanted)
{
    loka_subscriber_t *subscriber = context;
    loka_socket_close(loka_names_remove(&subscriber->followed, endpoint), 0);
    loka_socket_t *socket =
        wanted ? open_caller(subscriber->bus, ZMQ_SUB, subscriber->on_frame, endpoint) : NULL;
    if (!socket)
        return;
    loka_socket_set(socket, ZMQ_SNDHWM, 0); /* Subscriptions count against it. */
    const char *topic;
    LOKA_NAMES_EACH (topic, &subscriber->topics)
        loka_socket_set_bytes(socket, ZMQ_SUBSCRIBE, loka_slice_of(topic));
    loka_names_put(&subscriber->followed, socket->endpoint, socket);
    connect_caller(subscriber->bus, socket);
}

static void subscribe_with(void *context, const char *topic, bool wanted)
{
    loka_subscriber_t *subscriber = context;
    if (wanted == (loka_names_get(&subscriber->topics, topic) != NULL))
        return;
    loka_socket_t *socket;
    LOKA_NAMES_EACH (socket, &subscriber->followed)
        loka_socket_set_bytes(socket, wanted ? ZMQ_SUBSCRIBE : ZMQ_UNSUBSCRIBE,
                              loka_slice_of(topic));
    if (wanted) {
        char *copy = loka_heap_text(topic);
        loka_names_put(&subscriber->topics, copy, copy);
    } else {
        free(loka_names_remove(&subscriber->topics, topic));
    }
}

static void follow(void *context, const char *endpoint, bool wanted)
{
    follow_with(&((loka_bus_t *)context)->mirrors, endpoint, wanted);
}

static void subscribe(void *context, const char *topic, bool wanted)
{
    subscribe_with(&((loka_bus_t *)context)->mirrors, topic, wanted);
}

static void close_subscriber(loka_subscriber_t *subscriber)
{
    loka_socket_t *socket;
    LOKA_NAMES_EACH (socket, &subscriber->followed)
        loka_socket_close(socket, 0);
    char *topic;
    LOKA_NAMES_EACH (topic, &subscriber->topics)
        free(topic);
    loka_names_free(&subscriber->topics);
    loka_names_free(&subscriber->followed);
}

static const char *serve(loka_bus_t *bus, loka_socket_t *socket, const char *endpoint,
                         loka_error_t *error)
{
    if (!socket) {
        loka_error_set(error, LOKA_FAILED, "no socket for %s: %s", endpoint, zmq_strerror(errno));
        return NULL;
    }
    loka_socket_set(socket, ZMQ_BACKLOG, BACKLOG);
    loka_socket_set(socket, ZMQ_TCP_KEEPALIVE, true);
    if (loka_gate_bind(&bus->gate, socket, endpoint, error) != LOKA_OK)
        return NULL;
    char bound[PATH_MAX] = "";
    zmq_getsockopt(socket->handle, ZMQ_LAST_ENDPOINT, bound, &(size_t){ sizeof bound });
    return loka_arena_copy(&bus->endpoints, bound, strlen(bound));
}

const char *loka_bus_serve_calls(loka_bus_t *bus, const char *endpoint, loka_error_t *error)
{
    if (!bus->calls &&
        (bus->calls = loka_socket_open(&bus->sockets, ZMQ_ROUTER, on_request, bus))) {
        size_t frame_max = bus->gate.options.frame_max;
        loka_socket_limit(bus->calls, frame_max ? frame_max : LOKA_FRAME_MAX);
        loka_socket_set(bus->calls, ZMQ_ROUTER_MANDATORY, true); /* Spares a copy for nobody. */
        loka_socket_set(bus->calls, ZMQ_ROUTER_HANDOVER, true);  /* A link may be dialled again. */
    }
    return serve(bus, bus->calls, endpoint, error);
}

const char *loka_bus_serve_streams(loka_bus_t *bus, const char *endpoint, loka_error_t *error)
{
    if (!bus->streams &&
        (bus->streams = loka_socket_open(&bus->sockets, ZMQ_XPUB, on_subscription, bus))) {
        loka_socket_limit(bus->streams, SUBSCRIPTION_MAX);
        loka_socket_set(bus->streams, ZMQ_SNDHWM, FRAMES_QUEUED_MAX);
        loka_socket_set(bus->streams, ZMQ_XPUB_VERBOSE, true);
    }
    return serve(bus, bus->streams, endpoint, error);
}

const char *loka_bus_caller_key(const loka_bus_t *bus)
{
    return bus->request ? loka_gate_key_of(bus->request) : NULL;
}

const loka_network_t *loka_bus_network(const loka_bus_t *bus)
{
    return &bus->network;
}

const loka_network_t *loka_bus_tap_network(const loka_bus_t *bus)
{
    return &bus->tap_network;
}

void loka_bus_open_network(loka_bus_t *bus)
{
    bus->mirrors = (loka_subscriber_t){ bus, on_frame };
    bus->tap = (loka_subscriber_t){ bus, on_tap_frame };
    bus->tap_network =
        (loka_network_t){ &bus->tap, .follow = follow_with, .subscribe = subscribe_with };
    bus->network = (loka_network_t){ .context = bus,
                                     .dial = dial,
                                     .hang_up = hang_up,
                                     .send = send_batch,
                                     .answer = answer,
                                     .publish = publish,
                                     .follow = follow,
                                     .subscribe = subscribe };
}

void loka_bus_close_network(loka_bus_t *bus)
{
    loka_socket_t *socket;
    LOKA_MAP_EACH (socket, &bus->dialled)
        loka_socket_close(socket, FAREWELL_MS);
    close_subscriber(&bus->mirrors);
    close_subscriber(&bus->tap);
    loka_socket_close(bus->calls, FAREWELL_MS);
    loka_socket_close(bus->streams, FAREWELL_MS);
    loka_socket_close(bus->gate.handler, 0);

    loka_map_free(&bus->dialled);
    loka_arena_free(&bus->endpoints);
}
