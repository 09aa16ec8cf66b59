/* One end of a link: numbers its batches, acknowledges the other end's, and sends again what is
 * not acknowledged. ZeroMQ alone loses what is in its buffers when it reconnects. */
#ifndef LOKA_DELIVERY_LINK_H
#define LOKA_DELIVERY_LINK_H

#include "delivery/batch.h"

/* A large batch is given time to cross a slow network before anyone gives up on it. */
#define LOKA_SLOWEST_BYTES_PER_S 2e6

typedef struct loka_link_batch loka_link_batch_t;

typedef struct {
    uint64_t id, session;
    void (*send)(void *context, uint64_t link, loka_slice_t batch);
    void *context;
    loka_batch_writer_t *writer;
    uint32_t node; /* The epoch of the end that dials, if that is a node. */

    uint64_t sent, acknowledged; /* Our batches. */
    loka_link_batch_t *oldest, *newest, *first_untransmitted;
    size_t backlog_bytes;
    double resend_at_s, resend_after_s;
    bool is_recovering;

    uint64_t received, confirmed; /* Theirs, and how many of them they know that we have. */
    double confirm_at_s;          /* 0 while nothing is owed. */
    loka_buffer_t scratch;
} loka_link_t;

void loka_link_open(loka_link_t *link, uint64_t id,
                    void (*send)(void *context, uint64_t link, loka_slice_t batch), void *context);
void loka_link_close(loka_link_t *link);

/* Sends what has been written as the next batch. With a signal, also when nothing has. */
void loka_link_flush(loka_link_t *link, Loka__V1__Signal signal, double now_s);
/* Sends an unnumbered batch, which also acknowledges. */
void loka_link_signal(loka_link_t *link, Loka__V1__Signal signal);

/* Takes its acknowledgement. True when it is the next in order and `wanted`, so is to be read. */
bool loka_link_receive(loka_link_t *link, const Loka__V1__Batch *batch, bool wanted, double now_s);

/* Flushes, acknowledges and resends as is due; returns when to run again, perhaps never. */
double loka_link_run(loka_link_t *link, double now_s);

#endif
