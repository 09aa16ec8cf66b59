#include "delivery/desk.h"

#include "base/log.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/random.h"
#include "delivery/link.h"
#include "value/pack.h"

#include <math.h>

static const double forget_after_s = 120, sweep_every_s = 5;

typedef struct {
    loka_link_t link;
    double heard_at_s;
    bool is_paused, is_busy, is_forgotten, has_died;
} session_t;

struct loka_desk {
    loka_desk_options_t options;
    double now_s, sweep_at_s;
    bool is_closed;
    loka_map_t sessions;
    LOKA_ARRAY(session_t *) busy; /* Those with something to send, or to be freed. */
    loka_arena_t arena;
    loka_buffer_t packed;
};

loka_desk_t *loka_desk_new(const loka_desk_options_t *options)
{
    loka_desk_t *desk = LOKA_NEW(loka_desk_t);
    desk->options = *options;
    return desk;
}

static void free_session(session_t *session)
{
    loka_link_close(&session->link);
    free(session);
}

void loka_desk_destroy(loka_desk_t **handle)
{
    loka_desk_t *desk = *handle;
    if (!desk)
        return;
    LOKA_EACH (session, desk->busy)
        if ((*session)->is_forgotten)
            free_session(*session);
    session_t *session;
    LOKA_MAP_EACH (session, &desk->sessions)
        free_session(session);
    loka_map_free(&desk->sessions);
    free(desk->busy.items);
    loka_arena_free(&desk->arena);
    loka_buffer_free(&desk->packed);
    free(desk);
    *handle = NULL;
}

void loka_desk_set_time(loka_desk_t *desk, double now_s)
{
    desk->now_s = now_s;
}

static session_t *wake(loka_desk_t *desk, session_t *session)
{
    if (session && !session->is_busy) {
        session->is_busy = true;
        LOKA_PUSH(desk->busy, session);
    }
    return session;
}

static void signal_stranger(loka_desk_t *desk, uint64_t id, uint64_t session,
                            Loka__V1__Signal signal)
{
    const loka_network_t *network = desk->options.network;
    loka_link_t link = { id, session, network->answer, network->context };
    loka_link_signal(&link, signal);
    loka_link_close(&link);
}

static void welcome(loka_desk_t *desk, uint64_t id, session_t *session,
                    const Loka__V1__Batch *hello)
{
    if (!session && hello->version == LOKA_WIRE_VERSION) {
        const loka_network_t *network = desk->options.network;
        session = LOKA_NEW(session_t);
        loka_link_open(&session->link, id, network->answer, network->context);
        session->link.session = loka_random_next(&desk->options.seed) | 1;
        session->link.node = hello->node;
        session->heard_at_s = desk->now_s;
        loka_map_put(&desk->sessions, id, session);
    }
    /* With no session, this only tells the caller which version is spoken here. */
    signal_stranger(desk, id, session ? session->link.session : 0,
                    LOKA__V1__SIGNAL__SIGNAL_WELCOME);
}

static void take_call_from_dead(void *context, const loka_request_t *request)
{
    loka_desk_t *desk = context;
    if (request->address.entity)
        loka_desk_reply_error(desk, request->origin, LOKA_UNAVAILABLE,
                              "the caller's node has been declared dead");
    else
        desk->options.on_call(desk->options.context, request);
}

static loka_batch_reader_t reader_for(loka_desk_t *desk, session_t *session)
{
    const loka_desk_options_t *options = &desk->options;
    uint32_t node = session->link.node;
    if (node && !session->has_died && options->has_died &&
        options->has_died(options->context, node)) {
        session->has_died = true;
        loka_log_line(LOKA_LOG_INFO, "node-%u has gone, so its late calls are refused", node);
    }
    return session->has_died ? (loka_batch_reader_t){ desk, take_call_from_dead }
                             : (loka_batch_reader_t){ options->context, options->on_call };
}

void loka_desk_receive(loka_desk_t *desk, uint64_t link, loka_slice_t bytes)
{
    loka_arena_reset(&desk->arena);
    const Loka__V1__Batch *batch = loka_batch_decode(&desk->arena, bytes);
    if (!batch || !link)
        return;
    session_t *session = loka_map_get(&desk->sessions, link);
    if (batch->signal == LOKA__V1__SIGNAL__SIGNAL_HELLO) {
        if (!desk->is_closed)
            welcome(desk, link, session, batch);
        return;
    }
    if (!session || session->link.session != batch->session) {
        signal_stranger(desk, link, batch->session, LOKA__V1__SIGNAL__SIGNAL_RESET);
        return;
    }
    if (batch->signal == LOKA__V1__SIGNAL__SIGNAL_RESET) {
        loka_desk_forget(desk, link);
        return;
    }
    wake(desk, session)->heard_at_s = desk->now_s;
    if (loka_link_receive(&session->link, batch, !session->is_paused, desk->now_s) &&
        !desk->is_closed) {
        loka_batch_reader_t reader = reader_for(desk, session);
        loka_batch_read(&desk->arena, batch, link, &reader);
    }
}

static void forget_silent(loka_desk_t *desk)
{
    /* Time in which this process was stopped does not count against its callers. */
    double stopped_s = desk->now_s - desk->sweep_at_s;
    desk->sweep_at_s = desk->now_s + sweep_every_s;
    session_t **sessions = loka_map_list(&desk->sessions);
    for (session_t **session = sessions; *session; session++) {
        (*session)->heard_at_s = fmin((*session)->heard_at_s + stopped_s, desk->now_s);
        if (desk->now_s - (*session)->heard_at_s > forget_after_s)
            loka_desk_forget(desk, (*session)->link.id);
    }
    free(sessions);
}

double loka_desk_run(loka_desk_t *desk)
{
    if (desk->now_s >= desk->sweep_at_s)
        forget_silent(desk);
    double next_s = desk->sweep_at_s;
    size_t kept = 0;
    LOKA_EACH (slot, desk->busy) {
        session_t *session = *slot;
        if (session->is_forgotten) {
            free_session(session);
            continue;
        }
        double due_s = loka_link_run(&session->link, desk->now_s);
        next_s = fmin(next_s, due_s);
        session->is_busy = isfinite(due_s);
        if (session->is_busy)
            desk->busy.items[kept++] = session;
    }
    desk->busy.count = kept;
    return next_s;
}

static loka_batch_writer_t *writer_for(loka_desk_t *desk, uint64_t link)
{
    session_t *session = desk->is_closed ? NULL : wake(desk, loka_map_get(&desk->sessions, link));
    if (!session)
        return NULL;
    if (loka_batch_is_full(session->link.writer))
        loka_link_flush(&session->link, LOKA__V1__SIGNAL__SIGNAL_NONE, desk->now_s);
    return session->link.writer;
}

void loka_desk_reply(loka_desk_t *desk, loka_origin_t origin, loka_status_t status,
                     loka_slice_t value)
{
    /* The caller would drop the connection at each try, and no later reply would get past. */
    if (value.size > LOKA_FRAME_MAX / 8 * 7) {
        loka_desk_reply_error(desk, origin, LOKA_TOO_LARGE, "a reply can take %d MB at most",
                              LOKA_FRAME_MAX / 8 * 7 >> 20);
        return;
    }
    loka_batch_writer_t *writer = writer_for(desk, origin.link);
    if (writer)
        loka_batch_add_reply(writer, origin.id, status, value);
}

void loka_desk_reply_value(loka_desk_t *desk, loka_origin_t origin, loka_value_t value)
{
    desk->packed.size = 0;
    loka_pack(&desk->packed, value);
    loka_desk_reply(desk, origin, LOKA_OK, loka_buffer_slice(&desk->packed));
}

void loka_desk_reply_error(loka_desk_t *desk, loka_origin_t origin, loka_status_t status,
                           const char *format, ...)
{
    desk->packed.size = 0;
    va_list arguments;
    va_start(arguments, format);
    loka_pack_message(&desk->packed, format, arguments);
    va_end(arguments);
    loka_desk_reply(desk, origin, status, loka_buffer_slice(&desk->packed));
}

void loka_desk_push_frame(loka_desk_t *desk, uint64_t link, loka_slice_t frame)
{
    loka_batch_writer_t *writer = writer_for(desk, link);
    if (writer)
        loka_batch_add_frame(writer, frame);
}

size_t loka_desk_backlog(const loka_desk_t *desk, uint64_t link)
{
    const session_t *session = loka_map_get(&desk->sessions, link);
    return session ? session->link.backlog_bytes : 0;
}

void loka_desk_pause(loka_desk_t *desk, uint64_t link, bool paused)
{
    session_t *session = loka_map_get(&desk->sessions, link);
    if (session)
        session->is_paused = paused;
}

void loka_desk_forget(loka_desk_t *desk, uint64_t link)
{
    session_t *session = wake(desk, loka_map_remove(&desk->sessions, link));
    if (!session)
        return;
    session->is_forgotten = true;
    if (desk->options.on_forgotten)
        desk->options.on_forgotten(desk->options.context, link);
}

void loka_desk_close(loka_desk_t *desk)
{
    if (desk->is_closed)
        return;
    desk->is_closed = true;
    session_t *session;
    LOKA_MAP_EACH (session, &desk->sessions)
        loka_link_flush(&wake(desk, session)->link, LOKA__V1__SIGNAL__SIGNAL_GOODBYE, desk->now_s);
}

bool loka_desk_is_settled(const loka_desk_t *desk)
{
    LOKA_EACH (session, desk->busy) {
        const loka_link_t *link = &(*session)->link;
        if (!(*session)->is_forgotten && (link->oldest || !loka_batch_is_empty(link->writer)))
            return false;
    }
    return true;
}
