/* The network of delivery/port.h, on plain libzmq and a libuv loop. One thread. */
#ifndef LOKA_BUS_BUS_H
#define LOKA_BUS_BUS_H

#include "bus/cluster_file.h"
#include "delivery/port.h"

#include <uv.h>

typedef struct loka_bus loka_bus_t;

typedef struct {
    uv_loop_t *loop;
    loka_keys_t keys;
    size_t frame_max; /* For what callers send here; LOKA_FRAME_MAX by default. */
    /* Whether a tcp:// peer may make calls, besides holders of this process's own pair. */
    bool (*admits)(void *context, const char *public_key);
    void *context;
} loka_bus_options_t;

loka_bus_t *loka_bus_new(const loka_bus_options_t *options, loka_error_t *error);
/* Gives last messages a moment to leave. The loop must run once more to close the handles. */
void loka_bus_destroy(loka_bus_t **bus);

const loka_network_t *loka_bus_network(const loka_bus_t *bus);
/* Only follows and subscribes, on sockets of its own, whose frames go to `on_tap_frame`. */
const loka_network_t *loka_bus_tap_network(const loka_bus_t *bus);

/* Binds the socket for calls, or for streams. A port of `*` picks a free one. Returns the endpoint
 * as bound, which the bus owns; NULL on failure. Each may be called again for another endpoint. */
const char *loka_bus_serve_calls(loka_bus_t *bus, const char *endpoint, loka_error_t *error);
const char *loka_bus_serve_streams(loka_bus_t *bus, const char *endpoint, loka_error_t *error);
/* During `on_request`: the caller's public key, or NULL on ipc://. */
const char *loka_bus_caller_key(const loka_bus_t *bus);

/* From now on, before each of the loop's sleeps, the bus hands `machine` what has arrived and calls
 * its `run`. So whatever other callbacks on the loop ask of the machine is sent before it sleeps;
 * those call its `set_time` first. */
void loka_bus_drive(loka_bus_t *bus, const loka_machine_t *machine);

/* For a loop that belongs to the bus alone, as in libloka: runs the machine, waits until some input
 * has been handed over, the machine is due or `timeout_s` has passed, and runs it again. Call
 * loka_bus_drive first, and never this from one of the machine's functions. */
void loka_bus_poll(loka_bus_t *bus, double timeout_s);

loka_time_t loka_clock_now(void);

#endif
