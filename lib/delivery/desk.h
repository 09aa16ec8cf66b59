/* The answering end of links: takes each caller's batches once and in order, and sends replies
 * until they are acknowledged. One thread. */
#ifndef LOKA_DELIVERY_DESK_H
#define LOKA_DELIVERY_DESK_H

#include "delivery/port.h"
#include "value/message.h"

typedef struct loka_desk loka_desk_t;

typedef struct {
    const loka_network_t *network;
    uint64_t seed;
    void *context;
    void (*on_call)(void *context, const loka_request_t *request);
    void (*on_forgotten)(void *context, uint64_t link); /* Silent for too long, or hung up. */
    /* May be NULL. Calls to entities from a node that has died are refused, since they could run
     * after those that their senders have made from their new homes. */
    bool (*has_died)(void *context, uint32_t node);
} loka_desk_options_t;

loka_desk_t *loka_desk_new(const loka_desk_options_t *options);
void loka_desk_destroy(loka_desk_t **desk);

void loka_desk_set_time(loka_desk_t *desk, double now_s);
void loka_desk_receive(loka_desk_t *desk, uint64_t link, loka_slice_t batch);
/* Sends what is ready; returns when to run again. */
double loka_desk_run(loka_desk_t *desk);

/* These do nothing for a link that has been forgotten. `value` is packed. */
void loka_desk_reply(loka_desk_t *desk, loka_origin_t origin, loka_status_t status,
                     loka_slice_t value);
void loka_desk_reply_value(loka_desk_t *desk, loka_origin_t origin, loka_value_t value);
LOKA_PRINTF(4)
void loka_desk_reply_error(loka_desk_t *desk, loka_origin_t origin, loka_status_t status,
                           const char *format, ...);
void loka_desk_push_frame(loka_desk_t *desk, uint64_t link, loka_slice_t frame);
/* Bytes sent to it and not acknowledged. */
size_t loka_desk_backlog(const loka_desk_t *desk, uint64_t link);
/* While paused, its batches are left unacknowledged, so the caller slows and sends them again. */
void loka_desk_pause(loka_desk_t *desk, uint64_t link, bool paused);
void loka_desk_forget(loka_desk_t *desk, uint64_t link);

/* Takes no more calls, and tells every caller that those with no reply did not run. */
void loka_desk_close(loka_desk_t *desk);
/* Everything sent has been acknowledged. */
bool loka_desk_is_settled(const loka_desk_t *desk);

#endif
