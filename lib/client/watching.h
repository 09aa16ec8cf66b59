/* A client's watches: from the nodes by a tap, or else through the bridge's `listen`. */
#ifndef LOKA_CLIENT_WATCHING_H
#define LOKA_CLIENT_WATCHING_H

#include "base/arena.h"
#include "base/memory.h"
#include "delivery/courier.h"
#include "delivery/tap.h"

#include <loka/watch.h>

typedef struct {
    loka_courier_t *courier;
    loka_tap_t *tap; /* NULL with a token. */
    LOKA_ARRAY(loka_watch_t *) watches;
    uint64_t last_serial;
    double now_s; /* The client sets it. */
    loka_arena_t frame_arena, value_arena;
} loka_watching_t;

/* `network` is NULL with a token. */
void loka_watching_open(loka_watching_t *watching, loka_courier_t *courier,
                        const loka_network_t *network, uint64_t seed);
/* After the courier. */
void loka_watching_close(loka_watching_t *watching);

void loka_watching_take_frame(loka_watching_t *watching, loka_slice_t frame);
/* Before the courier runs. Returns the steady time by which to run again. */
double loka_watching_run(loka_watching_t *watching);

/* Starts a watch, and polls `client` until it is certain. */
loka_watch_t *loka_watching_add(loka_watching_t *watching, loka_client_t *client,
                                const loka_watch_options_t *options, double timeout_s,
                                loka_error_t *error);

#endif
