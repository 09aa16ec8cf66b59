/* Where logic meets I/O. lib/bus implements the network on ZeroMQ, and the simulator on queues.
 *
 * Nothing here blocks, and no function calls back into the other side before it returns. The
 * network may lose any message, but does not damage one. */
#ifndef LOKA_DELIVERY_PORT_H
#define LOKA_DELIVERY_PORT_H

#include "base/buffer.h"
#include "base/time.h"

enum { LOKA_FRAME_MAX = 256 << 20 }; /* Bytes in one message between holders of a cluster key. */

typedef struct {
    void *context;

    /* As a caller. `link` is random, and is the 8-byte routing id, most significant byte first and
     * never zero. Dialling a link again replaces its socket. */
    void (*dial)(void *context, uint64_t link, const char *endpoint);
    void (*hang_up)(void *context, uint64_t link);
    void (*send)(void *context, uint64_t link, loka_slice_t batch);

    /* To a caller that dialled this process. */
    void (*answer)(void *context, uint64_t link, loka_slice_t batch);

    /* Streams. Following an endpoint again replaces its connection. */
    void (*publish)(void *context, const char *topic, loka_slice_t frame);
    void (*follow)(void *context, const char *endpoint, bool wanted);
    void (*subscribe)(void *context, const char *topic, bool wanted);
} loka_network_t;

/* A state machine, as its shell drives it. Any function may be NULL. */
typedef struct {
    void *context;

    /* Before each group of inputs. */
    void (*set_time)(void *context, loka_time_t now);

    void (*on_request)(void *context, uint64_t link, loka_slice_t batch); /* From a caller. */
    void (*on_answer)(void *context, uint64_t link, loka_slice_t batch);  /* On a dialled link. */
    void (*on_frame)(void *context, loka_slice_t frame);
    /* True for every new subscriber; false when the topic's last one has gone. */
    void (*on_subscription)(void *context, loka_slice_t topic, bool wanted);

    /* After each group of inputs: does what is due and sends what is ready. Returns the steady time
     * by which it must run again, which is not after now when work remains. */
    double (*run)(void *context);

    void (*on_tap_frame)(void *context, loka_slice_t frame); /* See delivery/tap.h. */
} loka_machine_t;

/* Redis. Each request runs one of the functions in lib/store, and gets one reply, in order. */
typedef struct {
    void *context;
    void (*call)(void *context, const char *function, const loka_slice_t *arguments, size_t count);
} loka_store_t;

/* `fault` is NULL, or says why there is no reply; the function may have run all the same. */
typedef void loka_on_stored_t(void *context, loka_slice_t reply, const char *fault);

#endif
