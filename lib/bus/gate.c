#include "bus/gate.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/status.h"

#include <errno.h>

/* ZMQ_ZAP_ENFORCE_DOMAIN, which only the draft API names: with no handler, refuse everyone. */
enum { ENFORCE_DOMAIN = 93 };
enum { KEY_BYTES = 32 };
/* The parts of a ZAP request. */
enum { ZAP_VERSION, ZAP_REQUEST, ZAP_DOMAIN, ZAP_ADDRESS, ZAP_MECHANISM = 5, ZAP_KEY, ZAP_PARTS };

static const char calls_domain[] = "calls", streams_domain[] = "streams";

/* Streams carry every environment, so only the cluster's own key opens them. */
static bool admits(const loka_gate_t *gate, loka_slice_t domain, const char *key)
{
    const loka_bus_options_t *options = &gate->options;
    return !strcmp(key, options->keys.public_key) ||
           (loka_slice_equal(domain, loka_slice_of(calls_domain)) && options->admits &&
            options->admits(options->context, key));
}

static void on_zap_request(loka_socket_t *handler, zmq_msg_t *parts, size_t count)
{
    if (count <= ZAP_MECHANISM)
        return;
    char key[LOKA_KEY_TEXT_SIZE] = "";
    /* Only an ipc:// listener has no mechanism. It asks because a domain cannot be unset. */
    bool admitted = loka_slice_equal(loka_part_slice(&parts[ZAP_MECHANISM]), loka_slice_of("NULL"));
    if (count == ZAP_PARTS && zmq_msg_size(&parts[ZAP_KEY]) == KEY_BYTES) {
        zmq_z85_encode(key, zmq_msg_data(&parts[ZAP_KEY]), KEY_BYTES);
        admitted = admits(handler->owner, loka_part_slice(&parts[ZAP_DOMAIN]), key);
    }
    if (!admitted) {
        loka_slice_t address = loka_part_slice(&parts[ZAP_ADDRESS]);
        loka_log_line(LOKA_LOG_DEBUG, "refused the key %s from %.*s", key, (int)address.size,
                      (const char *)address.data);
    }
    const loka_slice_t reply[] = {
        loka_part_slice(&parts[ZAP_VERSION]),
        loka_part_slice(&parts[ZAP_REQUEST]),
        loka_slice_of(admitted ? "200" : "400"),
        loka_slice_of(""),  /* No explanation, */
        loka_slice_of(key), /* the key as the user's id, */
        loka_slice_of(""),  /* and no metadata. */
    };
    loka_socket_send(handler, reply, LOKA_COUNT(reply));
}

const char *loka_gate_key_of(const zmq_msg_t *part)
{
    /* A peer can send a property of this name too, but the handler's wins. */
    const char *key = zmq_msg_gets(part, "User-Id");
    return key && *key ? key : NULL;
}

static loka_status_t start_handler(loka_gate_t *gate, loka_sockets_t *sockets, loka_error_t *error)
{
    if (gate->handler)
        return LOKA_OK;
    gate->handler = loka_socket_open(sockets, ZMQ_REP, on_zap_request, gate);
    if (!gate->handler || zmq_bind(gate->handler->handle, "inproc://zeromq.zap.01") != 0)
        return loka_error_set(error, LOKA_FAILED, "cannot check keys: %s", zmq_strerror(errno));
    return LOKA_OK;
}

static bool is_tcp(const char *endpoint)
{
    return !strncmp(endpoint, "tcp://", 6);
}

static loka_status_t check_transport(const char *endpoint, loka_error_t *error)
{
    if (is_tcp(endpoint) || !strncmp(endpoint, "ipc://", 6))
        return LOKA_OK;
    return loka_error_set(error, LOKA_BAD_ARGUMENT,
                          "the endpoint '%s' is neither tcp://HOST:PORT nor ipc://PATH", endpoint);
}

static loka_status_t set_key(loka_socket_t *socket, int option, const char *key,
                             const char *endpoint, loka_error_t *error)
{
    if (strnlen(key, LOKA_KEY_TEXT_SIZE) == LOKA_KEY_TEXT_SIZE - 1 &&
        loka_socket_set_bytes(socket, option, (loka_slice_t){ key, LOKA_KEY_TEXT_SIZE }))
        return LOKA_OK;
    return loka_error_set(error, LOKA_BAD_ARGUMENT,
                          "%s needs CURVE keys, and the cluster file has none", endpoint);
}

loka_status_t loka_gate_bind(loka_gate_t *gate, loka_socket_t *socket, const char *endpoint,
                             loka_error_t *error)
{
    LOKA_TRY(check_transport(endpoint, error));
    bool tcp = is_tcp(endpoint);
    if (tcp) {
        LOKA_TRY(start_handler(gate, socket->sockets, error));
        LOKA_TRY(
            set_key(socket, ZMQ_CURVE_SECRETKEY, gate->options.keys.secret_key, endpoint, error));
        int type = 0;
        zmq_getsockopt(socket->handle, ZMQ_TYPE, &type, &(size_t){ sizeof type });
        loka_socket_set_bytes(socket, ZMQ_ZAP_DOMAIN,
                              loka_slice_of(type == ZMQ_ROUTER ? calls_domain : streams_domain));
        loka_socket_set(socket, ENFORCE_DOMAIN, true);
    }
    /* Each listener keeps the options that it was bound with, so one socket can have both kinds. */
    loka_socket_set(socket, ZMQ_CURVE_SERVER, tcp);
    if (zmq_bind(socket->handle, endpoint) != 0)
        return loka_error_set(error, LOKA_FAILED, "cannot listen on %s: %s", endpoint,
                              zmq_strerror(errno));
    return LOKA_OK;
}

loka_status_t loka_gate_connect(const loka_gate_t *gate, loka_socket_t *socket,
                                const char *endpoint, loka_error_t *error)
{
    const loka_keys_t *keys = &gate->options.keys;
    LOKA_TRY(check_transport(endpoint, error));
    if (is_tcp(endpoint)) {
        LOKA_TRY(set_key(socket, ZMQ_CURVE_SERVERKEY, keys->server_key, endpoint, error));
        LOKA_TRY(set_key(socket, ZMQ_CURVE_PUBLICKEY, keys->public_key, endpoint, error));
        LOKA_TRY(set_key(socket, ZMQ_CURVE_SECRETKEY, keys->secret_key, endpoint, error));
    }
    if (zmq_connect(socket->handle, endpoint) != 0)
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "cannot connect to %s: %s", endpoint,
                              zmq_strerror(errno));
    return LOKA_OK;
}
