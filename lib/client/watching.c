#include "client/watching.h"

#include "bus/bus.h"
#include "protobuf.h"

#include <math.h>

/* A bridge that has started again, or has forgotten a silent client, must be asked again. */
static const double renew_every_s = 1;

struct loka_watch {
    loka_watching_t *watching;
    loka_watch_options_t options;
    loka_filter_t filter;
    uint64_t serial;
    bool is_certain;
    bool is_ended; /* It is freed at the next run, since a callback may end it. */

    /* Through a bridge. */
    bool is_asking;
    double renew_at_s;
    loka_error_t fault;
};

static void on_event(void *context, const loka_tapped_t *event)
{
    loka_watching_t *watching = context;
    loka_watched_t watched;
    loka_arena_reset(&watching->value_arena);
    if (!loka_tapped_read(event, &watching->value_arena, &watched))
        return;
    LOKA_EACH (slot, watching->watches) {
        const loka_watch_t *watch = *slot;
        if (!watch->is_ended && loka_filter_passes(&watch->filter, event))
            watch->options.on_event(watch->options.context, &watched);
    }
}

static void report_gap(const loka_watch_t *watch, const char *cause)
{
    if (watch->is_certain && !watch->is_ended && watch->options.on_gap)
        watch->options.on_gap(watch->options.context, cause);
}

static void on_gap(void *context, const char *cause)
{
    LOKA_EACH (watch, ((loka_watching_t *)context)->watches)
        report_gap(*watch, cause);
}

void loka_watching_open(loka_watching_t *watching, loka_courier_t *courier,
                        const loka_network_t *network, uint64_t seed)
{
    watching->courier = courier;
    if (network)
        watching->tap =
            loka_tap_new(&(loka_tap_options_t){ network, seed, watching, on_event, on_gap });
}

void loka_watching_close(loka_watching_t *watching)
{
    LOKA_EACH (watch, watching->watches)
        free(*watch);
    free(watching->watches.items);
    loka_tap_destroy(&watching->tap);
    loka_arena_free(&watching->frame_arena);
    loka_arena_free(&watching->value_arena);
}

void loka_watching_take_frame(loka_watching_t *watching, loka_slice_t bytes)
{
    if (watching->tap) {
        loka_tap_take_frame(watching->tap, bytes);
        return;
    }
    loka_arena_reset(&watching->frame_arena);
    const Loka__V1__TapFrame *frame =
        loka_protobuf_decode(&watching->frame_arena, &loka__v1__tap_frame__descriptor, bytes);
    if (frame && *frame->gap)
        on_gap(watching, frame->gap);
    for (size_t i = 0; frame && i < frame->n_events; i++)
        on_event(watching, frame->events[i]);
}

static void on_listening(void *context, loka_value_t is_new, const loka_error_t *error)
{
    loka_watch_t *watch = context;
    watch->is_asking = false;
    watch->renew_at_s = watch->watching->now_s + renew_every_s;
    if (error) {
        watch->fault = *error;
        return;
    }
    if (loka_value_is_true(is_new))
        report_gap(watch, "the link to the bridge was broken");
    watch->is_certain = true;
}

static void renew(loka_watch_t *watch)
{
    watch->is_asking = true;
    loka_courier_ask(watch->watching->courier, "/bridge", "listen",
                     LOKA_LIST_OF(loka_int((int64_t)watch->serial), loka_text(watch->filter.prefix),
                                  loka_bool(watch->filter.has_poses)),
                     LOKA_DEFAULT_TIMEOUT_S, on_listening, watch);
}

double loka_watching_run(loka_watching_t *watching)
{
    double now_s = watching->now_s;
    size_t kept = 0;
    LOKA_EACH (slot, watching->watches) {
        loka_watch_t *watch = *slot;
        if (watch->is_ended && !watch->is_asking) {
            free(watch);
            continue;
        }
        watching->watches.items[kept++] = watch;
        if (!watching->tap && !watch->is_asking && now_s >= watch->renew_at_s)
            renew(watch);
    }
    watching->watches.count = kept;
    if (watching->tap)
        return loka_tap_run(watching->tap, loka_courier_table(watching->courier), now_s);
    return kept ? now_s + renew_every_s : INFINITY;
}

static loka_status_t await_certainty(loka_watch_t *watch, loka_client_t *client, double timeout_s,
                                     loka_error_t *error)
{
    const loka_tap_t *tap = watch->watching->tap;
    double deadline_s = loka_clock_now().steady_s + timeout_s;
    while (!watch->is_certain) {
        if (watch->fault.status != LOKA_OK)
            return loka_error_set(error, watch->fault.status, "%s", watch->fault.message);
        double left_s = deadline_s - loka_clock_now().steady_s;
        if (left_s <= 0)
            return loka_error_set(error, LOKA_UNAVAILABLE,
                                  "cannot watch: not every node answered within %g s", timeout_s);
        loka_client_poll(client, left_s);
        watch->is_certain |= tap && loka_tap_is_certain(tap, watch->serial);
    }
    return LOKA_OK;
}

loka_watch_t *loka_watching_add(loka_watching_t *watching, loka_client_t *client,
                                const loka_watch_options_t *options, double timeout_s,
                                loka_error_t *error)
{
    loka_watch_t *watch = LOKA_NEW(loka_watch_t);
    *watch = (loka_watch_t){ watching, *options };
    loka_slice_t prefix = loka_slice_of(options->prefix ? options->prefix : "");
    if (!options->on_event || !loka_filter_make(&watch->filter, prefix, options->poses)) {
        loka_error_set(error, LOKA_BAD_ARGUMENT, "%s",
                       options->on_event ? "a prefix must be a start of ENVIRONMENT/SOURCE/EVENT/"
                                         : "a watch needs `on_event`");
        free(watch);
        return NULL;
    }
    watch->serial =
        watching->tap ? loka_tap_add(watching->tap, &watch->filter) : ++watching->last_serial;
    LOKA_PUSH(watching->watches, watch);
    if (await_certainty(watch, client, timeout_s, error) != LOKA_OK)
        loka_watch_destroy(&watch);
    return watch;
}

void loka_watch_destroy(loka_watch_t **handle)
{
    loka_watch_t *watch = *handle;
    if (!watch)
        return;
    *handle = NULL;
    watch->is_ended = true;
    const loka_watching_t *watching = watch->watching;
    if (watching->tap)
        loka_tap_remove(watching->tap, watch->serial);
    else
        loka_courier_ask(watching->courier, "/bridge", "unlisten",
                         LOKA_LIST_OF(loka_int((int64_t)watch->serial)), LOKA_DEFAULT_TIMEOUT_S,
                         NULL, NULL);
}

loka_status_t loka_client_mark(loka_client_t *client, const char *text, loka_error_t *error)
{
    return loka_client_ask(client, "/nodes", "mark", LOKA_LIST_OF(loka_text(text)), NULL, error);
}
