#include "delivery/link.h"

#include "base/memory.h"
#include "protobuf.h"

#include <math.h>

/* Well under ZeroMQ's high-water mark, so that a burst is not dropped there. */
enum { WINDOW_BATCHES = 256, CONFIRM_EVERY = 32 };

/* Long enough that an acknowledgement mostly rides on a batch that goes anyway. */
static const double confirm_after_s = 0.02;
static const double first_resend_s = 0.2, last_resend_s = 1;

struct loka_link_batch {
    loka_link_batch_t *newer;
    uint64_t sequence;
    size_t size;
    uint8_t bytes[];
};

void loka_link_open(loka_link_t *link, uint64_t id,
                    void (*send)(void *context, uint64_t link, loka_slice_t batch), void *context)
{
    *link =
        (loka_link_t){ id, .send = send, .context = context, .writer = loka_batch_writer_new() };
}

static void drop_oldest(loka_link_t *link)
{
    loka_link_batch_t *batch = link->oldest;
    link->oldest = batch->newer;
    if (link->first_untransmitted == batch)
        link->first_untransmitted = batch->newer;
    link->backlog_bytes -= batch->size;
    free(batch);
}

void loka_link_close(loka_link_t *link)
{
    while (link->oldest)
        drop_oldest(link);
    loka_batch_writer_destroy(&link->writer);
    loka_buffer_free(&link->scratch);
    *link = (loka_link_t){ 0 };
}

static void transmit(loka_link_t *link, const loka_link_batch_t *batch)
{
    link->send(link->context, link->id, (loka_slice_t){ batch->bytes, batch->size });
}

static void fill_window(loka_link_t *link)
{
    loka_link_batch_t **next = &link->first_untransmitted;
    for (; *next && (*next)->sequence <= link->acknowledged + WINDOW_BATCHES;
         *next = (*next)->newer)
        transmit(link, *next);
}

static void await_oldest(loka_link_t *link, double after_s, double now_s)
{
    link->resend_after_s = after_s;
    link->resend_at_s = now_s + after_s + (double)link->oldest->size / LOKA_SLOWEST_BYTES_PER_S;
}

static Loka__V1__Batch header(loka_link_t *link, Loka__V1__Signal signal)
{
    Loka__V1__Batch batch = LOKA__V1__BATCH__INIT;
    batch.signal = signal;
    batch.session = link->session;
    batch.acknowledged = link->received;
    link->scratch.size = 0;
    return batch;
}

static void mark_confirmed(loka_link_t *link)
{
    link->confirmed = link->received;
    link->confirm_at_s = 0;
}

void loka_link_flush(loka_link_t *link, Loka__V1__Signal signal, double now_s)
{
    if (!signal && loka_batch_is_empty(link->writer))
        return;
    Loka__V1__Batch fields = header(link, signal);
    fields.sequence = ++link->sent;
    loka_batch_finish(link->writer, &fields, &link->scratch);

    loka_link_batch_t *batch = loka_heap_resize(NULL, sizeof *batch + link->scratch.size);
    *batch = (loka_link_batch_t){ .sequence = link->sent, .size = link->scratch.size };
    memcpy(batch->bytes, link->scratch.data, batch->size);
    if (batch->size > 1 << 20)
        loka_buffer_free(&link->scratch);

    *(link->oldest ? &link->newest->newer : &link->oldest) = batch;
    link->newest = batch;
    link->backlog_bytes += batch->size;
    if (link->oldest == batch)
        await_oldest(link, first_resend_s, now_s);
    if (!link->first_untransmitted)
        link->first_untransmitted = batch;
    fill_window(link);
    if (!link->first_untransmitted)
        mark_confirmed(link);
}

void loka_link_signal(loka_link_t *link, Loka__V1__Signal signal)
{
    Loka__V1__Batch fields = header(link, signal);
    if (signal == LOKA__V1__SIGNAL__SIGNAL_HELLO || signal == LOKA__V1__SIGNAL__SIGNAL_WELCOME)
        fields.version = LOKA_WIRE_VERSION;
    if (signal == LOKA__V1__SIGNAL__SIGNAL_HELLO)
        fields.node = link->node;
    loka_protobuf_append(&link->scratch, &fields.base);
    link->send(link->context, link->id, loka_buffer_slice(&link->scratch));
    mark_confirmed(link);
}

static void take_acknowledgement(loka_link_t *link, uint64_t acknowledged, double now_s)
{
    if (acknowledged <= link->acknowledged || acknowledged > link->sent)
        return;
    link->acknowledged = acknowledged;
    while (link->oldest && link->oldest->sequence <= acknowledged)
        drop_oldest(link);
    /* The other end dropped all that came after the batch that it missed. */
    if (link->is_recovering)
        link->first_untransmitted = link->oldest;
    link->is_recovering = false;
    if (link->oldest)
        await_oldest(link, first_resend_s, now_s);
    fill_window(link);
}

bool loka_link_receive(loka_link_t *link, const Loka__V1__Batch *batch, bool wanted, double now_s)
{
    take_acknowledgement(link, batch->acknowledged, now_s);
    bool is_next = wanted && batch->sequence == link->received + 1;
    link->received += is_next;
    if (batch->signal == LOKA__V1__SIGNAL__SIGNAL_PING ||
        batch->signal == LOKA__V1__SIGNAL__SIGNAL_GOODBYE ||
        link->received - link->confirmed >= CONFIRM_EVERY)
        link->confirm_at_s = now_s;
    else if (batch->sequence && link->confirm_at_s == 0)
        link->confirm_at_s = now_s + confirm_after_s;
    return is_next;
}

double loka_link_run(loka_link_t *link, double now_s)
{
    loka_link_flush(link, LOKA__V1__SIGNAL__SIGNAL_NONE, now_s);
    if (link->confirm_at_s != 0 && now_s >= link->confirm_at_s)
        loka_link_signal(link, LOKA__V1__SIGNAL__SIGNAL_NONE);
    if (link->oldest && now_s >= link->resend_at_s) {
        /* One batch probes the link; the rest follow once it is acknowledged. */
        link->is_recovering = true;
        transmit(link, link->oldest);
        await_oldest(link, fmin(2 * link->resend_after_s, last_resend_s), now_s);
    }
    return fmin(link->confirm_at_s != 0 ? link->confirm_at_s : INFINITY,
                link->oldest ? link->resend_at_s : INFINITY);
}
